//! Pull requests, as several outputs read them.

use awl_github::route;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::Run;
use crate::common::same_name;
use crate::failure::{Failure, Refusal, refuse};
use crate::live::{Live, User, graphql};
use crate::references::Item;
use crate::write::Writer;

const COPILOT_REVIEWER: &str = "copilot-pull-request-reviewer[bot]";

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Pull {
    pub(crate) node_id: String,
    pub(crate) user: Option<User>,
    pub(crate) state: String,
    pub(crate) draft: bool,
    pub(crate) merged: bool,
    pub(crate) mergeable: Option<bool>,
    pub(crate) auto_merge: Json,
    pub(crate) head: Side,
    pub(crate) base: Side,
    pub(crate) requested_reviewers: Option<Vec<User>>,
    pub(crate) requested_teams: Option<Vec<Json>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Side {
    #[serde(rename = "ref")]
    pub(crate) branch: String,
    pub(crate) sha: String,
    /// Null once a fork is deleted.
    pub(crate) repo: Json,
}

impl Side {
    pub(crate) fn is_in(&self, repo: &awl_policy::Repository) -> bool {
        self.repo["full_name"].as_str().is_some_and(|name| same_name(name, &repo.to_string()))
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Review {
    pub(crate) id: u64,
    pub(crate) state: String,
    pub(crate) body: Option<String>,
    pub(crate) user: Option<User>,
}

impl Review {
    pub(crate) fn is_by(&self, login: &str) -> bool {
        self.user.as_ref().is_some_and(|user| same_name(&user.login, login))
    }
}

pub(crate) fn pull_route(item: &Item) -> awl_github::Route {
    route!("/repos/{repo}/pulls/{number}", item.repo, item.number)
}

/// GitHub's answer does not name the permission that drafts and threads need.
pub(crate) fn explain_push_access(failure: Failure) -> Failure {
    let remedy = "set `jobs.safe_outputs.permissions.contents: write`, or give the output a token that has it";
    match failure {
        Failure::GitHub(error) if error.is_forbidden() => {
            Refusal(format!("GitHub allows this only with `contents: write`; {remedy}")).into()
        }
        other => other,
    }
}

pub(crate) fn reviews_route(item: &Item) -> awl_github::Route {
    route!("/repos/{repo}/pulls/{number}/reviews", item.repo, item.number)
}

impl Run {
    /// The head commit that the agent was shown, if the event was about this pull request.
    pub(crate) fn seen_head(&self, item: &Item) -> Option<&str> {
        self.context.event["pull_request"]["head"]["sha"]
            .as_str()
            .filter(|_| self.item(&item.repo, item.number).kind.is_some())
    }
}

impl Live<'_> {
    pub(crate) async fn pull(&self, item: &Item) -> Result<Pull, Failure> {
        self.github.get(pull_route(item)).json().await.map_err(|error| self.missing(item, error))
    }

    pub(crate) async fn open_pull(&self, item: &Item) -> Result<Pull, Failure> {
        let pull = self.pull(item).await?;
        if pull.state != "open" {
            refuse!("{item} is not open");
        }
        Ok(pull)
    }

    pub(crate) async fn reviews(&self, item: &Item) -> Result<Vec<Review>, Failure> {
        Ok(self.github.get(reviews_route(item)).all().await?)
    }

    /// Each has a `filename`, and a `patch` unless it is large or binary.
    pub(crate) async fn files(&self, item: &Item) -> Result<Vec<Json>, Failure> {
        Ok(self.github.get(route!("/repos/{repo}/pulls/{number}/files", item.repo, item.number)).all().await?)
    }
}

impl Writer<'_> {
    pub(crate) async fn request_reviews(
        &self,
        item: &Item,
        people: &[String],
        teams: &[String],
    ) -> Result<(), Failure> {
        let is_copilot = |login: &str| login.to_lowercase().starts_with("copilot");
        let login = |name: &String| if same_name(name, "copilot") { COPILOT_REVIEWER.to_owned() } else { name.clone() };
        // GitHub would refuse them all for the sake of the author.
        let author = self.live().pull(item).await?.user.unwrap_or_default().login;
        let (own, people): (Vec<_>, Vec<_>) = people.iter().map(login).partition(|name| same_name(name, &author));
        if !own.is_empty() {
            self.note(format!("`{author}` was not asked to review their own pull request"));
        }
        let teams: Vec<&str> = teams.iter().filter_map(|team| team.rsplit('/').next()).collect();
        let holds = || async {
            let pull = self.live().pull(item).await?;
            // One who has answered an earlier attempt's request is no longer listed as asked.
            let reviews = if self.session.is_rerun() { self.live().reviews(item).await? } else { Vec::new() };
            let asked = pull.requested_reviewers.iter().flatten().chain(reviews.iter().flat_map(|review| &review.user));
            let has = |name: &String| {
                asked
                    .clone()
                    .any(|user| same_name(&user.login, name) || (name == COPILOT_REVIEWER && is_copilot(&user.login)))
            };
            let has_team = |slug: &&str| {
                pull.requested_teams
                    .iter()
                    .flatten()
                    .any(|team| same_name(team["slug"].as_str().unwrap_or_default(), slug))
            };
            Ok(people.iter().all(has) && teams.iter().all(has_team))
        };
        let ask =
            || self.github().post(route!("/repos/{repo}/pulls/{number}/requested_reviewers", item.repo, item.number));
        self.converge(holds, || ask().body(&json!({ "reviewers": people, "team_reviewers": teams }))).await
    }

    pub(crate) async fn set_draft(&self, item: &Item, draft: bool) -> Result<(), Failure> {
        let mutation = if draft { graphql!("convert_to_draft") } else { graphql!("mark_ready_for_review") };
        let input = json!({ "input": { "pullRequestId": self.live().pull(item).await?.node_id } });
        let holds = || async { Ok(self.live().pull(item).await?.draft == draft) };
        self.converge_by(holds, mutation, input).await.map_err(explain_push_access)
    }

    pub(crate) async fn dismiss(&self, item: &Item, review: u64, message: &str) -> Result<(), Failure> {
        let holds = || async {
            Ok(self.live().reviews(item).await?.iter().any(|found| found.id == review && found.state == "DISMISSED"))
        };
        let route = || route!("/repos/{repo}/pulls/{number}/reviews/{id}/dismissals", item.repo, item.number, review);
        self.converge(holds, || self.github().put(route()).body(&json!({ "message": message }))).await
    }

    /// Submits a review whose body carries `key`. GitHub lets an author only comment on their own pull request.
    pub(crate) async fn review(
        &self,
        item: &Item,
        key: &crate::write::markers::WriteKey,
        mut review: Json,
    ) -> Result<crate::write::Comment, Failure> {
        let list = || self.own(self.github().get(reviews_route(item)));
        let post = |review: &Json| crate::write::send(self.github().post(reviews_route(item)).body(review));
        match self.create(key, list, || post(&review)).await {
            Err(failure) if failure.is_denial() && failure.to_string().contains("your own pull request") => {
                review["event"] = "COMMENT".into();
                self.note("the review is a comment, since the pull request has the same author");
                self.create_new(key, list, || post(&review)).await
            }
            submitted => submitted,
        }
    }
}
