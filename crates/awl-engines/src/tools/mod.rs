//! awl's own shell, read and edit tools. All three work inside the sandbox.

mod list;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use awl_policy::tools::ShellAccess;
use awl_policy::{BoxFuture, Reply, Tool, Toolset};
use awl_sandbox::{Command, Output, RunLimits, Stdio};
use awl_syntax::{Config, Map};
use serde_json::Value;

use crate::session::succeeded;
use crate::{Access, LazySandbox, Transcript};

const SHOWN_BYTES: usize = 30_000;
const USUAL_SECONDS: u64 = 600;
const EDITED_BYTES: usize = 8 << 20;

/// Lists a folder, or prints the lines `$2` to `$3` of a file.
const READ: &str = r#"if [ -d "$1" ]; then ls -Ap -- "$1"; else sed -n -e "$2,$3p;$3q" -- "$1"; fi"#;

/// Which of these tools an engine gets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Borrowed {
    pub shell: bool,
    pub read: bool,
    pub edit: bool,
}

impl Borrowed {
    /// No engine's list of commands can be relied on, so where the workflow has a list, each gets awl's shell.
    pub(crate) fn usual(access: &Access) -> Self {
        Self { shell: matches!(access.shell, ShellAccess::Only(_)), read: false, edit: false }
    }
}

/// The borrowed tools, in front of the gateway's.
pub struct Workbench {
    pub borrowed: Borrowed,
    pub access: Access,
    pub sandbox: LazySandbox,
    pub workdir: PathBuf,
    /// The workflow's `engine.env`.
    pub env: Map<String>,
    pub transcript: Transcript,
    /// Whether to record each call, for an engine that does not.
    pub records: bool,
    /// What the firewall has refused since it was last asked. Most programs do not show its answer.
    pub refusals: Box<dyn Fn() -> Vec<String> + Send + Sync>,
    pub gateway: Arc<dyn Toolset>,
    /// The longest that a call to one of the gateway's tools may take.
    pub gateway_timeout: Option<Duration>,
}

#[derive(Config)]
struct ShellCall {
    /// The Bash command. Each call starts a new shell in the repository.
    #[config(required)]
    command: String,
    /// Seconds after which it is ended; usually 600.
    timeout: Option<u64>,
    /// Models that are used to other shells send one.
    #[config(hidden)]
    description: String,
}

#[derive(Config)]
struct ReadCall {
    /// A file, or a folder to list.
    #[config(required)]
    path: String,
    /// The first line, counted from 1.
    #[config(default = 1)]
    offset: u32,
    /// How many lines.
    #[config(default = 2000)]
    limit: u32,
}

#[derive(Config)]
struct EditCall {
    /// The file.
    #[config(required)]
    path: String,
    /// The exact text to replace, which must occur once. Leave it out to write the whole file.
    #[config(alias = "old_string")]
    old: String,
    /// The text to put in its place.
    #[config(required, alias = "new_string", alias = "content")]
    new: String,
}

impl Toolset for Workbench {
    fn tools(&self) -> Vec<Tool> {
        let mut shell = "Run a shell command, and get its output and errors.".to_owned();
        if let ShellAccess::Only(patterns) = &self.access.shell {
            shell += &format!(" Every command in it must be one of: {}.", patterns.join(", "));
        }
        let own = [
            (self.borrowed.shell, "shell", shell, ShellCall::schema()),
            (self.borrowed.read, "read", "Read a file, or list a folder.".into(), ReadCall::schema()),
            (self.borrowed.edit, "edit", "Replace text in a file, or write a file.".into(), EditCall::schema()),
        ];
        let own = own.into_iter().filter(|(offered, ..)| *offered);
        own.map(|(_, name, description, schema)| Tool { name: name.into(), description, schema })
            .chain(self.gateway.tools().into_iter().filter(|tool| !self.is_own(&tool.name)))
            .collect()
    }

    fn call<'a>(&'a self, name: &'a str, arguments: Value) -> BoxFuture<'a, Reply> {
        Box::pin(async move {
            let id = format!("call-{}", self.transcript.calls());
            if self.records {
                self.transcript.call(&id, name, arguments.clone());
            }
            let reply = match name {
                // An engine that is being ended for passing a limit may still get a call through.
                _ if self.transcript.stop().is_some() => Reply::error("The run has reached a limit."),
                _ if !self.is_own(name) => self.pass_on(name, arguments).await,
                "shell" => self.shell(&arguments).await.unwrap_or_else(Reply::error),
                "read" => self.read(&arguments).await.into(),
                _ => self.edit(&arguments).await.into(),
            };
            if self.records {
                self.transcript.result(&id, reply.ok, &reply.text);
            }
            reply
        })
    }

    fn also_answers(&self, name: &str) -> bool {
        self.gateway.also_answers(name)
    }
}

impl Workbench {
    fn is_own(&self, name: &str) -> bool {
        let Borrowed { shell, read, edit } = self.borrowed;
        matches!((name, shell, read, edit), ("shell", true, ..) | ("read", _, true, _) | ("edit", .., true))
    }

    async fn pass_on(&self, name: &str, arguments: Value) -> Reply {
        let limit = self.gateway_timeout.unwrap_or(Duration::MAX);
        let late = |_| Reply::error(format!("`{name}` gave no answer within {} seconds.", limit.as_secs()));
        tokio::time::timeout(limit, self.gateway.call(name, arguments)).await.unwrap_or_else(late)
    }

    async fn run(&self, command: Command, limits: RunLimits) -> Result<Output, String> {
        // Without its sandbox the agent could still end well, with the work left undone.
        self.sandbox.get().await.inspect_err(|reason| self.transcript.lose(reason))?;
        self.sandbox.run(command.current_dir(&self.workdir), limits).await
    }

    async fn shell(&self, arguments: &Value) -> Result<Reply, String> {
        let ShellCall { mut command, timeout, .. } = parse(arguments)?;
        if let ShellAccess::Only(patterns) = &self.access.shell {
            list::check(&command, patterns, self.access.edit).map_err(|refusal| {
                self.transcript.denied();
                format!("Refused, and nothing was run: {refusal}. `tools.bash` allows: {}.", patterns.join(", "))
            })?;
            command.insert_str(0, list::PRELUDE);
        }
        let allowed = self.access.timeout.map(|limit| limit.as_secs());
        let timeout = timeout.into_iter().chain(allowed).min().unwrap_or(USUAL_SECONDS).min(u32::MAX.into());
        let command = Command::new("bash").args(["-c", "--", &command]).envs(self.env.clone()).stderr(Stdio::Stdout);
        let output = self.run(command, RunLimits { time: Duration::from_secs(timeout), output: SHOWN_BYTES }).await?;
        let (ok, mut text) = (output.exit.success() && !output.timed_out, output.stdout.text());
        if !ok {
            let ending = if output.timed_out { format!("ended after {timeout} s") } else { output.exit.to_string() };
            text += &format!("{}[{ending}]", if text.is_empty() || text.ends_with('\n') { "" } else { "\n" });
        }
        for refusal in (self.refusals)() {
            if !text.contains(refusal.trim()) {
                text += &format!("\n[{}]", refusal.trim());
            }
        }
        Ok(Reply { ok, text, raw: None })
    }

    async fn read(&self, arguments: &Value) -> Result<String, String> {
        let ReadCall { path, offset, limit } = parse(arguments)?;
        let (first, limit) = (u64::from(offset.max(1)), limit.max(1) as usize);
        // One more line than was asked for shows whether the file goes on.
        let lines = [first.to_string(), (first + limit as u64).to_string()];
        let command = Command::new("sh").args(["-c", READ, "sh"]).arg(self.workdir.join(path)).args(lines);
        let text = succeeded(self.run(command, RunLimits::default()).await?)?.stdout.text();
        if text.contains('\0') {
            return Err("That is not a text file.".into());
        }
        let mut shown = String::new();
        for (index, line) in text.split_inclusive('\n').enumerate() {
            if index == limit || (index > 0 && shown.len() + line.len() > SHOWN_BYTES) {
                return Ok(format!("{shown}[The file goes on. Read more with offset {}.]", first + index as u64));
            }
            shown += &line[..line.floor_char_boundary(SHOWN_BYTES)];
        }
        Ok(shown)
    }

    async fn edit(&self, arguments: &Value) -> Result<String, String> {
        let EditCall { path, mut old, mut new } = parse(arguments)?;
        let file = self.workdir.join(&path);
        if old.is_empty() {
            self.sandbox.get().await.inspect_err(|reason| self.transcript.lose(reason))?;
            return self.sandbox.write(&file, new.into_bytes()).await.map(|()| format!("Wrote {path}."));
        }
        let limits = RunLimits { output: EDITED_BYTES, ..RunLimits::default() };
        let bytes = succeeded(self.run(Command::new("cat").arg(&file), limits).await?)?.stdout.into_whole();
        let text =
            String::from_utf8(bytes.ok_or("The file is too large to edit.")?).map_err(|_| "The file is not UTF-8.")?;
        // Models write bare line feeds whatever the file has.
        if text.contains("\r\n") && !old.contains('\r') && !(old.contains('\n') && text.contains(&old)) {
            (old, new) = (old.replace('\n', "\r\n"), new.replace("\r\n", "\n").replace('\n', "\r\n"));
        }
        match text.matches(&old).count() {
            0 => Err(format!("`old` is not in {path}. Read the file, and copy the text exactly.")),
            1 => self
                .sandbox
                .write(&file, text.replacen(&old, &new, 1).into_bytes())
                .await
                .map(|()| format!("Edited {path}.")),
            count => Err(format!("`old` is in {path} {count} times. Include more of the text around it.")),
        }
    }
}

fn parse<T: Config>(arguments: &Value) -> Result<T, String> {
    T::from_json(arguments).map_err(|mistakes| mistakes.to_string())
}
