//! Repositories, and who has which role in them.

use std::cell::Cell;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use awl_syntax::{Map, Word};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Check, Discussion, IDS_PER_REPO, Issue, Label, Milestone, Release, Run, Site, Stamp, Status, Store};
use crate::git::{Git, Oid};
use crate::refusal::{Outcome, validate};
use crate::world::{Alert, Role, Settings, Visibility};

pub(crate) struct Repo {
    pub(crate) site: Arc<Site>,
    pub(crate) id: u64,
    /// `owner/name`.
    pub(crate) name: String,
    pub(crate) settings: Settings,
    pub(crate) created: Timestamp,
    pub(crate) deleted: bool,
    pub(crate) collaborators: Map<Role>,
    pub(crate) contributors: Vec<String>,
    pub(crate) git: Git,
    /// The wiki is a git repository of its own.
    pub(crate) wiki: Git,
    /// The commits that GitHub made, and so signed.
    pub(crate) signed: HashSet<Oid>,
    /// Issues and pull requests, by number.
    pub(crate) issues: BTreeMap<u64, Issue>,
    pub(crate) discussions: BTreeMap<u64, Discussion>,
    /// Discussion categories, with their ids.
    pub(crate) categories: Vec<(u64, String)>,
    pub(crate) labels: Vec<Label>,
    pub(crate) milestones: Vec<Milestone>,
    pub(crate) releases: Vec<Release>,
    pub(crate) checks: Vec<Check>,
    pub(crate) statuses: Vec<Status>,
    pub(crate) runs: BTreeMap<u64, Run>,
    pub(crate) disabled_workflows: HashSet<String>,
    pub(crate) alerts: Vec<Alert>,
    /// The code scanning alerts for which a fix has been asked.
    pub(crate) autofixes: Vec<u64>,
    pub(crate) store: Store,
    /// Issues, pull requests and discussions share one sequence.
    pub(crate) last_number: u64,
    /// While the list of issues trails the writes, the last number that it shows.
    pub(crate) listed_up_to: Option<u64>,
    last_id: Cell<u64>,
}

const LINKS: &str = "archive assignees blobs branches collaborators comments commits compare contents contributors \
    deployments downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels \
    languages merges milestones notifications pulls releases stargazers statuses subscribers subscription tags teams trees";

impl Repo {
    pub(super) fn new(site: Arc<Site>, id: u64, name: &str, settings: Settings) -> Self {
        Self {
            site,
            id,
            name: name.to_owned(),
            settings,
            created: Stamp::days_ago("", 365).at,
            deleted: false,
            collaborators: Map::new(),
            contributors: Vec::new(),
            git: Git::default(),
            wiki: Git::default(),
            signed: HashSet::new(),
            issues: BTreeMap::new(),
            discussions: BTreeMap::new(),
            categories: Vec::new(),
            labels: Vec::new(),
            milestones: Vec::new(),
            releases: Vec::new(),
            checks: Vec::new(),
            statuses: Vec::new(),
            runs: BTreeMap::new(),
            disabled_workflows: HashSet::new(),
            alerts: Vec::new(),
            autofixes: Vec::new(),
            store: Store::default(),
            last_number: 0,
            listed_up_to: None,
            last_id: Cell::new(id * IDS_PER_REPO),
        }
    }

    pub(crate) fn next_id(&self) -> u64 {
        self.last_id.update(|id| id + 1);
        self.last_id.get()
    }

    /// The number that a scenario asks for, or else the next.
    pub(super) fn take_number(&mut self, wanted: Option<u64>) -> Outcome<u64> {
        let number = wanted.unwrap_or(self.last_number.saturating_add(1));
        let free = number > 0 && !self.issues.contains_key(&number) && !self.discussions.contains_key(&number);
        validate(
            free,
            format!("issues, pull requests and discussions share numbers from 1, and {number} is not free"),
        )?;
        self.last_number = self.last_number.max(number);
        Ok(number)
    }

    pub(crate) fn owner(&self) -> &str {
        self.name.split('/').next().unwrap_or_default()
    }

    pub(crate) fn short_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    pub(crate) fn is_public(&self) -> bool {
        self.settings.visibility == Visibility::Public
    }

    /// The API address of something in the repository; `rest` is empty or starts with a slash.
    pub(crate) fn api(&self, rest: impl std::fmt::Display) -> String {
        format!("{}/repos/{}{rest}", self.site.url, self.name)
    }

    /// Like [`Self::api`], for web pages.
    pub(crate) fn web(&self, rest: impl std::fmt::Display) -> String {
        format!("{}/{}{rest}", self.site.url, self.name)
    }

    pub(crate) fn role_of(&self, login: &str) -> Option<Role> {
        if login.eq_ignore_ascii_case(self.owner()) {
            return Some(Role::Admin);
        }
        let given = self.collaborators.iter().find(|(name, _)| name.eq_ignore_ascii_case(login)).map(|(_, role)| *role);
        given.or((!self.settings.personal && self.site.is_member(login)).then_some(Role::Read))
    }

    pub(crate) fn association(&self, login: &str) -> &'static str {
        if login.eq_ignore_ascii_case(self.owner()) {
            "OWNER"
        } else if !self.settings.personal && self.site.is_member(login) {
            "MEMBER"
        } else if self.role_of(login).is_some() {
            "COLLABORATOR"
        } else if self.contributors.iter().any(|name| name.eq_ignore_ascii_case(login)) {
            "CONTRIBUTOR"
        } else {
            "NONE"
        }
    }

    pub(crate) fn owner_json(&self) -> Value {
        self.site.account(self.owner(), if self.settings.personal { "User" } else { "Organization" })
    }

    pub(crate) fn json(&self) -> Value {
        let Settings { visibility, description, default_branch, archived, fork, has_issues, has_discussions, .. } =
            &self.settings;
        let open = self.issues.values().filter(|issue| issue.is_open()).count();
        let clone_url = self.web(".git");
        let mut repo = json!({
            "id": self.id, "node_id": format!("R_{}", self.id), "name": self.short_name(), "full_name": self.name,
            "owner": self.owner_json(), "private": !self.is_public(), "visibility": visibility.word(),
            "description": description, "default_branch": default_branch, "fork": fork, "archived": archived,
            "disabled": false, "has_issues": has_issues, "has_discussions": has_discussions, "has_projects": true,
            "has_wiki": true, "has_pages": false, "has_downloads": true, "open_issues": open, "open_issues_count": open,
            "homepage": null, "language": null, "license": null, "mirror_url": null, "topics": [],
            "created_at": self.created, "updated_at": self.created, "pushed_at": self.created,
            "url": self.api(""), "html_url": self.web(""), "svn_url": self.web(""),
            "clone_url": clone_url, "git_url": clone_url, "ssh_url": clone_url,
        });
        let counts = "size forks forks_count watchers watchers_count stargazers_count network_count subscribers_count";
        for count in counts.split(' ') {
            repo[count] = json!(0);
        }
        for link in LINKS.split(' ') {
            repo[format!("{link}_url")] = json!(self.api(format_args!("/{link}")));
        }
        repo
    }
}
