//! The rules for moving a ref, which are the same over git and over the API.

use super::Repo;
use crate::access::Grant;
use crate::git::{Oid, is_valid_ref};
use crate::refusal::{Outcome, Refusal};
use crate::world::Role;

impl Repo {
    pub(crate) fn head(&self) -> Option<Oid> {
        self.git.branch(&self.settings.default_branch)
    }

    pub(crate) fn is_protected(&self, branch: &str) -> bool {
        self.settings.protected_branches.iter().any(|name| name == branch)
    }

    /// Points a ref at an object, or removes it, if this token may.
    pub(crate) fn move_ref(&mut self, viewer: &Grant, name: &str, new: Option<Oid>, force: bool) -> Outcome {
        let refuse = |message: String| Err(Refusal::unprocessable(message));
        let (old, branch) = (self.git.refs.get(name).copied(), name.strip_prefix("refs/heads/"));
        if !is_valid_ref(name) || name.starts_with("refs/pull/") {
            return refuse(format!("{name} is not a valid ref name."));
        }
        let nests = |a: &str, b: &str| a.strip_prefix(b).is_some_and(|rest| rest.starts_with('/'));
        if let Some(other) = self.git.refs.keys().find(|other| nests(other, name) || nests(name, other)) {
            return refuse(format!("Reference update failed: '{other}' exists; cannot create '{name}'"));
        }
        if branch.is_some_and(|branch| self.is_protected(branch)) && viewer.role_in(self) != Some(Role::Admin) {
            return refuse(format!(
                "Protected branch update failed for {name}. Changes must be made through a pull request."
            ));
        }
        match new {
            None if branch == Some(&self.settings.default_branch) => {
                return refuse("Cannot delete the default branch".into());
            }
            None => {}
            Some(new) if self.git.object(new).is_none() || (branch.is_some() && self.git.commit(new).is_none()) => {
                return refuse("Object does not exist".into());
            }
            Some(new) if !force && old.is_some_and(|old| !self.git.is_ancestor(old, new)) => {
                return refuse("Update is not a fast forward".into());
            }
            Some(new) if branch.is_some() => self.check_commits(viewer, old, new)?,
            Some(_) => {}
        }
        self.set_ref(name, new);
        Ok(())
    }

    fn check_commits(&self, viewer: &Grant, old: Option<Oid>, new: Oid) -> Outcome {
        let workflows = |commit: Option<Oid>| {
            let tree = commit.and_then(|commit| self.git.tree_of(commit))?;
            Some(self.git.entry_at(tree, ".github/workflows")?.id)
        };
        let (proposed, accepted) = (workflows(Some(new)), workflows(self.head()));
        if proposed != accepted {
            let start = old.or_else(|| self.git.merge_base(self.head()?, new));
            for change in self.git.changes(workflows(start), proposed) {
                // A file that the default branch already has, as after merging it in, is no change of the pusher's.
                if change.new != accepted.and_then(|folder| self.git.entry_at(folder, &change.path)) {
                    viewer.check_workflow_change(&format!(".github/workflows/{}", change.path))?;
                }
            }
        }
        if self.settings.signed_commits {
            let known: Vec<Oid> = self.git.log(self.git.refs.values().copied()).map(|(id, _)| id).collect();
            if self.git.log([new]).any(|(id, _)| !self.signed.contains(&id) && !known.contains(&id)) {
                return Err(Refusal::unprocessable(
                    "Repository rule violations found: Commits must have verified signatures.",
                ));
            }
        }
        Ok(())
    }

    /// Moves a ref with no checks, and the open pull requests that follow it.
    pub(crate) fn set_ref(&mut self, name: &str, new: Option<Oid>) {
        match new {
            Some(new) => self.git.refs.insert(name.to_owned(), new),
            None => self.git.refs.remove(name),
        };
        let (Some(branch), Some(new)) = (name.strip_prefix("refs/heads/"), new) else { return };
        for issue in self.issues.values_mut().filter(|issue| issue.is_open()) {
            let Some(pull) = &mut issue.pull else { continue };
            if pull.base == branch {
                pull.base_sha = new;
            }
            if pull.head == branch && pull.fork.is_none() {
                pull.head_sha = new;
                self.git.refs.insert(format!("refs/pull/{}/head", issue.number), new);
            }
        }
    }
}
