//! What the twin holds, the rules for changing it, and its REST representation. One file per resource.

mod checks;
mod commits;
mod discussions;
mod fields;
mod issues;
mod labels;
mod posts;
mod projects;
mod pulls;
mod refs;
mod releases;
mod repos;
mod reviews;
mod runs;
mod site;
mod store;

use std::collections::HashMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

pub(crate) use self::checks::{Check, Status};
pub(crate) use self::discussions::Discussion;
pub(crate) use self::issues::Issue;
pub(crate) use self::labels::{Label, Milestone};
pub(crate) use self::posts::{Post, check_title};
pub(crate) use self::projects::{Content, Item, Project};
pub(crate) use self::pulls::{Pull, closed_by};
pub(crate) use self::releases::Release;
pub(crate) use self::repos::Repo;
pub(crate) use self::reviews::{Placement, Review, ReviewComment};
pub(crate) use self::runs::{Artifact, Job, Run, Workflow, zip};
pub(crate) use self::site::Site;
pub(crate) use self::store::Store;
use crate::access::Grant;
use crate::refusal::{Found, Outcome, validate};
use crate::traffic::Traffic;
use crate::world::Settings;

/// Each repository numbers its own things from its id times this, so an id says where to look.
const IDS_PER_REPO: u64 = 1_000_000;

/// All of one GitHub.
pub(crate) struct Hub {
    pub(crate) site: Arc<Site>,
    /// A repository's id is its index plus one. The first is the one that workflows run in.
    pub(crate) repos: Vec<Repo>,
    by_name: HashMap<String, usize>,
    pub(crate) projects: Vec<Project>,
    /// The organization's secrets and variables.
    pub(crate) store: Store,
    pub(crate) tokens: HashMap<String, Grant>,
    pub(crate) traffic: Traffic,
}

/// Who did something, and when.
#[derive(Clone, Debug)]
pub(crate) struct Stamp {
    pub(crate) login: String,
    pub(crate) at: Timestamp,
}

impl Stamp {
    pub(crate) fn now(login: &str) -> Self {
        Self { login: login.to_owned(), at: now() }
    }

    /// An hour before this time of day, so that seeded items are older than anything that a run does.
    pub(crate) fn days_ago(login: &str, days: u32) -> Self {
        let at = now().checked_sub(SignedDuration::from_hours(i64::from(days) * 24 + 1)).unwrap_or_default();
        Self { login: login.to_owned(), at }
    }
}

/// GitHub's times are whole seconds.
pub(crate) fn now() -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default()
}

/// One JSON object with the fields of both; those of `more` win.
pub(crate) fn merged(mut base: Value, more: Value) -> Value {
    if let (Value::Object(base), Value::Object(more)) = (&mut base, more) {
        base.extend(more);
    }
    base
}

impl Hub {
    pub(crate) fn new(site: Site) -> Self {
        Self {
            site: Arc::new(site),
            repos: Vec::new(),
            by_name: HashMap::new(),
            projects: Vec::new(),
            store: Store::default(),
            tokens: HashMap::new(),
            traffic: Traffic::default(),
        }
    }

    /// A token in the shape of GitHub's own, so that redaction and secret checks treat it as they would a real one.
    pub(crate) fn issue_token(&mut self, grant: Grant) -> String {
        let prefix = if grant.is_installation() { "ghs" } else { "ghp" };
        let token =
            format!("{prefix}_twin{}", std::iter::repeat_with(fastrand::alphanumeric).take(32).collect::<String>());
        self.tokens.insert(token.clone(), grant);
        token
    }

    pub(crate) fn create_repo(&mut self, name: &str, settings: Settings) -> Outcome<&mut Repo> {
        let is_name =
            |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        let well_formed = name.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name));
        validate(well_formed, "a repository's name is written as owner/name")?;
        validate(self.index_of(name).is_err(), "name already exists on this account")?;
        let index = self.repos.len();
        self.by_name.insert(name.to_lowercase(), index);
        self.repos.push(Repo::new(Arc::clone(&self.site), index as u64 + 1, name, settings));
        Ok(&mut self.repos[index])
    }

    pub(crate) fn delete_repo(&mut self, index: usize) {
        self.by_name.remove(&self.repos[index].name.to_lowercase());
        self.repos[index].deleted = true;
    }

    pub(crate) fn index_of(&self, name: &str) -> Outcome<usize> {
        self.by_name.get(&name.to_lowercase()).copied().found()
    }

    pub(crate) fn repo_mut(&mut self, name: &str) -> Outcome<&mut Repo> {
        let index = self.index_of(name)?;
        Ok(&mut self.repos[index])
    }

    /// The index of the repository that made this id.
    pub(crate) fn holder_of(&self, id: u64) -> Option<usize> {
        let index = usize::try_from(id / IDS_PER_REPO).ok()?.checked_sub(1)?;
        self.repos.get(index).filter(|repo| !repo.deleted).map(|_| index)
    }

    pub(crate) fn visible_to<'a>(&'a self, viewer: &'a Grant) -> impl Iterator<Item = &'a Repo> {
        self.repos.iter().filter(|repo| !repo.deleted && viewer.can_see(repo))
    }

    /// An issue, and its repository, by the id that is unique across repositories.
    pub(crate) fn issue_by_id(&self, id: u64) -> Option<(&Repo, &Issue)> {
        let repo = &self.repos[self.holder_of(id)?];
        Some((repo, repo.issues.values().find(|issue| issue.post.id == id)?))
    }
}
