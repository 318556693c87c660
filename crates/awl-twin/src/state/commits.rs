//! Commits as the API makes and shows them.

use serde_json::{Value, json};

use super::{Repo, Stamp, merged};
use crate::access::Grant;
use crate::git::{Change, Commit, Edits, Oid, Signature, is_valid_path};
use crate::refusal::{Outcome, Refusal, validate};
use crate::rest::encode_path;

impl Repo {
    /// The commit that a name stands for; with no name, the head of the default branch.
    pub(crate) fn resolve(&self, name: Option<&str>) -> Outcome<Oid> {
        match name.filter(|name| !matches!(*name, "" | "HEAD")) {
            Some(name) => {
                self.git.resolve(name).ok_or_else(|| Refusal::new(404, format!("No commit found for the ref {name}")))
            }
            None => self.head().ok_or_else(|| Refusal::new(404, "This repository is empty.")),
        }
    }

    /// A commit that GitHub itself makes, and so signs.
    pub(crate) fn signed_commit(&mut self, tree: Oid, parents: Vec<Oid>, message: &str, by: &Stamp) -> Oid {
        let id = self.git.put_commit(tree, parents, Signature::of(&by.login, by.at), message);
        self.signed.insert(id);
        id
    }

    /// Commits `edits` to a branch. Only an empty repository's branch is made if it is missing.
    pub(crate) fn commit_to(
        &mut self,
        viewer: &Grant,
        branch: &str,
        edits: &Edits,
        message: &str,
        by: &Stamp,
    ) -> Outcome<Oid> {
        edits
            .iter()
            .try_for_each(|(path, _)| validate(is_valid_path(path), "path contains a malformed path component"))?;
        let parent = self.git.branch(branch);
        if parent.is_none() && !self.git.refs.is_empty() {
            return Err(Refusal::new(404, format!("Branch {branch} not found")));
        }
        let tree = self.git.edit_tree(parent.and_then(|parent| self.git.tree_of(parent)), edits);
        let id = self.signed_commit(tree, parent.into_iter().collect(), message, by);
        self.move_ref(viewer, &format!("refs/heads/{branch}"), Some(id), false).map(|()| id)
    }

    pub(crate) fn git_commit_json(&self, id: Oid, commit: &Commit) -> Value {
        let link = |id: &Oid| {
            let (url, page) = (self.api(format_args!("/git/commits/{id}")), self.web(format_args!("/commit/{id}")));
            json!({"sha": id, "url": url, "html_url": page})
        };
        let verified = self.signed.contains(&id);
        let own = json!({
            "node_id": format!("C_{}_{id}", self.id), "author": commit.author, "committer": commit.committer,
            "message": commit.message, "parents": commit.parents.iter().map(link).collect::<Value>(),
            "tree": {"sha": commit.tree, "url": self.api(format_args!("/git/trees/{}", commit.tree))},
            "verification": {
                "verified": verified, "reason": if verified { "valid" } else { "unsigned" },
                "signature": null, "payload": null, "verified_at": null,
            },
        });
        merged(link(&id), own)
    }

    pub(crate) fn commit_json(&self, id: Oid, commit: &Commit) -> Value {
        let account = |signature: &Signature| signature.login().map(|login| self.site.user(login));
        let (url, mut inner) = (self.api(format_args!("/commits/{id}")), self.git_commit_json(id, commit));
        inner["comment_count"] = json!(0);
        json!({
            "sha": id, "node_id": inner["node_id"], "html_url": inner["html_url"], "parents": inner["parents"],
            "author": account(&commit.author), "committer": account(&commit.committer), "commit": inner,
            "comments_url": format!("{url}/comments"), "url": url,
        })
    }

    pub(crate) fn change_json(&self, at: Oid, change: &Change) -> Value {
        let (hunks, path) = (self.git.hunks(change).unwrap_or_default(), encode_path(&change.path));
        let (additions, deletions) = (hunks.additions(), hunks.deletions());
        let mut file = json!({
            "filename": change.path, "status": change.status(), "sha": change.new.or(change.old).map(|entry| entry.id),
            "additions": additions, "deletions": deletions, "changes": additions + deletions,
            "blob_url": self.web(format_args!("/blob/{at}/{path}")), "raw_url": self.web(format_args!("/raw/{at}/{path}")),
            "contents_url": self.api(format_args!("/contents/{path}?ref={at}")),
        });
        if !hunks.0.is_empty() {
            file["patch"] = json!(hunks.0);
        }
        file
    }
}
