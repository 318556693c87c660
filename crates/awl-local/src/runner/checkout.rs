//! The stand-in for `actions/checkout`.

use awl_policy::{Env, wire};
use awl_run::Error;
use awl_run::prepare::Task;

use super::actions::Inputs;
use super::job::JobRun;
use crate::git::Git;

impl JobRun<'_> {
    /// `checkout.fetch`, which follows the checkout at once. It runs outside the sandbox, as that does.
    pub(super) async fn fetch_more(&self, folder: &str, mut env: Env) -> Result<(), Error> {
        let folder = self.locate(folder)?;
        if let Some(token) = self.runner.site.real_token() {
            env.set(wire::TOKEN, token);
        }
        Ok(tokio::task::spawn_blocking(move || Task::Fetch.run(&env, &folder)).await??)
    }

    pub(super) async fn check_out(&self, inputs: &Inputs) -> Result<(), Error> {
        let own = self.context("/github/repository");
        let repository = inputs.get("repository").unwrap_or(own);
        let triggering = repository.eq_ignore_ascii_case(own).then(|| self.context("/github/ref"));
        let wanted = inputs.get("ref").or(triggering).unwrap_or("HEAD");
        let commit = if Some(wanted) == triggering { self.context("/github/sha") } else { wanted };
        let origin = self.runner.site.origin(repository, commit)?;

        let folder = self.locate(inputs.get("path").unwrap_or("."))?;
        // An earlier step may have left hooks or settings there, which git would run outside the sandbox.
        std::fs::create_dir_all(&folder)?;
        for entry in std::fs::read_dir(&folder)? {
            let entry = entry?;
            (if entry.file_type()?.is_dir() { std::fs::remove_dir_all } else { std::fs::remove_file })(entry.path())?;
        }
        let git = Git::isolated(&folder).with_env(origin.settings);
        git.run(&["init", "--quiet", "--template=", "--initial-branch=main"]).await?;
        let url = format!("{}/{repository}", self.context("/github/server_url"));
        let remote = format!("[remote \"origin\"]\n\turl = {url}\n\tfetch = +refs/heads/*:refs/remotes/origin/*\n");
        let config = folder.join(".git/config");
        std::fs::write(&config, std::fs::read_to_string(&config)? + &remote)?;

        let is_commit = wanted.len() == 40 && wanted.bytes().all(|byte| byte.is_ascii_hexdigit());
        let branch = wanted
            .strip_prefix("refs/heads/")
            .or(Some(wanted).filter(|name| !(is_commit || name.starts_with("refs/") || *name == "HEAD")));
        let local = branch.map_or("refs/checkout".into(), |branch| format!("refs/remotes/origin/{branch}"));
        let depth: u32 = inputs.get("fetch-depth").unwrap_or("1").parse()?;
        let (limit, refspec) = (format!("--depth={depth}"), format!("+{commit}:{local}"));
        let mut fetch = vec!["fetch", "--quiet", "--no-auto-gc", "--keep", "--update-shallow"];
        if depth == 0 {
            // The pattern would name the wanted branch twice, so it goes first, alone.
            git.run(&[&fetch[..], &["--tags", "--", &origin.url, "+refs/heads/*:refs/remotes/origin/*"]].concat())
                .await?;
        } else {
            fetch.extend(["--no-tags", &limit]);
        }
        git.run(&[&fetch[..], &["--", &origin.url, &refspec]].concat()).await?;
        let position = branch.map_or(vec!["--detach"], |branch| vec!["-B", branch]);
        git.run(&[&["checkout", "--quiet"], &position[..], &[&local, "--"]].concat()).await?;
        Ok(())
    }
}
