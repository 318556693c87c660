//! Shows that the run has started, and later that it has ended. Of all this, only a lock that fails stops a run.

use awl_github::{Client, route};
use awl_policy::start::Emoji;
use awl_policy::{Subject, SubjectKind};
use awl_syntax::{Word, expr};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::Delegate;
use super::status::{self, Progress};
use super::trigger::Trigger;
use crate::{Conclusion, Error, Job, Outcome};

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
    if start.gates.reports_status_on(subject.kind) && *job.policy.outputs.settings.activation_comments {
        match async { status::report(job, &delegate.client().await?, subject, Progress::Started).await }.await {
            Ok(comment) => {
                greeting.commented = true;
                job.set_output("comment_id", expr::to_text(&comment["id"]));
                job.set_output("comment_url", expr::to_text(&comment["html_url"]));
                job.set_output("comment_repo", &job.context.repository);
            }
            Err(error) => warn("post the status comment", error),
        }
    }
    // Last, since an app cannot comment on a locked issue.
    if subject.kind == SubjectKind::Issue && start.lock_for_agent.contains(&trigger.name) {
        match lock(job, subject.number).await {
            Ok(locked) => greeting.locked = locked,
            Err(error) => {
                greeting.end_comment(job, delegate, &Conclusion::new(Outcome::Failed, "")).await;
                return Err(format!("cannot lock the issue: {error}").into());
            }
        }
    }
    job.set_output("issue_locked", greeting.locked);
    if greeting.locked || greeting.commented {
        job.recorder.save(FILE, &greeting)?;
    }
    Ok(())
}

impl Greeting {
    fn recorded(job: &Job) -> Self {
        let bytes = std::fs::read(job.recorder.folder().join(FILE)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    async fn end_comment(&self, job: &Job, delegate: &mut Delegate<'_>, conclusion: &Conclusion) {
        let has_comment = |subject: &Subject| self.commented && job.policy.start.gates.reports_status_on(subject.kind);
        let Some(subject) = job.context.subject().filter(has_comment) else { return };
        let ended =
            async { status::report(job, &delegate.client().await?, subject, Progress::Ended(conclusion)).await };
        if let Err(error) = ended.await {
            job.recorder.warn(format!("cannot update the status comment: {error}"));
        }
    }
}

/// Unlocks the issue if activation locked it. The last stage calls this before it writes.
pub async fn unlock(job: &Job) {
    let greeting = Greeting::recorded(job);
    let is_locked = greeting.locked && !job.policy.start.lock_for_agent.is_empty();
    let Some(Subject { number, .. }) = job.context.subject().filter(|_| is_locked) else { return };
    let request = job.github().delete(route!("/repos/{repo}/issues/{number}/lock", job.context.repository, number));
    match request.idempotent().send().await {
        Ok(_) => _ = job.recorder.save(FILE, &Greeting { locked: false, ..greeting }),
        Err(error) => job.recorder.warn(format!("cannot unlock issue #{number}: {error}")),
    }
}

/// Finishes all that activation began. The last stage calls it however the run ended.
pub async fn conclude(job: &Job, conclusion: &Conclusion) {
    unlock(job).await;
    let mut delegate = Delegate::new(job);
    Greeting::recorded(job).end_comment(job, &mut delegate, conclusion).await;
    delegate.revoke().await;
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
