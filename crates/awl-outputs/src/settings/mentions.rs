//! Who published text may notify.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use awl_github::route;
use awl_policy::{Level, Permissions, Scope};
use awl_syntax::config::Json;
use awl_syntax::{Config, Setting};
use regex::Regex;

use crate::common::Names;
use crate::failure::Failure;
use crate::{Run, Session};

/// The most names that a run asks GitHub about.
const MOST_LOOKUPS: usize = 50;

#[derive(Clone, Debug, Config)]
pub(crate) enum Mentions {
    Anyone(bool),
    Some(MentionRules),
}

impl Default for Mentions {
    fn default() -> Self {
        Self::Some(MentionRules::default())
    }
}

#[derive(Clone, Debug, Config)]
pub(crate) struct MentionRules {
    /// The repository's collaborators.
    #[config(default = true, alias = "allow-team-members")]
    allowed_collaborators: bool,
    /// The authors and assignees of the item and the comment that started the run, and of an item that is commented on.
    #[config(default = true)]
    pub(crate) allow_context: bool,
    /// These users and bots.
    allowed: Names,
    /// The members of these teams, as `org/team` or `team`. Reading them takes the section's `github-app` or `github-token`.
    allowed_teams: Names,
    /// The most people that one text may notify.
    #[config(default = Setting::new(50))]
    pub(crate) max: Setting<usize>,
}

static MENTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)\B@([A-Za-z0-9][\w-]{0,38})").expect("the pattern is fixed"));

impl MentionRules {
    /// Those who are allowed without asking GitHub, in lower case.
    pub(crate) fn known(&self, run: &Run) -> BTreeSet<String> {
        let event = &run.context.event;
        let parts = ["issue", "pull_request", "discussion", "comment", "review", "release"].map(|key| &event[key]);
        let people = parts.into_iter().flat_map(|part| {
            [&part["user"], &part["author"]].into_iter().chain(part["assignees"].as_array().into_iter().flatten())
        });
        let actor = (run.context.event_name == "workflow_dispatch").then(|| run.context.actor.to_lowercase());
        let context = people.filter_map(person).chain(actor).filter(|_| self.allow_context);
        context.chain(self.allowed.iter().map(|name| name.trim_start_matches('@').to_lowercase())).collect()
    }

    /// All who are allowed among those that `texts` mention. One who cannot be looked up is not, with a warning.
    pub(crate) async fn resolve(&self, session: &Session<'_>, texts: &[&str]) -> BTreeSet<String> {
        let (run, github, warn) = (session.run, session.reader(), |words: String| session.recorder.warn(words));
        let mut allowed = self.known(run);
        let texts = texts.iter().filter(|text| text.contains('@'));
        let mentioned = texts.flat_map(|text| MENTION.captures_iter(text)).map(|found| found[1].to_lowercase());
        let unknown: BTreeSet<String> = mentioned.filter(|name| !allowed.contains(name)).collect();
        let repository = &run.context.repository;
        for team in self.allowed_teams.iter().filter(|_| !unknown.is_empty()) {
            match members(session, team.trim_start_matches('@')).await {
                Ok(members) => allowed.extend(members.iter().filter_map(person)),
                Err(error) => warn(format!("the members of `{team}` are not notified: {error}")),
            }
        }
        let unknown: Vec<_> =
            unknown.iter().filter(|name| self.allowed_collaborators && !allowed.contains(*name)).collect();
        for name in unknown.into_iter().take(MOST_LOOKUPS) {
            let request = github.get(route!("/repos/{repo}/collaborators/{user}/permission", repository, name));
            match request.optional::<Json>().await {
                Ok(Some(access)) => {
                    let is_collaborator = match access["role_name"].as_str().or(access["permission"].as_str()) {
                        None | Some("none" | "") => false,
                        // Everyone may read a public repository.
                        Some("read") => run.context.is_public() == Some(false),
                        Some(_) => true,
                    };
                    allowed.extend((is_collaborator && access["user"]["type"] != "Bot").then(|| name.clone()));
                }
                Ok(None) => {}
                Err(error) => warn(format!("`@{name}` is not notified: {error}")),
            }
        }
        allowed
    }
}

/// The job's own token cannot read a team, so this asks as the section's App if there is one.
async fn members(session: &Session<'_>, team: &str) -> Result<Vec<Json>, Failure> {
    let home = &session.run.context.repository;
    let (org, slug) = team.split_once('/').unwrap_or((&home.owner, team));
    let account = session.account(None, home, &Permissions::from_iter([(Scope::Members, Level::Read)])).await?;
    Ok(account.github.get(route!("/orgs/{org}/teams/{slug}/members", org, slug)).all().await?)
}

fn person(user: &Json) -> Option<String> {
    user["login"].as_str().filter(|_| user["type"] != "Bot").map(str::to_lowercase)
}
