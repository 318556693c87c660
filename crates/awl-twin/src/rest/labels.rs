//! Labels and milestones.

use super::call::{Call, Reply, created, names, no_content, ok};
use super::{ITEM, Route};
use crate::refusal::{Found, Outcome, Refusal, check_length, validate};
use crate::state::Repo;

pub(super) const ROUTES: &[Route] = &[
    Route::repo("GET /labels", ITEM, |repo, call| call.page(&repo.labels, |label| repo.label_json(label))),
    Route::repo("POST /labels", ITEM, create),
    Route::repo("GET /labels/{name}", ITEM, |repo, call| ok(repo.label_json(repo.label(call.param("name")).found()?))),
    Route::repo("DELETE /labels/{name}", ITEM, delete),
    Route::repo("GET /issues/{number}/labels", ITEM, list_worn),
    Route::repo("POST /issues/{number}/labels", ITEM, add),
    Route::repo("PUT /issues/{number}/labels", ITEM, replace),
    Route::repo("DELETE /issues/{number}/labels/{name}", ITEM, remove),
    Route::repo("GET /milestones", ITEM, list_milestones),
    Route::repo("POST /milestones", ITEM, create_milestone),
    Route::repo(
        "GET /milestones/{id}",
        ITEM,
        |repo, call| ok(repo.milestone_json(repo.milestone(call.number("id")?)?)),
    ),
];

fn create(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let (name, color) = (call.required("name")?, call.text("color").unwrap_or("ededed"));
    validate(repo.label(name).is_none(), "name already_exists")?;
    validate(color.len() == 6 && color.chars().all(|c| c.is_ascii_hexdigit()), "color invalid")?;
    check_length("description", call.text("description").unwrap_or_default(), 100)?;
    let label = repo.label_named(name)?;
    (label.color, label.description) = (color.to_owned(), call.text("description").map(str::to_owned));
    created(repo.label_json(repo.label(name).found()?))
}

fn delete(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let id = repo.label(call.param("name")).found()?.id;
    repo.labels.retain(|label| label.id != id);
    no_content()
}

fn list_worn(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    call.page(repo.labels_of(&repo.issue(call.number("number")?)?.labels), |label| repo.label_json(label))
}

/// Makes a change to an issue's labels, and answers with all of them.
fn change(repo: &mut Repo, call: &Call, how: impl FnOnce(&mut Repo, u64) -> Outcome) -> Outcome<Reply> {
    let number = call.number("number")?;
    repo.atomically(number, |repo| how(repo, number))?;
    ok(repo.labels_json(&repo.issue(number)?.labels))
}

fn wanted(call: &Call) -> Outcome<Vec<String>> {
    call.names("labels").or_else(|| names(call.body)).ok_or_else(|| Refusal::invalid("labels must be a list"))
}

fn add(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    change(repo, call, |repo, number| repo.add_labels(number, &wanted(call)?, &call.by))
}

fn replace(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    change(repo, call, |repo, number| repo.set_labels(number, &wanted(call)?, &call.by))
}

fn remove(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    change(repo, call, |repo, number| repo.remove_label(number, call.param("name"), &call.by))
}

fn list_milestones(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let wanted = repo.milestones.iter().filter(|it| call.allows_state(if it.open { "open" } else { "closed" }));
    call.page(wanted, |milestone| repo.milestone_json(milestone))
}

fn create_milestone(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let milestone = repo.create_milestone(call.required("title")?, &call.by)?;
    milestone.description = call.text("description").map(str::to_owned);
    milestone.open = call.text("state") != Some("closed");
    let number = milestone.number;
    created(repo.milestone_json(repo.milestone(number)?))
}
