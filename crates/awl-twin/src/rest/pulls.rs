//! Pull requests.

use serde_json::json;

use super::call::{Call, Reply, created, ok};
use super::{Route, commits, issues};
use crate::access::Need;
use crate::git::Oid;
use crate::refusal::{Outcome, Refusal, validate};
use crate::state::{Hub, Repo};

pub(super) const ROUTES: &[Route] = &[
    Route::repo("GET /pulls", "pull-requests", list),
    Route::across("POST /pulls", "pull-requests", create),
    Route::repo("GET /pulls/{number}", "pull-requests|contents", get),
    Route::repo("PATCH /pulls/{number}", "pull-requests", update),
    Route::repo("GET /pulls/{number}/files", "pull-requests", files),
    Route::repo("GET /pulls/{number}/commits", "pull-requests", list_commits),
    Route::repo("PUT /pulls/{number}/merge", "contents", merge),
    Route::repo("PUT /pulls/{number}/update-branch", "pull-requests", update_branch),
    Route::repo("GET /pulls/{number}/requested_reviewers", "pull-requests", reviewers),
    Route::repo("POST /pulls/{number}/requested_reviewers", "pull-requests", request_reviewers),
];

fn list(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let wanted = repo.pulls().filter(|(issue, pull)| {
        let owner = pull.fork.as_ref().and_then(|fork| fork.split('/').next()).unwrap_or(repo.owner());
        // GitHub ignores a `head` that has no owner before it.
        let head = call.query("head").and_then(|head| head.split_once(':'));
        call.allows_state(issue.state())
            && call.allows("base", &pull.base)
            && head.is_none_or(|(wanted, branch)| wanted.eq_ignore_ascii_case(owner) && branch == pull.head)
    });
    let ordered = issues::sorted(wanted.map(|(issue, _)| issue).collect(), call);
    let pulls = ordered.into_iter().filter_map(|issue| Some((issue, issue.pull.as_ref()?)));
    call.page(pulls, |(issue, pull)| repo.pull_summary_json(issue, pull))
}

/// The fork that `head` names, and where its branch is. A fork with the same owner is found only by `head_repo`.
fn fork_of(hub: &Hub, index: usize, call: &Call) -> Outcome<Option<(String, Oid)>> {
    let Some((owner, branch)) = call.required("head")?.split_once(':') else { return Ok(None) };
    let is_meant = |fork: &&Repo| match call.text("head_repo") {
        Some(name) => fork.name.eq_ignore_ascii_case(name),
        None => fork.owner().eq_ignore_ascii_case(owner) && fork.owner() != hub.repos[index].owner(),
    };
    let Some(fork) = hub.forks().find(is_meant).filter(|_| index == 0) else { return Ok(None) };
    let may_share =
        call.body["maintainer_can_modify"] == false || call.viewer.check(fork, "contents", Need::Write).is_ok();
    validate(may_share, "fork_collab Fork collab can't be granted by someone without permission")?;
    let tip = fork.git.branch(branch).ok_or_else(|| Refusal::invalid("head invalid"))?;
    Ok(Some((fork.name.clone(), tip)))
}

fn create(hub: &mut Hub, index: usize, call: &Call) -> Outcome<Reply> {
    let (fork, repo) = (fork_of(hub, index, call)?, &mut hub.repos[index]);
    repo.check_may_open_pulls(call.viewer)?;
    let branches = [call.required("head")?, call.required("base")?];
    let number =
        repo.open_pull(branches, fork, [call.required("title")?, call.text("body").unwrap_or_default()], &call.by)?;
    repo.pull_mut(number)?.draft = call.body["draft"] == true;
    created(repo.pull_json(number)?)
}

fn get(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let number = call.number("number")?;
    if call.accepts("diff") || call.accepts("patch") {
        return commits::diff(repo, &repo.pull_changes(repo.pull(number)?));
    }
    ok(repo.pull_json(number)?)
}

fn update(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let number = call.number("number")?;
    repo.pull(number)?;
    repo.atomically(number, |repo| {
        if let Some(base) = call.text("base") {
            let tip = repo.git.branch(base).ok_or_else(|| Refusal::invalid("base invalid"))?;
            let pull = repo.pull_mut(number)?;
            (pull.base, pull.base_sha) = (base.to_owned(), tip);
        }
        issues::edit(repo, number, call)
    })?;
    ok(repo.pull_json(number)?)
}

fn files(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let pull = repo.pull(call.number("number")?)?;
    call.page(repo.pull_changes(pull), |change| repo.change_json(pull.head_sha, &change))
}

fn list_commits(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let pull = repo.pull(call.number("number")?)?;
    call.page(repo.git.commits_between(pull.base_sha, pull.head_sha), |(id, commit)| repo.commit_json(id, &commit))
}

fn merge(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let number = call.number("number")?;
    let head = repo.pull(number)?.head_sha.to_string();
    if call.text("sha").is_some_and(|expected| expected != head) {
        return Err(Refusal::new(409, "Head branch was modified. Review and try the merge again."));
    }
    let id =
        repo.merge_pull(number, call.text("merge_method").unwrap_or("merge"), call.text("commit_title"), &call.by)?;
    ok(json!({"sha": id, "merged": true, "message": "Pull Request successfully merged"}))
}

fn update_branch(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let number = call.number("number")?;
    call.viewer.check(repo, "contents", Need::Write)?;
    let head = repo.pull(number)?.head_sha.to_string();
    if call.text("expected_head_sha").is_some_and(|expected| expected != head) {
        return Err(Refusal::unprocessable("expected head sha didn't match current head ref."));
    }
    repo.update_pull_branch(number, &call.by)?;
    let url = repo.web(format_args!("/pull/{number}"));
    Ok(Reply::json(202, &json!({"message": "Updating pull request branch.", "url": url})))
}

fn reviewers(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let pull = repo.pull_json(call.number("number")?)?;
    ok(json!({"users": pull["requested_reviewers"], "teams": pull["requested_teams"]}))
}

fn request_reviewers(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let number = call.number("number")?;
    let [people, teams] = ["reviewers", "team_reviewers"].map(|field| call.names(field).unwrap_or_default());
    if people.contains(&repo.issue(number)?.post.author) {
        return Err(Refusal::unprocessable("Review cannot be requested from pull request author."));
    }
    let known = people.iter().all(|login| repo.is_assignable(None, login));
    if !known || !teams.iter().all(|slug| repo.site.teams.contains_key(slug)) {
        return Err(Refusal::unprocessable("Reviews may only be requested from collaborators."));
    }
    let pull = repo.pull_mut(number)?;
    for (asked, new) in [(&mut pull.reviewers, people), (&mut pull.team_reviewers, teams)] {
        asked.retain(|name| !new.contains(name));
        asked.extend(new);
    }
    created(repo.pull_summary_json(repo.issue(number)?, repo.pull(number)?))
}
