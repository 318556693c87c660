//! A dispatch is judged by the runs that it started.

use awl_github::{Client, Error, route};
use jiff::SignedDuration;
use serde::Deserialize;

use super::State;
use crate::{Listing, Output};

/// GitHub makes the run a moment after it has taken the request.
const DELAY: SignedDuration = SignedDuration::from_secs(60);

#[derive(Deserialize)]
struct Started {
    conclusion: Option<String>,
}

/// `None` unless the output is a dispatch. GitHub does not link a run to the request that started it, so this takes
/// all that were started in the same way while the dispatching run went on.
pub(super) async fn judge(
    github: &Client,
    output: &Output,
    by: &Listing,
) -> Option<Result<(State, &'static str), Error>> {
    let repository = output.repository.as_ref().unwrap_or(&by.repository);
    let (route, event) = match output.tool.as_str() {
        "dispatch_workflow" => {
            let (_, file) = output.url.as_ref()?.rsplit_once("/actions/workflows/")?;
            (route!("/repos/{repo}/actions/workflows/{file}/runs", repository, file), "workflow_dispatch")
        }
        "dispatch_repository" => (route!("/repos/{repo}/actions/runs", repository), "repository_dispatch"),
        _ => return None,
    };
    let took = SignedDuration::try_from_secs_f64(by.duration_seconds?).ok()?;
    let period = format!("{:.0}..{:.0}", by.created_at, by.created_at.checked_add(took.checked_add(DELAY)?).ok()?);
    let runs =
        github.get(route).query("event", event).query("created", period).under("workflow_runs").all::<Started>().await;
    Some(runs.map(|runs| {
        let count = |words: &[&str]| {
            runs.iter().filter(|run| words.contains(&run.conclusion.as_deref().unwrap_or_default())).count()
        };
        match (count(&["success"]), count(&["failure", "timed_out", "startup_failure", "cancelled"]), count(&[""])) {
            (_, _, 1..) => (State::Pending, "a run that it started is still going"),
            (0, 0, _) => (State::Ignored, "it started no run"),
            (_, 0, _) => (State::Accepted, "the run that it started succeeded"),
            (0, _, _) => (State::Rejected, "the run that it started failed"),
            _ => (State::Unknown, "of the runs started at that time, some succeeded and some failed"),
        }
    }))
}
