//! Rebuilds a routed command's event from the API. The dispatch's input only says where to look.

use std::borrow::Cow;

use awl_github::{Client, route};
use awl_policy::start::{ROUTER_FILE, Relay};
use awl_policy::{Repository, Subject, SubjectKind};
use futures_util::TryStreamExt;
use serde_json::{Value as Json, json};

use super::trigger::{Trigger, member};
use super::{Stop, skip};
use crate::Job;

const GATE: &str = "slash_command";

pub(super) async fn read_again(job: &Job, claim: &Relay, trigger: &mut Trigger<'_>) -> Result<(), Stop> {
    let (github, repo) = (&job.github(), &job.context.repository);
    let Some(subject) = claim.subject() else { return skip(GATE, "the routed command names no item") };
    let mut event = json!({"repository": job.context.event["repository"], "inputs": job.context.event["inputs"]});
    let item = found(read_item(github, repo, subject).await?, "item")?;
    let own_event = if subject.kind == SubjectKind::Issue { "issues" } else { member(subject.kind) };
    let (name, author) = if !claim.trigger_label.is_empty() {
        (event["action"], event["label"]) = ("labeled".into(), json!({"name": claim.trigger_label}));
        (own_event, found(labeller(github, repo, subject, claim).await?, "label")?)
    } else if claim.event_type.ends_with("comment") {
        let (name, comment) = found(read_comment(github, repo, subject, claim).await?, "comment")?;
        (event["action"], event["comment"]) = ("created".into(), comment);
        (name, event["comment"]["user"].clone())
    } else {
        event["action"] = "edited".into();
        (own_event, item["user"].clone())
    };
    if name == "issue_comment" && subject.kind == SubjectKind::PullRequest {
        event["issue"] = item.clone();
        event["issue"]["pull_request"] = json!({});
    }
    event[member(subject.kind)] = item;
    let login = found(author["login"].as_str(), "author")?.to_owned();
    // Authors' own steps read the claim, so it must be true.
    if !claim.actor.eq_ignore_ascii_case(&login) {
        return skip(GATE, format!("the routed command is from {login}, but its dispatch names someone else"));
    }
    event["sender"] = author;
    (trigger.name, trigger.event, trigger.actor, trigger.is_routed) = (name.to_owned(), Cow::Owned(event), login, true);
    Ok(())
}

fn found<T>(value: Option<T>, what: &str) -> Result<T, Stop> {
    value.map_or_else(|| skip(GATE, format!("the routed command's {what} cannot be found")), Ok)
}

async fn read_item(
    github: &Client,
    repo: &Repository,
    Subject { kind, number }: Subject,
) -> Result<Option<Json>, Stop> {
    Ok(match kind {
        SubjectKind::Issue => {
            let issue: Option<Json> =
                github.get(route!("/repos/{repo}/issues/{number}", repo, number)).optional().await?;
            issue.filter(|issue| !issue["pull_request"].is_object())
        }
        SubjectKind::PullRequest => github.get(route!("/repos/{repo}/pulls/{number}", repo, number)).optional().await?,
        SubjectKind::Discussion => {
            let variables = json!({"owner": repo.owner, "name": repo.name, "number": number});
            from_graphql(
                github.query(include_str!("graphql/discussion.graphql"), variables).await,
                "/repository/discussion",
            )?
        }
    })
}

/// The comment and its event's name, if it is on `subject`.
async fn read_comment(
    github: &Client,
    repo: &Repository,
    subject: Subject,
    claim: &Relay,
) -> Result<Option<(&'static str, Json)>, Stop> {
    let id = &claim.comment_id;
    if subject.kind == SubjectKind::Discussion {
        let reply = github
            .query(include_str!("graphql/discussion_comment.graphql"), json!({"id": claim.comment_node_id}))
            .await;
        let is_here = |comment: &Json| {
            let on = &comment["discussion"];
            on["number"] == subject.number && on["repository"]["nameWithOwner"] == repo.to_string()
        };
        return Ok(from_graphql(reply, "/node")?.filter(is_here).map(|comment| ("discussion_comment", comment)));
    }
    let (name, path, parent) = match claim.event_type.as_str() {
        "pull_request_review_comment" => {
            ("pull_request_review_comment", route!("/repos/{repo}/pulls/comments/{id}", repo, id), "pull_request_url")
        }
        _ => ("issue_comment", route!("/repos/{repo}/issues/comments/{id}", repo, id), "issue_url"),
    };
    let is_here =
        |comment: &Json| comment[parent].as_str().is_some_and(|url| url.ends_with(&format!("/{}", subject.number)));
    Ok(github.get(path).optional().await?.filter(is_here).map(|comment| (name, comment)))
}

/// The node at `pointer`, with its author as a webhook gives one.
fn from_graphql(reply: Result<Json, awl_github::Error>, pointer: &str) -> Result<Option<Json>, Stop> {
    let mut node = match reply {
        Err(error) if error.is_not_found() => return Ok(None),
        reply => reply?.pointer(pointer).filter(|node| node.is_object()).cloned(),
    };
    if let Some(user) = node.as_mut().map(|node| &mut node["user"]).filter(|user| user["type"] == "Bot") {
        user["login"] = format!("{}[bot]", user["login"].as_str().unwrap_or_default().trim_end_matches("[bot]")).into();
    }
    Ok(node)
}

/// Who last added the label.
async fn labeller(github: &Client, repo: &Repository, subject: Subject, claim: &Relay) -> Result<Option<Json>, Stop> {
    if subject.kind == SubjectKind::Discussion {
        // A discussion has no history of labels, but the router's run has the actor.
        let run: Option<Json> =
            github.get(route!("/repos/{repo}/actions/runs/{id}", repo, claim.run_id)).optional().await?;
        let is_router =
            |run: &Json| run["event"] == "discussion" && run["path"] == format!(".github/workflows/{ROUTER_FILE}");
        return Ok(run.filter(is_router).map(|run| run["actor"].clone()));
    }
    let events = github.get(route!("/repos/{repo}/issues/{number}/events", repo, subject.number)).items::<Json>();
    let last = events.try_fold(None, |last, event| {
        let added = event["event"] == "labeled" && event["label"]["name"] == claim.trigger_label;
        std::future::ready(Ok(if added { Some(event["actor"].clone()) } else { last }))
    });
    Ok(last.await?)
}
