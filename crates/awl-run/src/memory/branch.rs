//! Files kept on a branch, which many runs may update at once.

use std::time::Duration;

use awl_github::{Client, route};
use awl_policy::Repository;
use awl_policy::tools::Trust;
use awl_syntax::Config;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::files::{Content, Files};
use super::git::Git;
use crate::{Error, Job};

const TRUST_TRAILER: &str = "Awl-Trust";
const WRITE_TRAILER: &str = "Awl-Write";
/// Each lost race means that another run has saved, so this many runs at once all get their turn.
const MOST_ATTEMPTS: u32 = 60;

/// Where a branch is, and as whom it is reached.
pub(crate) struct Location {
    pub(crate) repository: Repository,
    pub(crate) is_wiki: bool,
    pub(crate) name: String,
    pub(crate) token: Option<String>,
    /// Runs that trust differently get branches of their own. `None` for files that no agent writes.
    pub(crate) trust: Option<Trust>,
    pub(crate) may_create: bool,
}

pub(crate) struct Branch {
    location: Location,
    github: Client,
    git: Git,
}

/// The branch that a run uses, as it now stands.
struct Tip {
    name: String,
    exists: bool,
    /// Its last commit or, for a new branch, the one that it starts from.
    commit: Option<String>,
}

impl Branch {
    pub(crate) async fn open(job: &Job, location: Location) -> Result<Self, Error> {
        let wiki = if location.is_wiki { ".wiki" } else { "" };
        let url = format!("{}/{}{wiki}.git", job.context.server_url, location.repository);
        let git = Git::new(&job.env, url, location.token.as_deref()).await?;
        let github = location.token.as_ref().map_or_else(|| job.github(), |token| job.github().with_token(token));
        Ok(Self { location, github, git })
    }

    /// A branch belongs to the level of the runs that first saved to it; one that gh-aw wrote has none yet. A run of
    /// another level works on a branch beside it, which starts as a copy only if the first is trusted more.
    async fn tip(&self) -> Result<Tip, Error> {
        let name = self.location.name.clone();
        let commit = self.git.fetch(&name).await?;
        let (Some(ours), Some(first)) = (self.location.trust, &commit) else {
            return Ok(Tip { name, exists: commit.is_some(), commit });
        };
        let levels = self.git.trailers(first, TRUST_TRAILER).await?;
        let theirs = levels.into_iter().find_map(|level| Trust::from_json(&level.into()).ok()).unwrap_or(ours);
        if theirs == ours {
            return Ok(Tip { name, exists: true, commit });
        }
        let name = format!("{name}--{ours}");
        let own = self.git.fetch(&name).await?;
        Ok(Tip { name, exists: own.is_some(), commit: own.or(commit.filter(|_| theirs > ours)) })
    }

    async fn files(&self, tip: &Tip) -> Result<Files, Error> {
        match &tip.commit {
            Some(commit) => self.git.files(commit).await,
            None => Ok(Files::new()),
        }
    }

    /// The name of the branch in use, and its files.
    pub(crate) async fn read(&self) -> Result<(String, Files), Error> {
        let tip = self.tip().await?;
        let files = self.files(&tip).await?;
        Ok((tip.name, files))
    }

    /// Commits what `edit` adds to or changes in the newest files, trying again for as long as other runs get in
    /// first. A save with the same `key` happens once.
    pub(crate) async fn update(
        &self,
        subject: &str,
        key: &str,
        mut edit: impl FnMut(&mut Files) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let trust = self.location.trust.map(|trust| format!("{TRUST_TRAILER}: {trust}\n")).unwrap_or_default();
        let message = format!("{subject}\n\n{trust}{WRITE_TRAILER}: {key}\n");
        let mut tip = self.tip().await?;
        for attempt in 0..MOST_ATTEMPTS {
            if let Some(commit) = &tip.commit
                && self.git.trailers(commit, WRITE_TRAILER).await?.iter().any(|saved| saved == key)
            {
                return Ok(());
            }
            if !tip.exists && tip.name == self.location.name && !self.location.may_create {
                return Err(format!("the branch `{}` does not exist, and `create-orphan` is false", tip.name).into());
            }
            let before = self.files(&tip).await?;
            let mut written = before.clone();
            edit(&mut written)?;
            written.retain(|path, content| before.get(path) != Some(content));
            if written.is_empty() {
                return Ok(());
            }
            let Err(error) = self.commit(&tip, &written, &message).await else { return Ok(()) };
            tokio::time::sleep(Duration::from_millis(fastrand::u64(..100 << attempt.min(5)))).await;
            let newer = self.tip().await?;
            // Where nobody got in first, the fault is a real one.
            if (&newer.commit, newer.exists) == (&tip.commit, tip.exists) {
                return Err(error);
            }
            tip = newer;
        }
        Err(format!("other runs changed `{}` first, {MOST_ATTEMPTS} times in a row", tip.name).into())
    }

    /// Commits through the API, where GitHub signs for us. A wiki has none.
    async fn commit(&self, tip: &Tip, written: &Files, message: &str) -> Result<(), Error> {
        if self.location.is_wiki {
            return self.git.push(&tip.name, tip.commit.as_deref(), written, message).await;
        }
        let mut entries = Vec::new();
        for (path, content) in written {
            entries.push(self.tree_entry(path, content).await?);
        }
        let mut tree = json!({ "tree": entries });
        if let Some(parent) = &tip.commit {
            tree["base_tree"] = self.git.tree(parent).await?.into();
        }
        let tree = self.create("trees", tree).await?;
        let commit = json!({ "message": message, "tree": tree, "parents": tip.commit.as_slice() });
        let commit = self.create("commits", commit).await?;
        let repository = &self.location.repository;
        let request = if tip.exists {
            let route = route!("/repos/{repo}/git/refs/heads/{branch*}", repository, tip.name);
            self.github.patch(route).body(&json!({ "sha": commit, "force": false }))
        } else {
            let route = route!("/repos/{repo}/git/refs", repository);
            self.github.post(route).body(&json!({ "sha": commit, "ref": format!("refs/heads/{}", tip.name) }))
        };
        Ok(request.idempotent().send().await.map(drop)?)
    }

    async fn tree_entry(&self, path: &str, content: &Content) -> Result<Value, Error> {
        let mut entry = json!({ "path": path, "mode": "100644", "type": "blob" });
        match content.text() {
            Some(text) => entry["content"] = text.into(),
            None => {
                let blob = json!({ "encoding": "base64", "content": BASE64_STANDARD.encode(&content.0) });
                entry["sha"] = self.create("blobs", blob).await?;
            }
        }
        Ok(entry)
    }

    /// Makes a git object and gives its id. Until a branch points at it, it changes nothing.
    async fn create(&self, kind: &str, object: Value) -> Result<Value, Error> {
        let route = route!("/repos/{repo}/git/{kind}", self.location.repository, kind);
        Ok(self.github.post(route).body(&object).idempotent().json::<Value>().await?["sha"].take())
    }
}
