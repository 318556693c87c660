//! History, branches and tags.

use serde_json::{Value, json};

use super::call::{Call, Reply, ok};
use super::{Route, encode_path};
use crate::git::{Change, Commit, Oid};
use crate::refusal::{Found, Outcome, Refusal};
use crate::state::{Repo, merged};

/// GitHub lists no more files than this for a commit or a comparison.
const MAX_FILES: usize = 300;

pub(super) const ROUTES: &[Route] = &[
    Route::repo("GET /commits", "contents", list),
    Route::repo("GET /commits/{ref*}/pulls", "pull-requests", pulls),
    Route::repo("GET /commits/{ref*}", "contents", get),
    Route::repo("GET /compare/{range*}", "contents", compare),
    Route::repo("GET /branches", "contents", branches),
    Route::repo("GET /branches/{name*}/protection", "administration", protection),
    Route::repo("GET /branches/{name*}", "contents", branch),
    Route::repo("GET /rules/branches/{name*}", "metadata", rules),
    Route::repo("GET /tags", "metadata", tags),
];

fn show(repo: &Repo, id: Oid) -> Outcome<Value> {
    Ok(repo.commit_json(id, &repo.git.commit(id).found()?))
}

fn files(repo: &Repo, at: Oid, changes: &[Change]) -> Vec<Value> {
    changes.iter().take(MAX_FILES).map(|change| repo.change_json(at, change)).collect()
}

pub(super) fn diff(repo: &Repo, changes: &[Change]) -> Outcome<Reply> {
    Ok(Reply::bytes("application/vnd.github.diff", repo.git.unified_diff(changes)))
}

fn list(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    super::git_data::check_not_empty(repo)?;
    let (since, until) = (call.time("since")?, call.time("until")?);
    let wanted = |(_, commit): &(Oid, Commit)| {
        let at = |tree: Option<Oid>, path| repo.git.entry_at(tree?, path);
        let parent = || repo.git.tree_of(*commit.parents.first()?);
        Some(commit.committer.date) >= since
            && until.is_none_or(|until| commit.committer.date <= until)
            && (call.allows("author", &commit.author.email) || call.query("author") == commit.author.login())
            && call.query("path").is_none_or(|path| at(Some(commit.tree), path) != at(parent(), path))
    };
    call.page(repo.git.log([repo.resolve(call.query("sha"))?]).filter(wanted), |(id, commit)| {
        repo.commit_json(id, &commit)
    })
}

pub(super) fn named_commit(repo: &Repo, name: &str) -> Outcome<Oid> {
    repo.resolve(Some(name)).map_err(|_| Refusal::unprocessable(format!("No commit found for SHA: {name}")))
}

fn get(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let id = named_commit(repo, call.param("ref"))?;
    if call.accepts("sha") {
        return Ok(Reply::bytes("application/vnd.github.sha", id.to_string()));
    }
    let changes = repo.git.changes_in(id);
    if call.accepts("diff") {
        return diff(repo, &changes);
    }
    let files = files(repo, id, &changes);
    let [additions, deletions, total] = ["additions", "deletions", "changes"]
        .map(|field| files.iter().filter_map(|file| file[field].as_u64()).sum::<u64>());
    let stats = json!({"additions": additions, "deletions": deletions, "total": total});
    ok(merged(show(repo, id)?, json!({"files": files, "stats": stats})))
}

fn pulls(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let id = named_commit(repo, call.param("ref"))?;
    let holding = repo.pulls().filter(|(_, pull)| {
        pull.merge.as_ref().is_some_and(|(merge, _)| *merge == id)
            || repo.git.commits_between(pull.base_sha, pull.head_sha).iter().any(|(own, _)| *own == id)
    });
    call.page(holding, |(issue, pull)| repo.pull_summary_json(issue, pull))
}

fn compare(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let range = call.param("range");
    let ends = range.split_once("...").found()?;
    let [base, head] =
        [ends.0, ends.1].map(|end| repo.resolve(end.rsplit(':').next()).map_err(|_| Refusal::not_found()));
    let (base, head) = (base?, head?);
    let unrelated = || Refusal::new(404, format!("No common ancestor between {} and {}.", ends.0, ends.1));
    let origin = repo.git.merge_base(base, head).ok_or_else(unrelated)?;
    let changes = repo.git.changes_since(base, head);
    if call.accepts("diff") {
        return diff(repo, &changes);
    }
    let (ahead, behind) = (repo.git.commits_between(base, head), repo.git.commits_between(head, base).len());
    let status = match (ahead.len(), behind) {
        (0, 0) => "identical",
        (_, 0) => "ahead",
        (0, _) => "behind",
        _ => "diverged",
    };
    let path = format!("/compare/{}", encode_path(range));
    let page = repo.web(&path);
    ok(json!({
        "status": status, "ahead_by": ahead.len(), "behind_by": behind, "total_commits": ahead.len(),
        "base_commit": show(repo, base)?, "merge_base_commit": show(repo, origin)?, "files": files(repo, head, &changes),
        "commits": ahead.iter().map(|(id, commit)| repo.commit_json(*id, commit)).collect::<Value>(),
        "url": repo.api(&path), "html_url": page, "permalink_url": page,
        "diff_url": format!("{page}.diff"), "patch_url": format!("{page}.patch"),
    }))
}

fn pointer(repo: &Repo, id: Oid) -> Value {
    json!({"sha": id, "url": repo.api(format_args!("/commits/{id}"))})
}

fn branches(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let all = repo.git.refs_under("refs/heads/");
    let wanted = all.filter(|(name, _)| call.allows("protected", &repo.is_protected(name).to_string()));
    call.page(
        wanted,
        |(name, id)| json!({"name": name, "commit": pointer(repo, id), "protected": repo.is_protected(name)}),
    )
}

fn branch(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let name = call.param("name");
    let id = repo.git.branch(name).ok_or_else(|| Refusal::new(404, "Branch not found"))?;
    let (url, protected) = (repo.api(format_args!("/branches/{}", encode_path(name))), repo.is_protected(name));
    ok(json!({
        "name": name, "commit": show(repo, id)?, "protected": protected, "protection": {"enabled": protected},
        "protection_url": format!("{url}/protection"),
        "_links": {"self": url, "html": repo.web(format_args!("/tree/{}", encode_path(name)))},
    }))
}

fn protection(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    if repo.is_protected(call.param("name")) {
        ok(json!({"enabled": true}))
    } else {
        Err(Refusal::new(404, "Branch not protected"))
    }
}

fn rules(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    call.page(repo.settings.signed_commits.then_some("required_signatures"), |kind| json!({"type": kind}))
}

fn tags(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let tags: Vec<_> = repo.git.refs_under("refs/tags/").collect();
    call.page(tags.into_iter().rev(), |(name, id)| {
        let [zip, tar] = ["zipball", "tarball"].map(|kind| repo.api(format_args!("/{kind}/{}", encode_path(name))));
        let commit = pointer(repo, repo.git.resolve(&id.to_string()).unwrap_or(id));
        json!({"name": name, "node_id": format!("REF_{name}"), "commit": commit, "zipball_url": zip, "tarball_url": tar})
    })
}
