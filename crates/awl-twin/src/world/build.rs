//! Turns a [`World`] into the twin's state, through the same operations that requests use.

use std::io;
use std::path::Path;

use jiff::{SignedDuration, Timestamp};

use super::{Branch, Comment, Discussion, File, Files, Issue, PullRequest, Repository, Review, State, World};
use crate::Error;
use crate::git::{Edits, Git, Mode, Oid, Signature, is_valid_path, is_valid_ref};
use crate::refusal::{Outcome, Refusal, validate};
use crate::state::{Hub, Placement, Post, Pull, Repo, Site, Stamp, now};

/// Seeded commits have a fixed date, so that a scenario's commit ids are the same on every run.
const COMMIT_DATE: Timestamp = Timestamp::constant(1_767_225_600, 0);

impl World {
    pub(crate) fn build(&self, url: String, source: Option<&Path>) -> Result<Hub, Error> {
        let mut hub = Hub::new(Site::new(url, self));
        self.home.build(&mut hub, source)?;
        for repository in &self.repositories {
            repository.build(&mut hub, None)?;
        }
        let stamp = Stamp::days_ago(hub.repos[0].owner(), 0);
        for project in &self.projects {
            hub.create_project(&stamp.login, &project.title, &project.fields, &stamp)?;
        }
        hub.store.seed(&self.organization_variables, &self.organization_secrets)?;
        Ok(hub)
    }
}

impl Repository {
    pub(crate) fn build(&self, hub: &mut Hub, source: Option<&Path>) -> Result<(), Error> {
        let mistake = |refusal: Refusal| {
            Error::Scenario(format!("in {}: {}", self.repository, refusal.detail.unwrap_or(refusal.message)))
        };
        let upstream = hub.repos.first().filter(|_| self.settings.fork).map(|home| home.git.clone());
        let repo = hub.create_repo(&self.repository, self.settings.clone()).map_err(mistake)?;
        if let Some(git) = upstream {
            repo.git = git;
            repo.git.refs.retain(|name, _| !name.starts_with("refs/pull/"));
        }
        let head = match source {
            Some(path) => import(repo, path).map_err(|cause| Error::Source { path: path.to_owned(), cause })?,
            None => repo.head(),
        };
        self.fill(repo, head).map_err(mistake)
    }

    fn fill(&self, repo: &mut Repo, head: Option<Oid>) -> Outcome {
        let owner = Stamp::days_ago(repo.owner(), 0);
        repo.collaborators.clone_from(&self.collaborators);
        repo.contributors.clone_from(&self.contributors);
        repo.alerts.clone_from(&self.alerts);
        repo.store.seed(&self.variables, &self.secrets)?;
        for name in &self.labels {
            repo.label_named(name)?;
        }
        for title in &self.milestones {
            repo.create_milestone(title, &owner)?;
        }
        repo.categories = self.discussion_categories.iter().map(|name| (repo.next_id(), name.clone())).collect();

        let readme = Files::from([("README.md".into(), format!("# {}\n", repo.short_name()).into())]);
        let files = if self.files.is_empty() && head.is_none() && !self.empty { &readme } else { &self.files };
        let head = commit(&repo.git, head, files, &owner.login, "Add the first files")?;
        set_branch(repo, &self.settings.default_branch, head)?;
        for (name, branch) in &self.branches {
            branch.build(repo, name)?;
        }
        for seed in &self.releases {
            let release = repo.create_release(&seed.tag, None, seed.draft, &owner)?;
            (release.name, release.post.body, release.prerelease) =
                (seed.name.clone(), seed.body.clone(), seed.prerelease);
            let id = release.post.id;
            for (name, content) in &seed.assets {
                repo.add_asset(id, name, "application/octet-stream", content.clone().into(), &owner)?;
            }
        }

        let issues = self.issues.iter().chain(self.pull_requests.iter().map(|pull| &pull.issue));
        let numbers = issues.map(|issue| issue.number).chain(self.discussions.iter().map(|item| item.number));
        repo.last_number = numbers.flatten().max().unwrap_or_default();
        let numbers = self.issues.iter().map(|issue| issue.build(repo)).collect::<Outcome<Vec<u64>>>()?;
        for (issue, number) in self.issues.iter().zip(numbers) {
            validate(issue.state != State::Merged, format!("issue {number} cannot be merged; close it"))?;
            if let Some(parent) = issue.parent {
                let missing = |_| Refusal::invalid(format!("the parent of issue {number} is not in `issues`"));
                let (above, id) = (repo.issue(parent).map_err(missing)?.post.id, repo.issue(number)?.post.id);
                let url = repo.api(format_args!("/issues/{parent}"));
                repo.issue_mut(parent)?.sub_issues.push(id);
                let child = repo.issue_mut(number)?;
                (child.parent, child.parent_url) = (Some(above), Some(url));
            }
        }
        self.pull_requests.iter().try_for_each(|pull| pull.build(repo))?;
        self.discussions.iter().try_for_each(|discussion| discussion.build(repo))?;
        self.runs.iter().try_for_each(|run| repo.add_run(run).map(drop))
    }
}

/// The commit that a git repository has checked out, or a new commit of a plain folder's files.
fn import(repo: &mut Repo, path: &Path) -> io::Result<Option<Oid>> {
    if path.join(".git").exists() || (path.join("HEAD").is_file() && path.join("objects").is_dir()) {
        return repo.git.borrow(path);
    }
    let mut edits = Edits::new();
    for found in walkdir::WalkDir::new(path).into_iter().filter_entry(|found| found.file_name() != ".git") {
        let found = found?;
        let (mode, content) = if found.file_type().is_symlink() {
            (Mode::Link, std::fs::read_link(found.path())?.into_os_string().into_encoded_bytes())
        } else if found.file_type().is_file() {
            (file_mode(&found.metadata()?), std::fs::read(found.path())?)
        } else {
            continue;
        };
        let parts = found.path().strip_prefix(path).map_err(io::Error::other)?.iter();
        let name = parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
        edits.push((name, Some(crate::git::Entry { mode, ..repo.git.put_file(content) })));
    }
    let author = Signature::of(repo.owner(), COMMIT_DATE);
    Ok((!edits.is_empty()).then(|| repo.git.commit_edits(None, &edits, author, "Add the first files")))
}

#[cfg(unix)]
fn file_mode(metadata: &std::fs::Metadata) -> Mode {
    if std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 == 0 { Mode::File } else { Mode::Executable }
}

#[cfg(not(unix))]
fn file_mode(_: &std::fs::Metadata) -> Mode {
    Mode::File
}

/// A commit of `files` on `parent`, or `parent` itself if there are none.
fn commit(git: &Git, parent: Option<Oid>, files: &Files, author: &str, message: &str) -> Outcome<Option<Oid>> {
    if files.is_empty() {
        return Ok(parent);
    }
    let edits = files.iter().map(|(path, content)| {
        validate(is_valid_path(path), format!("{path:?} is not a path that git can hold"))?;
        let entry = match content {
            File::Text(text) => Some(git.put_file(text.clone())),
            File::Removed(()) => None,
        };
        Ok((path.clone(), entry))
    });
    let after_parent = parent.and_then(|id| git.commit(id)).map(|it| it.committer.date + SignedDuration::from_mins(1));
    let author = Signature::of(author, after_parent.unwrap_or(COMMIT_DATE));
    Ok(Some(git.commit_edits(parent, &edits.collect::<Outcome<_>>()?, author, message)))
}

fn set_branch(repo: &mut Repo, name: &str, head: Option<Oid>) -> Outcome {
    let full = format!("refs/heads/{name}");
    validate(is_valid_ref(&full), format!("{name:?} is not a valid branch name"))?;
    repo.set_ref(&full, head);
    Ok(())
}

fn tip(repo: &Repo, branch: Option<&String>) -> Outcome<Oid> {
    let name = branch.unwrap_or(&repo.settings.default_branch);
    repo.git.branch(name).ok_or_else(|| Refusal::invalid(format!("there is no branch `{name}`; add it to `branches`")))
}

impl Branch {
    fn build(&self, repo: &mut Repo, name: &str) -> Outcome {
        let start = match repo.git.branch(name) {
            _ if self.orphan => None,
            Some(existing) if self.from.is_none() => Some(existing),
            _ => Some(tip(repo, self.from.as_ref())?),
        };
        let message = self.message.clone().unwrap_or_else(|| format!("Start {name}"));
        let head = commit(&repo.git, start, &self.files, self.author.as_deref().unwrap_or(repo.owner()), &message)?;
        set_branch(repo, name, head)
    }
}

impl Comment {
    fn stamp(&self) -> Stamp {
        Stamp::days_ago(self.author(), self.days_old)
    }

    fn react(&self, post: &mut Post) -> Outcome {
        for (content, logins) in &self.reactions {
            logins
                .iter()
                .try_for_each(|login| post.react(content, &Stamp::days_ago(login, self.days_old)).map(drop))?;
        }
        Ok(())
    }
}

impl Issue {
    fn build(&self, repo: &mut Repo) -> Outcome<u64> {
        let stamp = self.post.stamp();
        let number = repo.create_issue(self.number, &self.title, "", &stamp)?;
        // The limit on a body is the API's. A scenario may try a workflow on a larger one.
        repo.issue_mut(number)?.post.body.clone_from(&self.post.body);
        repo.add_labels(number, &self.labels, &Stamp { login: repo.owner().to_owned(), ..stamp })?;
        for comment in &self.comments {
            comment.react(repo.add_comment(number, &comment.body, &comment.stamp())?)?;
        }
        let milestone =
            self.milestone.as_ref().map(|title| match repo.milestones.iter().find(|it| it.title == *title) {
                Some(known) => Ok(known.number),
                None => repo.create_milestone(title, &stamp).map(|new| new.number),
            });
        let kind = self.kind.as_ref().map(|name| repo.site.issue_type(name).map(|(_, name)| name.to_owned()));
        if self.state == State::Closed {
            repo.set_closed(number, Some("completed"), &stamp)?;
        }
        let issue = repo.issue_mut(number)?;
        (issue.milestone, issue.kind) = (milestone.transpose()?, kind.transpose()?);
        (issue.locked, issue.assignees) = (self.locked, self.assignees.clone());
        self.post.react(&mut issue.post)?;
        Ok(number)
    }
}

impl PullRequest {
    fn build(&self, repo: &mut Repo) -> Outcome {
        let (number, stamp) = (self.issue.build(repo)?, self.issue.post.stamp());
        let base = tip(repo, self.base.as_ref())?;
        let name = self.head.clone().unwrap_or_else(|| format!("change-{number}"));
        let existing = repo.git.branch(&name).filter(|_| !self.fork);
        let filler = Files::from([(format!("change-{number}.txt"), format!("{}\n", self.issue.title).into())]);
        let files = if self.files.is_empty() && existing.is_none() { &filler } else { &self.files };
        let message = self.message.as_ref().unwrap_or(&self.issue.title);
        let head = commit(&repo.git, existing.or(Some(base)), files, &stamp.login, message)?.unwrap_or(base);
        if !self.fork {
            set_branch(repo, &name, Some(head))?;
        }
        let base_name = self.base.clone().unwrap_or_else(|| repo.settings.default_branch.clone());
        let fork = self.fork.then(|| format!("{}/{}", stamp.login, repo.short_name()));
        let pull = Pull { fork, draft: self.draft, ..Pull::new(repo.next_id(), (name, head), (base_name, base)) };
        repo.attach_pull(number, pull)?;
        self.reviews.iter().try_for_each(|review| review.build(repo, number))?;
        repo.pull_mut(number)?.reviewers.clone_from(&self.reviewers);
        for (name, result) in &self.checks {
            repo.add_check(name, head, result, &stamp)?;
        }
        if self.issue.state == State::Merged {
            repo.merge_pull(number, "merge", None, &Stamp { login: repo.owner().to_owned(), ..stamp })?;
        }
        Ok(())
    }
}

impl Review {
    fn build(&self, repo: &mut Repo, number: u64) -> Outcome {
        let first_file = repo.pull_changes(repo.pull(number)?).into_iter().next().map(|change| change.path);
        let comments = self.comments.iter().map(|comment| {
            let path = comment.path.clone().or(first_file.clone()).unwrap_or_default();
            (Placement { path, line: comment.line, ..Placement::default() }, comment.body.clone())
        });
        let id = repo.add_review(number, self.state, &self.post.body, comments.collect(), &self.post.stamp())?;
        let added = repo.pull_mut(number)?.comments.iter_mut().filter(|comment| comment.review == id);
        added.zip(&self.comments).for_each(|(added, seed)| added.resolved = seed.resolved);
        Ok(())
    }
}

impl Discussion {
    fn build(&self, repo: &mut Repo) -> Outcome {
        let category = repo.categories.iter().find(|(_, name)| name.eq_ignore_ascii_case(&self.category));
        let unknown = || Refusal::invalid(format!("`{}` is not in `discussion-categories`", self.category));
        let (category, stamp) = (category.ok_or_else(unknown)?.0, self.post.stamp());
        let number = repo.create_discussion(self.number, category, &self.title, &self.post.body, &stamp)?;
        repo.add_labels(number, &self.labels, &stamp)?;
        for comment in &self.comments {
            comment.react(repo.add_discussion_comment(number, None, &comment.body, &comment.stamp())?)?;
        }
        let discussion = repo.discussion_mut(number)?;
        discussion.closed = (self.state != State::Open).then(|| ("RESOLVED".into(), now()));
        self.post.react(&mut discussion.post)
    }
}
