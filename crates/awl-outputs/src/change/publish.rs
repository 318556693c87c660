//! Puts a change on a branch through GitHub's API, which needs no checkout and lets GitHub sign each commit.
//!
//! Each tree that GitHub builds must have the id that was worked out here, or the branch is not moved.

use std::sync::Arc;

use awl_github::{Client, route};
use awl_policy::{Level, Permissions, Repository, Scope};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::trees::Folder;
use super::{Allowed, Change, CodeRules, Commit, Edit, Entry, Flaw, Mode, Oid, some_of};
use crate::failure::{Failure, refuse};
use crate::live::{graphql, pick};
use crate::write::markers::WriteKey;
use crate::write::{Account, Marked, Writer};

/// The most text that one request for a tree carries; the rest goes as blobs.
const MOST_INLINE: usize = 1 << 20;
const JOB_LOGIN: &str = "github-actions[bot]";

/// The repository that holds the branch.
pub(crate) struct Remote<'a> {
    writer: &'a Writer<'a>,
    /// The fork's own, if it has one.
    account: Option<Arc<Account>>,
    pub(crate) repo: Repository,
}

/// A commit on GitHub.
#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Published {
    pub(crate) sha: Oid,
    commit: Contents,
}

#[derive(Clone, Debug, Deserialize)]
struct Contents {
    message: String,
    tree: Named,
}

#[derive(Clone, Debug, Deserialize)]
struct Named {
    sha: Oid,
}

impl Published {
    pub(crate) fn tree(&self) -> Oid {
        self.commit.tree.sha
    }
}

impl Marked for Published {
    fn marked_text(&self) -> &str {
        &self.commit.message
    }
}

impl<'a> Remote<'a> {
    pub(crate) fn new(writer: &'a Writer<'a>, repo: &Repository) -> Self {
        Self { writer, account: None, repo: repo.clone() }
    }

    /// The repository that holds a pull request's branch, with the account for it if it is the workflow's fork.
    pub(crate) async fn head(writer: &'a Writer<'a>, rules: &CodeRules, repo: Repository) -> Result<Self, Failure> {
        if rules.fork().as_ref() != Some(&repo) {
            return Ok(Self::new(writer, &repo));
        }
        let workflows = rules.allow_workflows.then_some(Scope::Workflows);
        let needs = [Scope::Contents].into_iter().chain(workflows).map(|scope| (scope, Level::Write)).collect();
        let own = (&rules.head_github_token, rules.head_github_app.as_ref());
        Ok(Self { writer, account: writer.session.account_by(own, &repo, &needs).await?, repo })
    }

    pub(crate) fn account(&self) -> &Account {
        self.account.as_deref().unwrap_or(self.writer.account)
    }

    pub(crate) fn github(&self) -> &Client {
        &self.account().github
    }

    pub(crate) async fn default_branch(&self) -> Result<String, Failure> {
        let repository: Json = self.github().get(route!("/repos/{repo}", self.repo)).json().await?;
        Ok(pick(repository, "/default_branch", false)?)
    }

    pub(crate) async fn tip(&self, branch: &str) -> Result<Option<Published>, Failure> {
        let found: Option<Json> =
            self.github().get(route!("/repos/{repo}/git/ref/heads/{branch*}", self.repo, branch)).optional().await?;
        let Some(found) = found else { return Ok(None) };
        let sha: Oid = pick(found, "/object/sha", false)?;
        let commit = self.github().get(route!("/repos/{repo}/git/commits/{sha}", self.repo, sha)).json().await?;
        Ok(Some(Published { sha, commit }))
    }

    /// The latest commits of a branch, among which an earlier attempt's would be.
    pub(crate) async fn history(&self, branch: &str) -> Result<Vec<Published>, Failure> {
        let list =
            self.github().get(route!("/repos/{repo}/commits", self.repo)).query("sha", branch).query("per_page", 100);
        Ok(list.optional().await?.unwrap_or_default())
    }

    /// `None` if GitHub lacks either commit, or they share no history.
    async fn merge_base(&self, a: Oid, b: Oid) -> Result<Option<Oid>, Failure> {
        let compare =
            self.github().get(route!("/repos/{repo}/compare/{base}...{head}", self.repo, a, b)).query("per_page", 1);
        Ok(compare
            .optional::<Json>()
            .await?
            .map(|compared| pick(compared, "/merge_base_commit/sha", false))
            .transpose()?)
    }

    pub(crate) async fn contains(&self, tip: Oid, commit: Oid) -> Result<bool, Failure> {
        Ok(tip == commit || self.merge_base(commit, tip).await? == Some(commit))
    }

    /// A merge brings in commits that nothing has checked, so they must be those of `upstreams`.
    pub(crate) async fn admit_merges(&self, change: &Change, upstreams: &[Oid]) -> Result<(), Failure> {
        let merges: Vec<(Oid, Oid)> = change.commits.iter().filter_map(|commit| commit.merges).collect();
        for (index, &(theirs, base)) in merges.iter().enumerate() {
            let mut is_upstream = false;
            for &tip in upstreams {
                is_upstream = is_upstream || self.contains(tip, theirs).await?;
            }
            let follows_earlier = index > 0 && merges[index - 1].0 == base && self.contains(theirs, base).await?;
            if !is_upstream
                || !(follows_earlier || (index == 0 && self.merge_base(change.base, theirs).await? == Some(base)))
            {
                refuse!("the change merges {theirs:.7}, which is not from the base branch as it claims");
            }
        }
        Ok(())
    }

    /// The same edits on another commit. Each file that they touch must be there as the agent found it.
    pub(crate) async fn transplant(&self, change: &Change, onto: &Published) -> Result<Change, Failure> {
        let mut moved = Change { base: onto.sha, base_tree: onto.tree(), ..change.clone() };
        if change.has_merges() && onto.sha != change.base {
            refuse!("the branch has moved since the agent merged into it");
        }
        let mut tree = moved.base_tree;
        for commit in &mut moved.commits {
            tree = loop {
                match moved.store.apply(tree, &commit.edits) {
                    Err(Flaw::Missing(oid)) => {
                        if moved.store.insert_folder(&self.folder(oid).await?) != oid {
                            return Err(Flaw::Missing(oid).into());
                        }
                    }
                    Err(Flaw::Conflict(path)) => {
                        refuse!("{} has changed on the branch since the agent began", some_of([&*path]))
                    }
                    applied => break applied?,
                }
            };
            commit.tree = tree;
        }
        Ok(moved)
    }

    async fn folder(&self, oid: Oid) -> Result<Folder, Failure> {
        #[derive(Deserialize)]
        struct Listed {
            path: String,
            mode: String,
            sha: Oid,
        }
        let tree = self.github().get(route!("/repos/{repo}/git/trees/{sha}", self.repo, oid)).json().await?;
        let entries = pick::<Vec<Listed>>(tree, "/tree", false)?.into_iter();
        entries
            .map(|entry| Ok((entry.path.into_bytes(), Entry { mode: Mode::parse(&entry.mode)?, oid: entry.sha })))
            .collect()
    }

    /// The commits that an interrupted attempt has yet to add to `tip`, if `tip` is its work.
    pub(crate) async fn remainder(
        &self,
        change: &Change,
        tip: &Published,
        key: &WriteKey,
    ) -> Result<Option<Change>, Failure> {
        let left = (1..change.commits.len()).find(|left| tip.keys().contains(&key.part(&left.to_string())));
        let Some(left) = left else { return Ok(None) };
        let rest = Change { commits: change.commits[change.commits.len() - left..].to_vec(), ..change.clone() };
        self.transplant(&rest, tip).await.map(Some)
    }

    /// Moves `branch` from `was` to the change's last commit, which carries `key`, and returns that commit's id.
    pub(crate) async fn push(
        &self,
        change: &Change,
        branch: &str,
        was: Option<Oid>,
        signed: bool,
        key: &WriteKey,
    ) -> Result<Oid, Failure> {
        self.writer.may_write()?;
        // GitHub signs what a bot builds from objects. For a person it signs only what one mutation can say.
        if signed && !self.account().login().await?.ends_with("[bot]") {
            if let Some(what) = change.beyond_plain_files() {
                refuse!(
                    "GitHub cannot sign {what} for a personal token; write as a GitHub App, or set `signed-commits: false`"
                );
            }
            if was != Some(change.base) {
                self.set_branch(branch, was, change.base, true).await?;
            }
            let mut tip = change.base;
            for (index, commit) in change.commits.iter().enumerate() {
                let left = change.commits.len() - 1 - index;
                let key = if left == 0 { key.clone() } else { key.part(&left.to_string()) };
                let made = self
                    .commit_on(self.github(), branch, tip, &commit.message, change.file_changes(commit), &key)
                    .await?;
                if made.1 != commit.tree {
                    refuse!(
                        "GitHub built the tree {}, not the checked {}; do not use the branch `{branch}`",
                        made.1,
                        commit.tree
                    );
                }
                tip = made.0;
            }
            return Ok(tip);
        }

        let (mut tip, mut tree) = (change.base, change.base_tree);
        for (index, commit) in change.commits.iter().enumerate() {
            tree = self.build_tree(change, tree, &commit.edits).await?;
            if tree != commit.tree {
                refuse!("GitHub built the tree {tree}, not the checked {}; nothing was pushed", commit.tree);
            }
            let trailer =
                if index + 1 == change.commits.len() { format!("\n\n{}", key.trailer()) } else { String::new() };
            let parents: Vec<Oid> = [tip].into_iter().chain(commit.merges.map(|(theirs, _)| theirs)).collect();
            let mut object =
                json!({ "message": format!("{}{trailer}", commit.message), "tree": tree, "parents": parents });
            if !signed && !commit.author.name.is_empty() && !commit.author.email.is_empty() {
                object["author"] = json!(commit.author);
            }
            let made = self.store("commits", &object).await?;
            if signed && made["verification"]["verified"] != true {
                refuse!(
                    "GitHub did not sign the commit, so nothing was pushed; set `signed-commits: false` to allow that"
                );
            }
            tip = pick(made, "/sha", false)?;
        }
        self.set_branch(branch, was, tip, was != Some(change.base)).await?;
        Ok(tip)
    }

    /// Stores an object. That changes nothing until a branch leads to it, so it may be sent twice.
    pub(crate) async fn store(&self, kind: &str, object: &Json) -> Result<Json, Failure> {
        Ok(self
            .github()
            .post(route!("/repos/{repo}/git/{kind}", self.repo, kind))
            .body(object)
            .idempotent()
            .json()
            .await?)
    }

    pub(crate) async fn store_blob(&self, content: &[u8]) -> Result<Oid, Failure> {
        let blob = json!({ "content": BASE64_STANDARD.encode(content), "encoding": "base64" });
        Ok(pick(self.store("blobs", &blob).await?, "/sha", false)?)
    }

    async fn build_tree(&self, change: &Change, base: Oid, edits: &[Edit]) -> Result<Oid, Failure> {
        let (mut entries, mut room) = (Vec::new(), MOST_INLINE);
        // Removals come first, so that a file and a folder can trade places.
        let (removed, written): (Vec<_>, Vec<_>) = edits.iter().partition(|edit| edit.new.is_none());
        for edit in removed.into_iter().chain(written) {
            let mode = edit.new.map_or(Mode::FILE, |new| new.mode);
            let kind = if mode == Mode::SUBMODULE { "commit" } else { "blob" };
            let mut entry = json!({ "path": edit.path, "mode": mode.to_string(), "type": kind });
            let is_new = edit.new.map(|new| new.oid) != edit.old.map(|old| old.oid);
            match change.content(edit.new).filter(|_| is_new).map(|bytes| (bytes, str::from_utf8(bytes))) {
                Some((_, Ok(text))) if (1..=room).contains(&text.len()) && !text.contains('\0') => {
                    room -= text.len();
                    entry["content"] = text.into();
                }
                Some((bytes, _)) => entry["sha"] = json!(self.store_blob(bytes).await?),
                None => entry["sha"] = json!(edit.new.map(|new| new.oid)),
            }
            entries.push(entry);
        }
        if entries.is_empty() {
            return Ok(base);
        }
        Ok(pick(self.store("trees", &json!({ "base_tree": base, "tree": entries })).await?, "/sha", false)?)
    }

    pub(crate) async fn set_branch(&self, branch: &str, was: Option<Oid>, to: Oid, force: bool) -> Result<(), Failure> {
        let request = || match was {
            None => self
                .github()
                .post(route!("/repos/{repo}/git/refs", self.repo))
                .body(&json!({ "ref": format!("refs/heads/{branch}"), "sha": to })),
            Some(_) => self
                .github()
                .patch(route!("/repos/{repo}/git/refs/heads/{branch*}", self.repo, branch))
                .body(&json!({ "sha": to, "force": force })),
        };
        let find = || async { Ok(self.tip(branch).await?.filter(|tip| tip.sha == to).map(drop)) };
        self.writer.send_until_found(find, || async { Ok(request().send().await.map(drop)?) }).await
    }

    /// Returns the ids of the new commit and its tree.
    async fn commit_on(
        &self,
        github: &Client,
        branch: &str,
        tip: Oid,
        message: &str,
        changes: Json,
        key: &WriteKey,
    ) -> Result<(Oid, Oid), Failure> {
        let (headline, body) = message.split_once('\n').unwrap_or((message, ""));
        let input = json!({ "input": {
            "branch": { "repositoryNameWithOwner": self.repo.to_string(), "branchName": branch },
            "expectedHeadOid": tip,
            "message": { "headline": headline, "body": format!("{}\n\n{}", body.trim(), key.trailer()).trim_start() },
            "fileChanges": changes,
        }});
        let find = || async {
            Ok(self.tip(branch).await?.filter(|tip| tip.keys().contains(key)).map(|tip| (tip.sha, tip.tree())))
        };
        let send = || async {
            let made: Json =
                pick(github.mutate(graphql!("create_commit"), &input).await?, "/createCommitOnBranch/commit", true)?;
            Ok((pick(made.clone(), "/oid", true)?, pick(made, "/tree/oid", true)?))
        };
        self.writer.send_until_found(find, send).await
    }

    /// Adds an empty commit as someone whose pushes start workflows. Code that awaits a person's review is not run.
    pub(crate) async fn start_ci(&self, rules: &CodeRules, allowed: &Allowed, branch: &str) -> Result<(), Failure> {
        let session = self.writer.session;
        let Some(token) = rules.github_token_for_extra_empty_commit.expose() else { return Ok(()) };
        if session.caution.is_some() || !allowed.protected.is_empty() || self.account().login().await? != JOB_LOGIN {
            return Ok(());
        }
        let needs = Permissions::from_iter([(Scope::Contents, Level::Write)]);
        let account = match (token, &session.run.outputs.settings.github_app) {
            ("default", _) => None,
            ("app", Some(app)) => session.install(app, &self.repo, &needs).await?,
            ("app", None) => refuse!("`github-token-for-extra-empty-commit: app` needs `safe-outputs.github-app`"),
            _ => Some(session.account_of(token).await),
        };
        let key = self.writer.key.part("ci");
        let (Some(account), None) = (account, self.writer.recall(&key, || self.history(branch)).await?) else {
            return Ok(());
        };
        let Some(tip) = self.tip(branch).await? else { return Ok(()) };
        self.commit_on(&account.github, branch, tip.sha, "Start CI", json!({}), &key).await.map(drop)
    }
}

impl Change {
    /// What it holds that `createCommitOnBranch` cannot say, if anything.
    pub(crate) fn beyond_plain_files(&self) -> Option<&'static str> {
        let mut entries = self.commits.iter().flat_map(|commit| &commit.edits);
        let special = entries.find_map(|edit| match (edit.old.map(|old| old.mode), edit.new?.mode) {
            (None | Some(Mode::FILE), Mode::FILE) if self.content(edit.new).is_none() => {
                Some("a large file that was moved")
            }
            (None | Some(Mode::FILE), Mode::FILE) => None,
            _ => Some("an executable file, a link or a submodule"),
        });
        self.has_merges().then_some("a merge").or(special)
    }

    fn file_changes(&self, commit: &Commit) -> Json {
        let (removed, written): (Vec<_>, Vec<_>) = commit.edits.iter().partition(|edit| edit.new.is_none());
        let addition = |edit: &Edit| json!({ "path": edit.path, "contents": BASE64_STANDARD.encode(self.content(edit.new).unwrap_or_default()) });
        let deletions: Vec<_> = removed.iter().map(|edit| json!({ "path": edit.path })).collect();
        json!({ "additions": written.into_iter().map(addition).collect::<Vec<_>>(), "deletions": deletions })
    }
}
