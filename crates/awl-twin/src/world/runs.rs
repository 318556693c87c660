//! Runs of GitHub Actions.

use awl_syntax::{Config, Map};
use bytes::Bytes;
use jiff::Timestamp;

#[derive(Clone, Debug, PartialEq, Config)]
pub struct Run {
    /// Its id; a free one unless set.
    pub id: Option<u64>,
    /// The file in `.github/workflows`.
    #[config(shorthand, default = "ci.yml".into())]
    pub workflow: String,
    /// The workflow's title; the one in its file unless set.
    pub name: Option<String>,
    #[config(default = "push".into())]
    pub event: String,
    /// How it ended; `queued` or `in_progress` for one that has not.
    #[config(default = "success".into())]
    pub conclusion: String,
    /// The default branch unless set.
    pub branch: Option<String>,
    /// The pull request whose head it ran on.
    pub pull_request: Option<u64>,
    /// Who started it; the owner unless set.
    pub actor: Option<String>,
    #[config(default = 1)]
    pub attempt: u64,
    /// How many days ago it started; an hour ago unless set.
    pub days_old: u32,
    /// When it started, to the second. It overrides `days_old`.
    #[config(skip)]
    pub started: Option<Timestamp>,
    pub jobs: Vec<Job>,
    /// Its artifacts, by name.
    pub artifacts: Map<Artifact>,
}

#[derive(Clone, Debug, PartialEq, Config)]
pub struct Job {
    #[config(shorthand, default = "build".into())]
    pub name: String,
    /// How it ended; as the run did unless set.
    pub conclusion: Option<String>,
    /// The attempt that it belongs to; the last unless set.
    pub attempt: Option<u64>,
    /// How long it ran. Each job starts when the one before it ends.
    #[config(default = 30)]
    pub seconds: u32,
    #[config(default = "ubuntu-24.04".into())]
    pub runs_on: String,
    /// The conclusion of each step, by name.
    pub steps: Map<String>,
    pub log: String,
}

#[derive(Clone, Debug, PartialEq, Config)]
pub struct Artifact {
    /// The content of each file, by path.
    pub files: Map<String>,
    pub expired: bool,
    /// The archive itself, served in place of one made from `files`.
    #[config(skip)]
    pub zip: Option<Bytes>,
}
