//! The one place where content from GitHub is judged before an agent sees it.
//!
//! Two questions are asked of everything: may this run read its repository, and is its author trusted enough? What
//! carries no author of its own, such as a diff or a file, is judged by where it comes from.

mod event;
mod graphql;
mod origin;
mod rank;
mod rest;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex};

use awl_github::{Client, Route, route};
use awl_policy::tools::{Integrity, Trust};
use awl_record::Recorder;
use awl_record::events::tools::ToolsEvent;
use serde_json::Value;
use tokio::sync::{OnceCell, Semaphore};

pub(crate) use self::rest::{Content, Filtered};
use crate::lock;

/// GitHub asks for few requests at a time.
const CONCURRENT_LOOKUPS: usize = 8;

type Fact = Option<Arc<Value>>;

pub struct Filter {
    github: Client,
    rules: Integrity,
    minimum: Trust,
    home: Repo,
    recorder: Option<Recorder>,
    facts: Mutex<HashMap<String, Arc<OnceCell<Fact>>>>,
    lookups: Semaphore,
    /// Ids of commits, trees and blobs that were part of something that passed.
    vouched: Mutex<HashSet<String>>,
    queries: graphql::Learned,
}

/// A repository that this run may read.
#[derive(Clone, Debug)]
struct Repo {
    name: String,
    is_private: bool,
    /// Anyone can fork the run's repository and be the owner there.
    is_fork_of_home: bool,
}

impl Repo {
    /// The trust that its content has whoever wrote it: only people who were let in can write in a private one.
    fn floor(&self) -> Trust {
        if self.is_private { Trust::Approved } else { Trust::None }
    }
}

/// Something that was kept from the agent. It holds nothing that an outsider could have worded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{item} was withheld: {reason}")]
pub struct Withheld {
    pub item: String,
    pub author: Option<String>,
    pub reason: String,
}

impl Withheld {
    fn new(item: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { item: item.into(), author: None, reason: reason.into() }
    }

    /// What the agent is told of items that are missing from a reply.
    pub(crate) fn summary(withheld: &[Self]) -> Option<String> {
        let mut counts = BTreeMap::<&str, usize>::new();
        withheld.iter().for_each(|item| *counts.entry(&item.reason).or_default() += 1);
        let reasons: Vec<_> = counts.iter().map(|(reason, count)| format!("{count} because {reason}")).collect();
        let count = match withheld.len() {
            0 => return None,
            1 => "1 item was".to_owned(),
            count => format!("{count} items were"),
        };
        Some(format!("{count} withheld, so this is not all there is: {}.", reasons.join("; ")))
    }
}

type Verdict = Result<(), Withheld>;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error(transparent)]
    Withheld(#[from] Withheld),
    #[error(transparent)]
    Github(#[from] awl_github::Error),
    #[error("GitHub is read-only here; propose changes with the output tools")]
    Write,
    #[error("{0}")]
    Invalid(String),
}

impl Filter {
    /// A filter for a run in `home`. Where the event does not say whether that is public, GitHub is asked.
    pub async fn new(github: Client, rules: Integrity, home: &str, is_public: Option<bool>) -> Self {
        let is_public = match is_public {
            Some(known) => known,
            None => is_public_repository(&github, home).await,
        };
        Self {
            minimum: Trust::in_force(rules.named_minimum(), is_public),
            home: Repo { name: home.into(), is_private: !is_public, is_fork_of_home: false },
            github,
            rules,
            recorder: None,
            facts: Mutex::default(),
            lookups: Semaphore::new(CONCURRENT_LOOKUPS),
            vouched: Mutex::default(),
            queries: graphql::Learned::default(),
        }
    }

    /// Lists what it withholds in the run's record.
    #[must_use]
    pub fn recording(self, recorder: Recorder) -> Self {
        Self { recorder: Some(recorder), ..self }
    }

    pub fn minimum(&self) -> Trust {
        self.minimum
    }

    pub(crate) fn github(&self) -> &Client {
        &self.github
    }

    pub(crate) fn home(&self) -> &str {
        &self.home.name
    }

    /// Takes the run's secrets out of a reply that does not go through the toolbox.
    pub(crate) fn redact(&self, bytes: bytes::Bytes) -> bytes::Bytes {
        match &self.recorder {
            Some(recorder) => recorder.redactor().redact_bytes(&bytes).to_vec().into(),
            None => bytes,
        }
    }

    fn record<'a>(&self, tool: &str, withheld: impl IntoIterator<Item = &'a Withheld>) {
        let Some(recorder) = &self.recorder else { return };
        for Withheld { item, author, reason } in withheld.into_iter().cloned() {
            recorder.emit(ToolsEvent::Withheld { tool: tool.into(), item, author, reason });
        }
    }

    fn limits_repositories(&self) -> bool {
        !self.home.is_private || self.rules.limits_repositories()
    }

    fn limits_authors(&self) -> bool {
        self.minimum > Trust::None || self.rules.blocked_users.iter().next().is_some()
    }

    /// Asks GitHub once per run. What cannot be found out is `None`, which never lets anything pass.
    async fn fact(&self, route: Route) -> Fact {
        let cell = lock(&self.facts).entry(route.to_string()).or_default().clone();
        let ask = || async {
            let _turn = self.lookups.acquire().await;
            match self.github.get(route).json().await {
                Ok(fact) => Ok(Some(Arc::new(fact))),
                Err(error) if error.status().is_some_and(|status| status.is_client_error()) => Ok(None),
                Err(passing) => Err(passing),
            }
        };
        cell.get_or_try_init(ask).await.ok()?.clone()
    }

    /// The repository, if this run may read it.
    async fn admit(&self, name: &str) -> Result<Repo, Withheld> {
        let repo = if name.eq_ignore_ascii_case(&self.home.name) {
            self.home.clone()
        } else if self.limits_repositories() || self.minimum > Trust::None {
            // A public run must not learn which private repositories exist, so both get one answer.
            let facts = self.fact(route!("/repos/{repo}", name)).await;
            let Some(facts) = facts.filter(|facts| self.home.is_private || facts["private"] == false) else {
                let reason = match self.home.is_private {
                    true => "it does not exist, or this run's token cannot read it",
                    false => "it is private or does not exist, and a run in a public repository reads no private one",
                };
                return Err(Withheld::new("a repository", reason));
            };
            let is_home = |key: &str| text(&facts[key]["full_name"]).eq_ignore_ascii_case(&self.home.name);
            let is_fork_of_home = is_home("parent") || is_home("source");
            Repo { name: name.into(), is_private: facts["private"] != false, is_fork_of_home }
        } else {
            Repo { name: name.into(), is_private: false, is_fork_of_home: false }
        };
        if !self.rules.allows_repository(name, repo.is_private, &self.home.name) {
            return Err(Withheld::new(format!("the repository {name}"), "its repository is not in `allowed-repos`"));
        }
        Ok(repo)
    }

    /// The verdict on content whose author cannot be established.
    fn judge_unknown(&self, item: &str, repo: Option<&Repo>) -> Verdict {
        if repo.map_or(Trust::None, Repo::floor) < self.minimum {
            let reason = format!("its author cannot be established, and `min-integrity` is {}", self.minimum);
            return Err(Withheld::new(item, reason));
        }
        if repo.is_none() && self.limits_repositories() {
            return Err(Withheld::new(item, "its repository cannot be established"));
        }
        Ok(())
    }
}

/// Whether a repository is public. In doubt it is, since that is the stricter case.
pub async fn is_public_repository(github: &Client, name: &str) -> bool {
    match github.get(route!("/repos/{repo}", name)).json::<Value>().await {
        Ok(facts) => facts["private"] != true,
        Err(error) => !error.is_not_found(),
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
