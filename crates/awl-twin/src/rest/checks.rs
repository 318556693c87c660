//! Check runs and commit statuses.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::Route;
use super::call::{Call, Reply, created, ok, required};
use super::commits::named_commit;
use crate::refusal::{Found, Outcome, Refusal, check_one_of, validate};
use crate::state::{Check, Repo, Status, merged};

const MAX_ANNOTATIONS: usize = 50;

pub(super) const ROUTES: &[Route] = &[
    Route::repo("POST /check-runs", "checks", create),
    Route::repo("GET /check-runs/{id}", "checks", |repo, call| ok(repo.check_json(named(repo, call)?))),
    Route::repo("GET /check-runs/{id}/annotations", "checks", annotations),
    Route::repo("GET /commits/{ref*}/check-runs", "checks", list),
    Route::repo("POST /statuses/{ref}", "statuses", create_status),
    Route::repo("GET /commits/{ref*}/statuses", "statuses", list_statuses),
    Route::repo("GET /commits/{ref*}/status", "statuses", combined_status),
];

fn named<'a>(repo: &'a Repo, call: &Call) -> Outcome<&'a Check> {
    let id = call.number("id")?;
    repo.checks.iter().find(|check| check.id == id).found()
}

fn create(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    if !call.viewer.is_installation() {
        return Err(Refusal::new(403, "You must authenticate via a GitHub App."));
    }
    let output = &call.body["output"];
    if !output.is_null() {
        required(output, "title")?;
        for text in [required(output, "summary")?, output["text"].as_str().unwrap_or_default()] {
            validate(text.len() <= 65_535, "summary or text exceeds a maximum bytesize of 65535")?;
        }
        validate(
            output["annotations"].as_array().map_or(0, Vec::len) <= MAX_ANNOTATIONS,
            "No more than 50 annotations",
        )?;
    }
    let commit = named_commit(repo, call.required("head_sha")?)?;
    let result = call.text("conclusion").or(call.text("status")).unwrap_or("queued");
    let check = repo.add_check(call.required("name")?, commit, result, &call.by)?;
    (check.external_id, check.output) = (call.text("external_id").map(str::to_owned), output.clone());
    created(repo.check_json(repo.checks.last().found()?))
}

fn annotations(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let unset = json!({"blob_href": "", "start_column": null, "end_column": null, "title": null, "raw_details": null});
    let sent = named(repo, call)?.output["annotations"].as_array().into_iter().flatten();
    call.page(sent, |annotation| merged(unset.clone(), annotation.clone()))
}

fn list(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let (commit, mut names) = (named_commit(repo, call.param("ref"))?, HashSet::new());
    let checks =
        repo.checks.iter().rev().filter(|check| check.commit == commit && call.allows("check_name", &check.name));
    let checks = checks.filter(|check| names.insert(&check.name) || call.query("filter") == Some("all"));
    call.page_under("check_runs", checks, |check| repo.check_json(check))
}

fn create_status(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    check_one_of("state", call.required("state")?, &["error", "failure", "pending", "success"])?;
    let status = Status {
        id: repo.next_id(),
        commit: named_commit(repo, call.param("ref"))?,
        context: call.text("context").unwrap_or("default").to_owned(),
        state: call.required("state")?.to_owned(),
        description: call.text("description").map(str::to_owned),
        by: call.by.clone(),
    };
    let reply = created(repo.status_json(&status));
    repo.statuses.push(status);
    reply
}

fn list_statuses(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let commit = named_commit(repo, call.param("ref"))?;
    call.page(repo.statuses.iter().rev().filter(|status| status.commit == commit), |status| repo.status_json(status))
}

fn combined_status(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let (commit, mut contexts) = (named_commit(repo, call.param("ref"))?, HashSet::new());
    let latest: Vec<_> =
        repo.statuses.iter().rev().filter(|it| it.commit == commit && contexts.insert(&it.context)).collect();
    let any = |state| latest.iter().any(|status| status.state == state);
    let state = match () {
        () if any("failure") || any("error") => "failure",
        () if any("pending") || latest.is_empty() => "pending",
        () => "success",
    };
    ok(json!({
        "state": state, "sha": commit, "total_count": latest.len(), "repository": repo.json(), "url": call.url,
        "statuses": latest.iter().map(|status| repo.status_json(status)).collect::<Value>(),
        "commit_url": repo.api(format_args!("/commits/{commit}")),
    }))
}
