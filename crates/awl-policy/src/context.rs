//! What Actions tells a job about its run.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::start::Relay;
use crate::{Repository, Scope, wire};

/// A job's environment. Stages read this, not the process's, so that one process can hold many runs.
#[derive(Clone, Default)]
pub struct Env(pub BTreeMap<String, String>);

impl Env {
    pub fn of_this_process() -> Self {
        std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect()
    }

    /// The value, unless it is unset or empty: Actions makes a missing secret or variable empty.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.get_exact(name).filter(|value| !value.is_empty())
    }

    pub fn get_exact(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn set(&mut self, name: impl Into<String>, value: impl Into<String>) {
        self.0.insert(name.into(), value.into());
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }
}

impl<N: Into<String>, V: Into<String>> FromIterator<(N, V)> for Env {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(variables: I) -> Self {
        Self(variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

#[derive(Clone, Debug, Default)]
pub struct RunContext {
    pub repository: Repository,
    pub run_id: u64,
    pub attempt: u32,
    /// Which call of a reusable workflow this is, or empty.
    pub call: String,
    /// In such a call, the file of the workflow that the run is of.
    pub caller: String,
    pub actor: String,
    pub event_name: String,
    /// The webhook payload. All text in it is untrusted.
    pub event: Json,
    pub sha: String,
    pub git_ref: String,
    /// The commit that the lock file came from.
    pub workflow_sha: String,
    pub server_url: String,
}

#[derive(Debug, thiserror::Error)]
#[error("{0} is missing or malformed; the runner sets it for every job")]
pub struct ContextError(pub &'static str);

/// The item that a run is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subject {
    pub kind: SubjectKind,
    pub number: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SubjectKind {
    Issue,
    PullRequest,
    Discussion,
}

impl SubjectKind {
    /// The permission that governs such items.
    pub fn scope(self) -> Scope {
        match self {
            Self::Issue => Scope::Issues,
            Self::PullRequest => Scope::PullRequests,
            Self::Discussion => Scope::Discussions,
        }
    }
}

impl RunContext {
    pub fn new(env: &Env, event: Json) -> Result<Self, ContextError> {
        fn parse<T: std::str::FromStr>(env: &Env, name: &'static str) -> Result<T, ContextError> {
            env.get(name).and_then(|value| value.parse().ok()).ok_or(ContextError(name))
        }
        let text = |name| env.get(name).unwrap_or_default().to_owned();
        Ok(Self {
            repository: parse(env, "GITHUB_REPOSITORY")?,
            run_id: parse(env, "GITHUB_RUN_ID")?,
            attempt: parse(env, "GITHUB_RUN_ATTEMPT").unwrap_or(1),
            call: text(wire::CALL),
            caller: env
                .get(wire::CALL)
                .and(env.get("GITHUB_WORKFLOW_REF"))
                .and_then(|file| file.split('@').next())
                .unwrap_or_default()
                .into(),
            actor: parse(env, "GITHUB_ACTOR")?,
            event_name: parse(env, "GITHUB_EVENT_NAME")?,
            event,
            sha: text("GITHUB_SHA"),
            git_ref: text("GITHUB_REF"),
            workflow_sha: parse(env, "GITHUB_WORKFLOW_SHA").unwrap_or_else(|_| text("GITHUB_SHA")),
            server_url: parse(env, "GITHUB_SERVER_URL")?,
        })
    }

    pub fn subject(&self) -> Option<Subject> {
        let about = |key: &str, kind| Some(Subject { kind, number: self.event[key]["number"].as_u64()? });
        let is_pull = self.event["issue"]["pull_request"].is_object();
        about("pull_request", SubjectKind::PullRequest)
            .or_else(|| about("issue", if is_pull { SubjectKind::PullRequest } else { SubjectKind::Issue }))
            .or_else(|| about("discussion", SubjectKind::Discussion))
            .or_else(|| self.relay()?.subject())
    }

    /// What the run that dispatched this one says it was about, if that was in this repository.
    pub fn relay(&self) -> Option<Relay> {
        let inputs = match self.event_name.as_str() {
            "workflow_dispatch" => &self.event["inputs"],
            "repository_dispatch" => &self.event["client_payload"],
            _ => return None,
        };
        let is_here =
            |relay: &Relay| relay.repo.is_empty() || relay.repo.eq_ignore_ascii_case(&self.repository.to_string());
        Relay::parse(&inputs[Relay::INPUT]).filter(is_here)
    }

    /// The commit whose prompt is read: the lock file's own, unless that holds a fork's changes.
    pub fn prompt_sha(&self) -> &str {
        let pull = &self.event["pull_request"];
        let is_fork = pull["head"]["repo"]["full_name"] != pull["base"]["repo"]["full_name"];
        if is_fork { self.trusted_sha() } else { &self.workflow_sha }
    }

    /// The commit whose agent instructions and settings are used. For a pull request it is the base.
    pub fn trusted_sha(&self) -> &str {
        let base = self.event["pull_request"]["base"]["sha"].as_str();
        base.filter(|_| self.event_name != "pull_request_target").unwrap_or(&self.workflow_sha)
    }

    /// Whether the repository is public, if the event says. A schedule's may not.
    pub fn is_public(&self) -> Option<bool> {
        self.event["repository"]["private"].as_bool().map(|private| !private)
    }

    pub fn run_url(&self) -> String {
        format!("{}/{}/actions/runs/{}", self.server_url, self.repository, self.run_id)
    }
}
