//! Comments on issues and pull requests, and reactions to anything.

use super::call::{Call, Reply, created, no_content, ok};
use super::{ITEM, Route};
use crate::refusal::{Found, Outcome, validate};
use crate::state::{Post, Repo};

pub(super) const ROUTES: &[Route] = &[
    Route::repo("GET /issues/comments", ITEM, list_all),
    Route::repo("GET /issues/comments/{comment}", ITEM, get),
    Route::repo("PATCH /issues/comments/{comment}", ITEM, update),
    Route::repo("DELETE /issues/comments/{comment}", ITEM, delete),
    Route::repo("GET /issues/{number}/comments", ITEM, list),
    Route::repo("POST /issues/{number}/comments", ITEM, create).for_anyone(),
    Route::repo("GET /issues/{number}/reactions", ITEM, reactions),
    Route::repo("POST /issues/{number}/reactions", ITEM, react).for_anyone(),
    Route::repo("DELETE /issues/{number}/reactions/{id}", ITEM, unreact).for_anyone(),
    Route::repo("GET /issues/comments/{comment}/reactions", ITEM, reactions),
    Route::repo("POST /issues/comments/{comment}/reactions", ITEM, react).for_anyone(),
    Route::repo("DELETE /issues/comments/{comment}/reactions/{id}", ITEM, unreact).for_anyone(),
    Route::repo("GET /pulls/comments/{review_comment}/reactions", "pull-requests", reactions),
    Route::repo("POST /pulls/comments/{review_comment}/reactions", "pull-requests", react).for_anyone(),
    Route::repo("DELETE /pulls/comments/{review_comment}/reactions/{id}", "pull-requests", unreact).for_anyone(),
];

fn list(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let (issue, since) = (repo.issue(call.number("number")?)?, call.time("since")?);
    let comments = issue.comments.iter().filter(|comment| Some(comment.updated) >= since);
    call.page(comments, |comment| repo.comment_json(issue, comment))
}

fn list_all(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let since = call.time("since")?;
    let all = repo.issues.values().flat_map(|issue| issue.comments.iter().map(move |comment| (issue, comment)));
    let mut comments: Vec<_> = all.filter(|(_, comment)| Some(comment.updated) >= since).collect();
    let by_update = call.query("sort") == Some("updated");
    comments.sort_by_key(|(_, comment)| (if by_update { comment.updated } else { comment.created }, comment.id));
    if call.query("sort").is_some() && call.query("direction") == Some("desc") {
        comments.reverse();
    }
    call.page(comments, |(issue, comment)| repo.comment_json(issue, comment))
}

fn get(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let (issue, comment) = repo.comment(call.number("comment")?)?;
    ok(repo.comment_json(issue, comment))
}

fn create(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let number = call.number("number")?;
    let comment = repo.add_comment(number, call.required("body")?, &call.by)?.clone();
    created(repo.comment_json(repo.issue(number)?, &comment))
}

fn update(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let body = call.required("body")?;
    validate(!body.trim().is_empty(), "Body cannot be blank")?;
    repo.comment_mut(call.number("comment")?)?.edit(body, call.by.at)?;
    get(repo, call)
}

fn delete(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let id = call.number("comment")?;
    let number = repo.comment(id)?.0.number;
    repo.issue_mut(number)?.comments.retain(|comment| comment.id != id);
    no_content()
}

fn subject<'a>(repo: &'a mut Repo, call: &Call) -> Outcome<&'a mut Post> {
    if let Ok(id) = call.number("comment") {
        repo.comment_mut(id)
    } else if let Ok(id) = call.number("review_comment") {
        Ok(&mut repo.review_comment_mut(id)?.post)
    } else {
        Ok(&mut repo.issue_mut(call.number("number")?)?.post)
    }
}

fn reactions(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let all = subject(repo, call)?.reactions.clone();
    call.page(all.iter().filter(|it| call.allows("content", &it.content)), |reaction| repo.reaction_json(reaction))
}

fn react(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let (reaction, new) = subject(repo, call)?.react(call.required("content")?, &call.by)?;
    Ok(Reply::json(if new { 201 } else { 200 }, &repo.reaction_json(&reaction)))
}

fn unreact(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let (id, reactions) = (call.number("id")?, &mut subject(repo, call)?.reactions);
    reactions.remove(reactions.iter().position(|it| it.id == id && it.by.login == call.by.login).found()?);
    no_content()
}
