//! The comment that says how a run is going. A run has one, however often it is tried.

use awl_github::{Client, route};
use awl_outputs::Run;
use awl_policy::{Subject, SubjectKind};
use awl_record::Event;
use awl_record::events::outputs::{OutputsEvent, Status};
use awl_text::Redactor;
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use crate::{Conclusion, Error, Job, Outcome};

#[derive(Clone, Copy)]
pub(super) enum Progress<'a> {
    Started,
    Ended(&'a Conclusion),
}

/// Writes the comment or brings it up to date, and returns its `id` and `html_url`.
pub(super) async fn report(
    job: &Job,
    github: &Client,
    subject: Subject,
    progress: Progress<'_>,
) -> Result<Json, Error> {
    let may_exist = job.context.attempt > 1 || matches!(progress, Progress::Ended(_));
    if may_exist && let Some(earlier) = update(job, github, subject, progress).await? {
        return Ok(earlier);
    }
    let (repo, body) = (&job.context.repository, body(job, progress));
    if subject.kind == SubjectKind::Discussion {
        let variables = json!({"owner": repo.owner, "name": repo.name, "number": subject.number});
        let found: Json = github.query(include_str!("graphql/discussion.graphql"), variables).await?;
        let variables = json!({"discussion": found["repository"]["discussion"]["node_id"], "body": body});
        let reply: Json = github.mutate(include_str!("graphql/add_comment.graphql"), variables).await?;
        return Ok(reply["addDiscussionComment"]["comment"].clone());
    }
    let path = route!("/repos/{repo}/issues/{number}/comments", repo, subject.number);
    Ok(github.post(path).body(&json!({"body": body})).json().await?)
}

/// Returns the comment, unless there is none.
async fn update(job: &Job, github: &Client, subject: Subject, progress: Progress<'_>) -> Result<Option<Json>, Error> {
    let (repo, marker, body) = (&job.context.repository, marker(job, progress), body(job, progress));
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

/// With `append-only-comments`, the end of a run has a comment of its own.
fn marker(job: &Job, progress: Progress<'_>) -> String {
    let is_second =
        matches!(progress, Progress::Ended(_)) && *job.policy.outputs.settings.messages.append_only_comments;
    let call = Sha256::new().chain_update(&job.policy.workflow.id).chain_update(&job.context.call).finalize();
    format!(
        "<!-- awl-status: {} {}{} -->",
        job.context.run_id,
        hex::encode(&call[..4]),
        if is_second { " end" } else { "" }
    )
}

fn body(job: &Job, progress: Progress<'_>) -> String {
    let messages = &job.policy.outputs.settings.messages;
    let run = Run::new(&job.policy, job.context.clone(), Redactor::default());
    let (template, status) = match progress {
        Progress::Started => (&messages.run_started, "started"),
        Progress::Ended(conclusion) => match conclusion.outcome {
            Some(Outcome::Blocked) => (&messages.detection_failure, "was blocked"),
            Some(Outcome::Failed) => (&messages.run_failure, "failed"),
            _ => (&messages.run_success, "finished"),
        },
    };
    let made = job.recorder.events().into_iter().filter_map(|event| {
        let Event::Outputs(OutputsEvent::Receipt(receipt)) = event else { return None };
        let url = receipt.url.filter(|_| matches!(receipt.status, Status::Applied | Status::InPlace))?;
        let template = match receipt.tool.as_str() {
            "create_issue" => &messages.issue_created,
            "create_pull_request" if url.contains("/pull/") => &messages.pull_request_created,
            "push_to_pull_request_branch" if url.contains("/commit") => &messages.commit_pushed,
            _ => return None,
        };
        let (number, sha) =
            (receipt.number.unwrap_or_default().to_string(), url.rsplit('/').next().unwrap_or_default());
        let short = sha.get(..7).unwrap_or(sha);
        let values = [
            ("item_number", &*number),
            ("item_url", &url),
            ("commit_url", &url),
            ("commit_sha", sha),
            ("short_sha", short),
        ];
        Some(run.fill(template, &values))
    });
    let paragraphs: Vec<_> = [run.fill(template, &[("status", status)])].into_iter().chain(made).collect();
    format!("{}\n{}", marker(job, progress), paragraphs.join("\n\n"))
}
