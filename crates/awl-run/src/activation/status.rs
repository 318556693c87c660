//! The comment that says how a run is going. A run has one, however often it is tried.

use awl_github::{Client, route};
use awl_policy::{Subject, SubjectKind};
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use crate::{Conclusion, Error, Job, Outcome};

#[derive(Clone, Copy)]
pub(super) enum Progress<'a> {
    Started,
    Ended(&'a Conclusion),
}

/// Returns the comment's `id` and `html_url`.
pub(super) async fn post(job: &Job, github: &Client, subject: Subject, item: &Json) -> Result<Json, Error> {
    if job.context.attempt > 1
        && let Some(earlier) = update(job, github, subject, Progress::Started).await?
    {
        return Ok(earlier);
    }
    let body = body(job, Progress::Started);
    if subject.kind == SubjectKind::Discussion {
        let variables = json!({"discussion": item["node_id"], "body": body});
        let reply: Json = github.mutate(include_str!("graphql/add_comment.graphql"), variables).await?;
        return Ok(reply["addDiscussionComment"]["comment"].clone());
    }
    let path = route!("/repos/{repo}/issues/{number}/comments", job.context.repository, subject.number);
    Ok(github.post(path).body(&json!({"body": body})).json().await?)
}

/// Returns the comment, unless there is none.
pub(super) async fn update(
    job: &Job,
    github: &Client,
    subject: Subject,
    progress: Progress<'_>,
) -> Result<Option<Json>, Error> {
    let (repo, marker, body) = (&job.context.repository, marker(job), body(job, progress));
    // Sanitized text cannot start with a comment, and anyone who copies the marker does so later than we wrote it.
    let is_ours = |comment: &Json| comment["body"].as_str().is_some_and(|body| body.starts_with(&marker));
    if subject.kind == SubjectKind::Discussion {
        let variables = json!({"owner": repo.owner, "name": repo.name, "number": subject.number});
        let comments =
            github.query_all(include_str!("graphql/comments.graphql"), variables, "/repository/discussion/comments");
        let Some(comment) = comments.await?.into_iter().find(is_ours) else { return Ok(None) };
        github
            .mutate::<Json>(include_str!("graphql/update_comment.graphql"), json!({"id": comment["id"], "body": body}))
            .await?;
        return Ok(Some(comment));
    }
    let comments = github.get(route!("/repos/{repo}/issues/{number}/comments", repo, subject.number));
    let Some(comment) = comments.find(is_ours).await? else { return Ok(None) };
    let path = route!("/repos/{repo}/issues/comments/{id}", repo, comment["id"]);
    github.patch(path).body(&json!({"body": body})).idempotent().send().await?;
    Ok(Some(comment))
}

fn marker(job: &Job) -> String {
    let call = Sha256::new().chain_update(&job.policy.workflow.id).chain_update(&job.context.call).finalize();
    format!("<!-- awl-status: {} {} -->", job.context.run_id, hex::encode(&call[..4]))
}

fn body(job: &Job, progress: Progress<'_>) -> String {
    let state = match progress {
        Progress::Started => "has started",
        Progress::Ended(conclusion) => match conclusion.outcome {
            Some(Outcome::Blocked) => "was blocked, and changed nothing",
            Some(Outcome::Failed) => "failed",
            Some(Outcome::NothingToDo) => "found nothing to do",
            _ => "has finished",
        },
    };
    let name = job.policy.workflow.name.replace('[', "\\[").replace(']', "\\]");
    format!("{}\n[{name}]({}) {state}.", marker(job), job.context.run_url())
}
