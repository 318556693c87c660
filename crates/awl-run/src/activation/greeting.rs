//! Shows that the run has started, and later that it has ended. Of all this, only a lock that fails stops a run.

use awl_github::{Client, route};
use awl_policy::start::Emoji;
use awl_policy::{Subject, SubjectKind};
use awl_syntax::{Word, expr};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::Delegate;
use super::status::{self, Progress};
use super::trigger::{Trigger, member};
use crate::{Conclusion, Error, Job};

const FILE: &str = "greeting.json";

/// What the last stage has to finish. It acts only on the run's own item, whatever this says.
#[derive(Default, Serialize, Deserialize)]
struct Greeting {
    locked: bool,
    commented: bool,
}

pub(super) async fn greet(job: &Job, trigger: &Trigger<'_>, delegate: &mut Delegate<'_>) -> Result<(), Error> {
    let Some(subject) = trigger.subject.filter(|_| trigger.is_routed || job.context.relay().is_none()) else {
        return Ok(());
    };
    let (start, mut greeting) = (&job.policy.start, Greeting::default());
    let warn = |what: &str, error: Error| job.recorder.warn(format!("cannot {what}: {error}"));
    if let Some(emoji) = start.gates.reaction_on(subject.kind) {
        let reacted = async { react(job, &delegate.client().await?, trigger, subject, emoji).await };
        reacted.await.unwrap_or_else(|error| warn("add a reaction", error));
    }
    if let Some(label) = trigger
        .label
        .as_ref()
        .filter(|_| start.gates.label_command.as_ref().is_some_and(|command| command.remove_label))
    {
        let removed = async { remove_label(job, &delegate.client().await?, trigger, subject, label).await };
        removed.await.unwrap_or_else(|error| warn("remove the command's label", error));
    }
    // Locking comes before the comment, so that a failure leaves nothing that says the run is at work.
    if subject.kind == SubjectKind::Issue && start.lock_for_agent.contains(&trigger.name) {
        greeting.locked = lock(job, subject.number).await.map_err(|error| format!("cannot lock the issue: {error}"))?;
    }
    job.set_output("issue_locked", greeting.locked);
    if start.gates.reports_status_on(subject.kind) {
        let item = &trigger.event[member(subject.kind)];
        match async { status::post(job, &delegate.client().await?, subject, item).await }.await {
            Ok(comment) => {
                greeting.commented = true;
                job.set_output("comment_id", expr::to_text(&comment["id"]));
                job.set_output("comment_url", expr::to_text(&comment["html_url"]));
                job.set_output("comment_repo", &job.context.repository);
            }
            Err(error) => warn("post the status comment", error),
        }
    }
    if greeting.locked || greeting.commented {
        job.recorder.save(FILE, &greeting)?;
    }
    Ok(())
}

/// Unlocks the issue and completes the status comment. The last stage calls it however the run ended.
pub async fn conclude(job: &Job, conclusion: &Conclusion) {
    let greeting =
        std::fs::read(job.recorder.folder().join(FILE)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let (Some(Greeting { locked, commented }), Some(subject)) = (greeting, job.context.subject()) else { return };
    let start = &job.policy.start;
    if locked && !start.lock_for_agent.is_empty() {
        let unlock =
            job.github().delete(route!("/repos/{repo}/issues/{number}/lock", job.context.repository, subject.number));
        if let Err(error) = unlock.idempotent().send().await {
            job.recorder.warn(format!("cannot unlock issue #{}: {error}", subject.number));
        }
    }
    if commented && start.gates.reports_status_on(subject.kind) {
        let mut delegate = Delegate::new(job);
        let updated =
            async { status::update(job, &delegate.client().await?, subject, Progress::Ended(conclusion)).await };
        if let Err(error) = updated.await {
            job.recorder.warn(format!("cannot update the status comment: {error}"));
        }
        delegate.revoke().await;
    }
}

async fn react(job: &Job, github: &Client, trigger: &Trigger<'_>, subject: Subject, emoji: Emoji) -> Result<(), Error> {
    let (repo, comment) = (&job.context.repository, &trigger.event["comment"]);
    let path = match trigger.name.as_str() {
        "discussion" | "discussion_comment" => {
            let content = match emoji {
                Emoji::ThumbsUp => "THUMBS_UP".to_owned(),
                Emoji::ThumbsDown => "THUMBS_DOWN".to_owned(),
                named => named.word().to_uppercase(),
            };
            let node = comment.get("node_id").unwrap_or(&trigger.event["discussion"]["node_id"]);
            github
                .mutate::<Json>(
                    include_str!("graphql/add_reaction.graphql"),
                    json!({"subject": node, "content": content}),
                )
                .await?;
            return Ok(());
        }
        "issue_comment" => route!("/repos/{repo}/issues/comments/{id}/reactions", repo, comment["id"]),
        "pull_request_review_comment" => route!("/repos/{repo}/pulls/comments/{id}/reactions", repo, comment["id"]),
        _ => route!("/repos/{repo}/issues/{number}/reactions", repo, subject.number),
    };
    github.post(path).body(&json!({"content": emoji.word()})).idempotent().send().await?;
    Ok(())
}

async fn remove_label(
    job: &Job,
    github: &Client,
    trigger: &Trigger<'_>,
    subject: Subject,
    label: &str,
) -> Result<(), Error> {
    let repo = &job.context.repository;
    if subject.kind == SubjectKind::Discussion {
        let variables = json!({"owner": repo.owner, "name": repo.name, "label": label});
        let found: Json = github.query(include_str!("graphql/label.graphql"), variables).await?;
        let variables =
            json!({"item": trigger.event["discussion"]["node_id"], "label": found["repository"]["label"]["id"]});
        github.mutate::<Json>(include_str!("graphql/remove_label.graphql"), variables).await?;
        return Ok(());
    }
    match github
        .delete(route!("/repos/{repo}/issues/{number}/labels/{label}", repo, subject.number, label))
        .idempotent()
        .send()
        .await
    {
        Err(error) if !error.is_not_found() => Err(error.into()),
        _ => Ok(()),
    }
}

/// Whether we locked it. One that was locked already stays so.
async fn lock(job: &Job, number: u64) -> Result<bool, Error> {
    let (github, repo) = (job.github(), &job.context.repository);
    let issue: Json = github.get(route!("/repos/{repo}/issues/{number}", repo, number)).json().await?;
    if issue["locked"] == true {
        return Ok(false);
    }
    github.put(route!("/repos/{repo}/issues/{number}/lock", repo, number)).body(&json!({})).idempotent().send().await?;
    Ok(true)
}
