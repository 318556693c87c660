//! Rules for the labels that an agent chooses.

use awl_github::route;
use awl_policy::{Repository, SubjectKind};
use awl_syntax::Config;

use crate::common::{admit, distinct, same_name};
use crate::failure::{Failure, Refusal, listed, refuse};
use crate::live::{Label, Live};

const LONGEST_LABEL: usize = 50;
const MOST_LABELS: usize = 100;
/// How many of a repository's labels a refusal lists.
const MOST_SHOWN: usize = 60;

/// The kinds of item that an output may label.
#[derive(Clone, Debug, Config)]
pub(crate) struct IssuesAndPulls {
    /// `false` leaves issues out, and their permission too.
    #[config(default = true)]
    issues: bool,
    /// `false` leaves pull requests out, and their permission too.
    #[config(default = true)]
    pull_requests: bool,
}

impl IssuesAndPulls {
    pub(crate) fn kinds(&self) -> Vec<SubjectKind> {
        [self.issues.then_some(SubjectKind::Issue), self.pull_requests.then_some(SubjectKind::PullRequest)]
            .into_iter()
            .flatten()
            .collect()
    }
}

pub(crate) fn admit_length(label: String) -> Result<String, Refusal> {
    if label.chars().count() > LONGEST_LABEL {
        refuse!("a label may have {LONGEST_LABEL} characters");
    }
    Ok(label)
}

/// All the labels that an item is to have.
pub(crate) fn admit_all(allowed: &[String], labels: &[String]) -> Result<Vec<String>, Refusal> {
    if labels.len() > MOST_LABELS {
        refuse!("an item may have {MOST_LABELS} labels");
    }
    labels.iter().map(|label| admit_length(admit(allowed, "label", label)?)).collect::<Result<_, _>>().map(distinct)
}

/// GitHub makes any label that it is given, so a slip of the agent's would stay in the repository for good.
pub(crate) async fn require_existing(live: &Live<'_>, repo: &Repository, labels: &[&str]) -> Result<(), Failure> {
    if labels.is_empty() {
        return Ok(());
    }
    let known: Vec<Label> = live.github.get(route!("/repos/{repo}/labels", repo)).all().await?;
    if let Some(label) = labels.iter().find(|label| !known.iter().any(|known| same_name(&known.name, label))) {
        let names = || known.iter().map(|known| known.name.as_str());
        match awl_syntax::closest(label, names()) {
            Some(near) => refuse!("{repo} has no label `{label}`; did you mean `{near}`?"),
            None => refuse!("{repo} has no label `{label}`; it has {}", listed(names().take(MOST_SHOWN))),
        }
    }
    Ok(())
}
