//! The author's `run:` steps. A runner trusts them with its machine; a person's machine keeps them in a sandbox.

use std::io::{BufRead, BufReader, Read};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use awl_policy::Env;
use awl_record::Recorder;
use awl_run::Error;
use awl_run::enclosure::{Enclosure, Plan, Step, personal_variables};
use awl_sandbox::{Command, Mount, Signal, Stdio};
use awl_syntax::Node;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinSet, spawn_blocking};

use super::commands::CommandFiles;
use super::job::JobRun;
use crate::Progress;

/// How long a step may run unless it or its job says otherwise, as on GitHub.
const DEFAULT_MINUTES: f64 = 360.0;
const MAX_LINE: u64 = 16 << 10;
/// A process left in the background may hold a step's output open for good.
const LAST_OUTPUT: Duration = Duration::from_millis(200);

/// The sandbox that a job's scripts share.
pub(super) struct Shell {
    pub(super) enclosure: Enclosure,
    pub(super) recorder: Recorder,
    /// Carries connections to the local GitHub.
    _bridge: JoinSet<()>,
}

impl JobRun<'_> {
    pub(super) async fn run_script(&mut self, step: &Node, own: Env) -> Result<(), Error> {
        let setting = |key: &str| {
            let default = format!("defaults.run.{key}");
            self.text(step.get(key).or(self.job.find(&default)).or(self.runner.lock.find(&default)))
        };
        let (shell, folder) = (setting("shell")?, setting("working-directory")?);
        let minutes = self
            .text(step.get("timeout-minutes").or(self.job.get("timeout-minutes")))?
            .parse()
            .unwrap_or(DEFAULT_MINUTES);
        let own_folder =
            self.locate(&self.runner.folders.temp().join(format!("step-{}", self.step_number)).to_string_lossy())?;
        let (files, script) = (CommandFiles::create(&own_folder)?, own_folder.join("script"));
        std::fs::write(&script, self.text(step.get("run"))?)?;

        let template = match shell.as_str() {
            "" => "bash -e {0}",
            "bash" => "bash --noprofile --norc -eo pipefail {0}",
            "sh" => "sh -e {0}",
            "python" => "python3 {0}",
            "pwsh" => "pwsh -file {0}",
            custom => custom,
        };
        // The added folders go in front of the sandbox's own PATH.
        let launch = r#"PATH="$1$PATH"; shift; exec "$@""#;
        let added: String = self.path.iter().flat_map(|folder| [folder, ":"]).collect();
        let words = template.split_whitespace().map(|word| word.replace("{0}", &script.to_string_lossy()));
        let command =
            Command::new("sh").args(["-c", launch, "sh", &added]).args(words).envs(own.0).envs(files.variables());
        let command =
            command.current_dir(self.runner.folders.workspace().join(folder)).stdin(Stdio::Null).stderr(Stdio::Stdout);

        let ended = self.execute(command, Duration::try_from_secs_f64(minutes * 60.0)?).await;
        let commands = files.read()?;
        self.outputs = commands.outputs;
        self.env.0.extend(commands.env);
        self.path.splice(..0, commands.path.into_iter().rev());
        self.report.summary += &commands.summary;
        ended
    }

    pub(super) async fn apply_patches(&mut self) -> Result<(), Error> {
        let scenario = self.runner.scenario;
        for (branch, patch) in &scenario.patches {
            self.commit(patch, branch, "git checkout --quiet -").await?;
        }
        match &scenario.patch {
            Some(patch) => self.commit(patch, "scenario-patch", "true").await,
            None => Ok(()),
        }
    }

    /// In the sandbox, since the author's steps may have changed git's settings.
    async fn commit(&mut self, patch: &str, branch: &str, then: &str) -> Result<(), Error> {
        let file = self.locate(&self.runner.folders.temp().join("scenario.patch").to_string_lossy())?;
        std::fs::write(&file, patch)?;
        let script = r#"git switch --quiet --force-create "$2" && git apply --index --whitespace=nowarn "$1" &&
            git -c user.name=awl -c user.email=awl@example.com commit --quiet --message 'Apply the patch' && $3"#;
        let command = Command::new("sh").args(["-c", script, "sh"]).arg(file).args([branch, then]);
        self.execute(command.stdin(Stdio::Null).stderr(Stdio::Stdout), Duration::from_secs(60)).await
    }

    async fn execute(&mut self, command: Command, limit: Duration) -> Result<(), Error> {
        let shell = match self.shell.take() {
            Some(shell) => shell,
            None => self.open_shell().await?,
        };
        let shell = self.shell.insert(shell);
        let (sandbox, redactor) = (shell.enclosure.sandbox().await?, shell.recorder.redactor());
        let child = spawn_blocking(move || sandbox.spawn(&command)).await??;
        let (mut output, observer) =
            (BufReader::new(child.stdout.ok_or("the step has no output")?), Arc::clone(&self.runner.observer));
        let last_line = spawn_blocking(move || {
            let (mut line, mut last) = (Vec::new(), String::new());
            while output.by_ref().take(MAX_LINE).read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
                last = redactor.redact(String::from_utf8_lossy(&line).trim_end()).into_owned();
                if !last.starts_with("::add-mask::") {
                    observer(Progress::StepOutput(&last));
                }
                line.clear();
            }
            last
        });
        let process = child.process.clone();
        let waiting = tokio::time::timeout(limit, spawn_blocking(move || process.wait()));
        let Some(Ok(exit)) = self.runner.cancel.run_until_cancelled(waiting).await else {
            child.process.signal(Signal::Kill);
            return Err(
                if self.runner.cancel.is_cancelled() { "it was cancelled" } else { "it ran out of time" }.into()
            );
        };
        let last_line =
            tokio::time::timeout(LAST_OUTPUT, last_line).await.ok().and_then(Result::ok).unwrap_or_default();
        match exit??.code() {
            0 => Ok(()),
            code if last_line.is_empty() => Err(format!("exit status {code}").into()),
            code => Err(format!("exit status {code} after: {last_line}").into()),
        }
    }

    async fn open_shell(&self) -> Result<Shell, Error> {
        let (runner, folders) = (self.runner, self.runner.folders);
        let recorder = Recorder::default();
        recorder.mask(
            runner.contexts["secrets"].as_object().into_iter().flatten().filter_map(|(_, secret)| secret.as_str()),
        );
        let mut env = personal_variables(&runner.person);
        env.set("RUNNER_TEMP", folders.temp().display().to_string());
        let (workspace, shared) = (folders.workspace(), folders.shared());
        let step = Step {
            env: &env,
            workspace: &workspace,
            shared: &shared,
            network: runner.network,
            recorder: recorder.clone(),
        };
        let mut plan = Plan::for_step(step)?;

        let awl = std::env::current_exe()?;
        plan.mount(Mount::read_only(&awl, &awl));
        plan.set_env("AWL_PROGRAM", awl);
        plan.add_program("awl", "#!/bin/sh\nexec \"$AWL_PROGRAM\" \"$@\"\n");
        if let Some(gh) = std::env::split_paths(env.get("PATH").unwrap_or_default())
            .map(|folder| folder.join("gh"))
            .find(|gh| gh.is_file())
        {
            // This one host name makes `gh` speak plain HTTP, which it then sends to its proxy.
            let settings = "GH_HOST=github.localhost GH_REPO=${GH_REPO:-$GITHUB_REPOSITORY} HTTP_PROXY=$GITHUB_API_URL NO_PROXY= no_proxy=";
            plan.set_env("GH_PROGRAM", gh);
            plan.add_program("gh", format!("#!/bin/sh\n{settings} exec \"$GH_PROGRAM\" \"$@\"\n"));
        }

        let enclosure = plan.build();
        let github: SocketAddr = runner.site.api_url().trim_start_matches("http://").parse()?;
        let listener = TcpListener::from_std(enclosure.sandbox().await?.listen_tcp(github)?)?;
        let mut bridge = JoinSet::new();
        bridge.spawn(async move {
            while let Ok((mut inside, _)) = listener.accept().await {
                tokio::spawn(async move {
                    tokio::io::copy_bidirectional(&mut inside, &mut TcpStream::connect(github).await?).await
                });
            }
        });
        Ok(Shell { enclosure, recorder, _bridge: bridge })
    }
}
