//! Closes what has outlived its `expires`. The maintenance workflow runs this.

use std::path::Path;

use awl_github::{Client, route};
use awl_policy::{Repository, RunContext};
use awl_record::Recorder;
use awl_text::Redactor;
use jiff::Timestamp;

use super::markers::{self, WriteKey};
use super::{Marked, Place, Session, Writer};
use crate::failure::Failure;
use crate::live::Issue;
use crate::{Policy, Run};

/// GitHub allows 500 comments an hour. The rest wait for the next run.
const MOST_CLOSED: usize = 100;

/// An item that had expired, or a list that could not be read.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Expired {
    pub url: String,
    /// Why it is still open, if it is.
    pub error: Option<String>,
}

/// Closes the repository's issues, pull requests and discussions that expired before `now`.
///
/// It does not ask who wrote a marker: only an item's author and the maintainers can, and they could close it.
pub async fn expire(github: Client, repository: Repository, now: Timestamp) -> Vec<Expired> {
    let context = RunContext { repository, server_url: github.host().server_url().into(), ..RunContext::default() };
    let (run, recorder) = (Run::new(&Policy::default(), context, Redactor::default()), Recorder::default());
    Session::new(&run, github, &recorder, Path::new("")).expire(now).await
}

impl Session<'_> {
    async fn expire(&self, now: Timestamp) -> Vec<Expired> {
        let (repo, mut results) = (&self.run.context.repository, Vec::new());
        let writer = Writer::new(self, &self.job, WriteKey::new(self.run, "expiry", "-"));
        let has_expired = |item: &dyn Marked| {
            markers::value(item.marked_text(), markers::EXPIRES)
                .and_then(|end| end.parse().ok())
                .is_some_and(|end: Timestamp| end <= now)
        };
        let mut record = |url: String, result: Result<(), Failure>| {
            results.push(Expired { url, error: result.err().map(|failure| failure.to_string()) })
        };
        let words = "This has expired, so it is being closed.";

        let issues =
            writer.github().get(route!("/repos/{repo}/issues", repo)).query("state", "open").all::<Issue>().await;
        let issues = issues.unwrap_or_else(|error| {
            record(format!("{}/{repo}/issues", self.run.context.server_url), Err(error.into()));
            Vec::new()
        });
        let issues: Vec<_> = issues.into_iter().filter(|issue| has_expired(issue)).take(MOST_CLOSED).collect();
        for issue in issues {
            let item = self.run.item(repo, issue.number);
            // Closing comes first, so that an item which cannot be closed does not get a comment on every run.
            let closed = async {
                writer.close_unplanned(&item, issue.pull_request.is_some()).await?;
                writer.remark(&Place::Issue(&item), "closed", words).await
            };
            record(issue.html_url.clone(), closed.await);
        }

        let discussions = match writer.live().discussions(repo, true).await {
            // The workflow asks for that permission only if it may need it.
            Err(failure) if failure.is_denial() => Vec::new(),
            listed => listed.unwrap_or_else(|failure| {
                record(format!("{}/{repo}/discussions", self.run.context.server_url), Err(failure));
                Vec::new()
            }),
        };
        let discussions: Vec<_> =
            discussions.into_iter().filter(|found| has_expired(found)).take(MOST_CLOSED).collect();
        for discussion in discussions {
            let item = self.run.item(repo, discussion.number);
            let closed = async {
                writer.close_discussion(&item, &discussion.id, "OUTDATED").await?;
                writer
                    .remark(
                        &Place::Discussion { item: &item, id: discussion.id.clone(), reply_to: None },
                        "closed",
                        words,
                    )
                    .await
            };
            record(discussion.url.clone(), closed.await);
        }
        results
    }
}
