//! Reviews and review comments.

use serde_json::Value;

use super::Route;
use super::call::{Call, Reply, created, ok, required};
use crate::refusal::{Found, Outcome, Refusal, validate};
use crate::state::{Placement, Repo, Review};
use crate::world::ReviewState;

pub(super) const ROUTES: &[Route] = &[
    Route::repo("GET /pulls/comments", "pull-requests", list_comments),
    Route::repo("GET /pulls/comments/{id}", "pull-requests", |repo, call| ok(show_comment(repo, call.number("id")?)?)),
    Route::repo("PATCH /pulls/comments/{id}", "pull-requests", update_comment),
    Route::repo("GET /pulls/{number}/comments", "pull-requests", list_comments),
    Route::repo("POST /pulls/{number}/comments", "pull-requests", create_comment).for_anyone(),
    Route::repo("POST /pulls/{number}/comments/{id}/replies", "pull-requests", reply).for_anyone(),
    Route::repo("GET /pulls/{number}/reviews", "pull-requests", list),
    Route::repo("POST /pulls/{number}/reviews", "pull-requests", |repo, call| {
        create(repo, call).map_err(Refusal::simple)
    })
    .for_anyone(),
    Route::repo("GET /pulls/{number}/reviews/{review}", "pull-requests", get),
    Route::repo("PUT /pulls/{number}/reviews/{review}", "pull-requests", update),
    Route::repo("GET /pulls/{number}/reviews/{review}/comments", "pull-requests", list_comments),
    Route::repo("PUT /pulls/{number}/reviews/{review}/dismissals", "pull-requests", |repo, call| {
        dismiss(repo, call).map_err(Refusal::simple)
    }),
];

fn list(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let number = call.number("number")?;
    call.page(&repo.pull(number)?.reviews, |review| repo.review_json(number, review))
}

fn named<'a>(repo: &'a mut Repo, call: &Call) -> Outcome<&'a mut Review> {
    let id = call.number("review")?;
    repo.pull_mut(call.number("number")?)?.reviews.iter_mut().find(|review| review.post.id == id).found()
}

fn get(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let review = named(repo, call)?.clone();
    ok(repo.review_json(call.number("number")?, &review))
}

fn placement(comment: &Value) -> Outcome<Placement> {
    let (line, start_line) = (comment["line"].as_u64(), comment["start_line"].as_u64());
    let anchored = line.is_some() || comment["subject_type"] == "file" || comment["position"].is_u64();
    validate(anchored, "a review comment needs a line")?;
    Ok(Placement { path: required(comment, "path")?.to_owned(), line, start_line, left: comment["side"] == "LEFT" })
}

fn check_commit(repo: &Repo, number: u64, call: &Call) -> Outcome {
    let (head, Some(_)) = (repo.pull(number)?.head_sha, call.text("commit_id")) else { return Ok(()) };
    validate(repo.git.is_ancestor(call.required_sha("commit_id")?, head), "commit_id is not part of the pull request")
}

fn create(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let (number, body) = (call.number("number")?, call.text("body").unwrap_or_default());
    check_commit(repo, number, call)?;
    let state = match call.text("event") {
        None => ReviewState::Pending,
        Some("APPROVE") => repo.check_may_open_pulls(call.viewer).map(|()| ReviewState::Approved)?,
        Some("REQUEST_CHANGES") => ReviewState::ChangesRequested,
        Some("COMMENT") => ReviewState::Commented,
        Some(other) => return Err(Refusal::invalid(format!("{other} is not a review event"))),
    };
    let comments = call.body["comments"].as_array().into_iter().flatten();
    let comments =
        comments.map(|it| Ok((placement(it)?, required(it, "body")?.to_owned()))).collect::<Outcome<Vec<_>>>()?;
    let may_be_silent = matches!(state, ReviewState::Approved | ReviewState::Pending);
    validate(may_be_silent || !body.is_empty() || !comments.is_empty(), "Review comments or body is required")?;
    repo.add_review(number, state, body, comments, &call.by)?;
    ok(repo.review_json(number, repo.pull(number)?.reviews.last().found()?))
}

fn update(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    named(repo, call)?.post.edit(call.required("body")?, call.by.at)?;
    get(repo, call)
}

fn dismiss(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    call.required("message")?;
    let review = named(repo, call)?;
    let decided = matches!(review.state, ReviewState::Approved | ReviewState::ChangesRequested);
    validate(decided, "Can not dismiss a review that neither approves nor requests changes")?;
    review.state = ReviewState::Dismissed;
    get(repo, call)
}

fn show_comment(repo: &Repo, id: u64) -> Outcome<Value> {
    repo.review_comment(id).map(|(number, comment)| repo.review_comment_json(number, comment))
}

fn list_comments(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let (number, review, since) = (call.number("number").ok(), call.number("review").ok(), call.time("since")?);
    number.map(|number| repo.pull(number)).transpose()?;
    let pulls = repo.pulls().filter(|(issue, _)| number.is_none_or(|number| number == issue.number));
    let all = pulls.flat_map(|(issue, pull)| pull.comments.iter().map(|comment| (issue.number, comment)));
    let wanted = all.filter(|(_, it)| review.is_none_or(|id| id == it.review) && Some(it.post.updated) >= since);
    call.page(wanted, |(number, comment)| repo.review_comment_json(number, comment))
}

fn create_comment(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let (number, body) = (call.number("number")?, call.required("body")?);
    if let Some(parent) = call.body["in_reply_to"].as_u64() {
        repo.reply_to_review_comment(number, parent, body, &call.by)?;
    } else {
        call.required("commit_id").and_then(|_| check_commit(repo, number, call))?;
        repo.add_review(number, ReviewState::Commented, "", vec![(placement(call.body)?, body.to_owned())], &call.by)?;
    }
    created(repo.review_comment_json(number, repo.pull(number)?.comments.last().found()?))
}

fn reply(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let id =
        repo.reply_to_review_comment(call.number("number")?, call.number("id")?, call.required("body")?, &call.by)?;
    created(show_comment(repo, id)?)
}

fn update_comment(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let id = call.number("id")?;
    repo.review_comment_mut(id)?.post.edit(call.required("body")?, call.by.at)?;
    ok(show_comment(repo, id)?)
}
