//! An engine's command line, variables and settings files.

use std::path::{Path, PathBuf};
use std::time::Duration;

use awl_sandbox::{Command, RunLimits};
use serde_json::Value;

use crate::Session;

/// The name under which engines are given the tools' MCP endpoint.
pub(crate) const SERVER: &str = "awl";

/// What engines are given for a key. The proxy puts the real one in its place.
pub(crate) const PLACEHOLDER_KEY: &str = "held-by-the-awl-gateway";

/// Longer than any job: the gateway enforces each tool's own limit, and an engine must not give up before it.
pub(crate) const TOOL_TIMEOUT: Duration = Duration::from_secs(6 * 60 * 60);

#[derive(Debug, Default)]
pub(crate) struct Launch {
    /// Words of Bash that start the program, in place of `engine.command` or the installed one.
    pub(crate) command: Option<String>,
    args: Vec<String>,
    /// What follows `engine.args`.
    pub(crate) last_args: Vec<String>,
    /// Set unless `engine.env` sets them.
    defaults: Vec<(String, String)>,
    env: Vec<(String, String)>,
    files: Vec<(PathBuf, Vec<u8>)>,
    home: PathBuf,
    /// Where it starts, if not in the repository.
    pub(crate) dir: Option<PathBuf>,
    /// The oldest Node that it runs on, if it needs one.
    pub(crate) node: Option<[u32; 2]>,
    pub(crate) input: String,
}

impl Launch {
    /// A launch that gets the prompt on standard input.
    pub(crate) fn new(session: &Session<'_>) -> Self {
        Self { home: session.home.clone(), input: session.prompt.to_owned(), ..Self::default() }
    }

    pub(crate) fn args<T: AsRef<str>>(&mut self, args: impl IntoIterator<Item = T>) -> &mut Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    /// Adds `name value` if there is a value.
    pub(crate) fn option(&mut self, name: &str, value: Option<impl AsRef<str>>) -> &mut Self {
        self.args(value.iter().flat_map(|value| [name, value.as_ref()]))
    }

    pub(crate) fn env(&mut self, name: &str, value: impl ToString) -> &mut Self {
        self.env.push((name.into(), value.to_string()));
        self
    }

    pub(crate) fn default_env(&mut self, name: &str, value: impl ToString) -> &mut Self {
        self.defaults.push((name.into(), value.to_string()));
        self
    }

    /// Writes a file, by its path from the engine's home, and gives its whole path.
    pub(crate) fn file(&mut self, path: impl AsRef<Path>, contents: impl Into<Vec<u8>>) -> String {
        let path = self.home.join(path);
        self.files.push((path.clone(), contents.into()));
        path.display().to_string()
    }

    pub(crate) fn json(&mut self, path: impl AsRef<Path>, contents: &Value) -> String {
        self.file(path, contents.to_string())
    }

    /// Puts each skill in a folder of its own under `folder`.
    pub(crate) fn skills(&mut self, folder: &str, session: &Session<'_>) {
        for skill in &session.instructions.skills {
            for (path, contents) in &skill.files {
                self.file(format!("{folder}/{}/{path}", skill.name), contents.clone());
            }
        }
    }

    /// For an engine whose own search for skills cannot be kept out of the checkout: writes them, and gives a list
    /// for the prompt.
    pub(crate) fn listed_skills(&mut self, session: &Session<'_>) -> String {
        self.skills("given", session);
        let folder = self.home.join("given");
        let skills = session.instructions.skills.iter();
        let list =
            skills.map(|skill| format!("\n- {}/{}/SKILL.md: {}", folder.display(), skill.name, skill.description));
        match list.collect::<String>() {
            list if list.is_empty() => list,
            list => format!("\n\nRead a skill's file before doing work that it covers:{list}"),
        }
    }

    /// Writes each sub-agent as Markdown with frontmatter.
    pub(crate) fn agents(&mut self, folder: &str, extension: &str, session: &Session<'_>) {
        for agent in &session.instructions.agents {
            self.file(format!("{folder}/{}{extension}", agent.name), agent.markdown());
        }
    }

    /// Writes the files, and gives the command with its standard input.
    pub(super) async fn prepare(self, session: &Session<'_>) -> Result<(Command, String), String> {
        if let Some(oldest) = self.node.filter(|_| session.config.command.is_none()) {
            require_node(oldest, session).await?;
        }
        for (path, contents) in self.files {
            session.sandbox.write(&path, contents).await?;
        }
        let config = session.config;
        for (name, _) in self.env.iter().filter(|(name, own)| config.env.get(name).is_some_and(|asked| asked != own)) {
            session.transcript.log(&format!("awl: `engine.env.{name}` has no effect, since awl sets that variable"));
        }
        // The author's command may have arguments, or be a variable, as it could in a step.
        let command = match (self.command.as_ref().or(config.command.as_ref()), &session.installed) {
            (Some(command), _) => {
                Command::new("bash").args(["-c", &format!("exec {} \"$@\"", command.trim()), config.id()])
            }
            (None, Some(installed)) => Command::new(&installed.program),
            (None, None) => Command::new(config.id()),
        };
        let command = command
            .args(self.args)
            .args(&config.args)
            .args(self.last_args)
            .current_dir(self.dir.as_ref().unwrap_or(&session.workdir));
        Ok((command.envs(self.defaults).envs(config.env.clone()).envs(self.env), self.input))
    }
}

/// On an older Node an engine dies with a syntax error that says nothing of the cause.
async fn require_node(oldest: [u32; 2], session: &Session<'_>) -> Result<(), String> {
    session.sandbox.get().await?;
    let asked = session.sandbox.run(Command::new("node").arg("--version"), RunLimits::default()).await;
    let found = asked.map_or_else(|_| "none".into(), |output| output.stdout.text().trim().to_owned());
    let version: Vec<u32> = found.trim_start_matches('v').split('.').flat_map(str::parse).collect();
    if version[..] >= oldest[..] {
        return Ok(());
    }
    let [major, minor] = oldest;
    Err(format!("it needs Node {major}.{minor} or later, and found {found}; add `runtimes: {{node: {{version: 24}}}}`"))
}
