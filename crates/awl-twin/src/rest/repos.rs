//! Repositories and their collaborators.

use awl_syntax::Word;
use serde_json::{Value, json};

use super::Route;
use super::call::{Call, Reply, created, no_content, ok};
use crate::access::Need;
use crate::refusal::{Found, Outcome, Refusal, check_length, validate};
use crate::state::{Hub, Repo, merged};
use crate::world::{Repository, Role, Settings, Visibility};

pub(super) const ROUTES: &[Route] = &[
    Route::repo("GET /", "metadata", |repo, call| ok(show(repo, call))),
    Route::across("DELETE /", "administration", delete),
    Route::repo("GET /collaborators", "metadata", collaborators),
    Route::repo("GET /collaborators/{login}", "metadata", is_collaborator),
    Route::repo("GET /collaborators/{login}/permission", "metadata", permission),
    Route::repo("GET /assignees", "metadata", collaborators),
    Route::repo("GET /stargazers", "metadata", |_, _| ok(json!([]))),
    Route::repo("GET /languages", "metadata", |_, _| ok(json!({}))),
    Route::repo("POST /dispatches", "contents", dispatch),
    Route::global("GET /orgs/{owner}/repos", list),
    Route::global("GET /users/{owner}/repos", list),
    Route::global("GET /user/repos", list),
    Route::global("POST /user/repos", |hub, call| create(hub, call, &call.by.login)),
    Route::global("POST /orgs/{owner}/repos", |hub, call| create(hub, call, call.param("owner"))),
];

fn abilities(role: Option<Role>) -> Value {
    let [admin, maintain, push, triage, pull] =
        [Role::Admin, Role::Maintain, Role::Write, Role::Triage, Role::Read].map(|least| role >= Some(least));
    json!({"admin": admin, "maintain": maintain, "push": push, "triage": triage, "pull": pull})
}

fn show(repo: &Repo, call: &Call) -> Value {
    merged(repo.json(), json!({"permissions": abilities(call.viewer.role_in(repo))}))
}

fn list(hub: &mut Hub, call: &Call) -> Outcome<Reply> {
    let owner = call.param("owner");
    let is_theirs = |repo: &Repo| match owner {
        "" => call.viewer.role_in(repo).is_some(),
        _ => repo.owner().eq_ignore_ascii_case(owner),
    };
    (owner.is_empty() || hub.repos.iter().any(is_theirs)).then_some(()).found()?;
    call.page(hub.visible_to(call.viewer).filter(|repo| is_theirs(repo)), |repo| show(repo, call))
}

fn create(hub: &mut Hub, call: &Call, owner: &str) -> Outcome<Reply> {
    call.viewer.check_organization("administration", "repo", Need::Write)?;
    let settings = Settings {
        visibility: if call.body["private"] == true { Visibility::Private } else { Visibility::Public },
        description: call.text("description").map(str::to_owned),
        personal: owner == call.by.login,
        ..Settings::default()
    };
    let (repository, empty) = (format!("{owner}/{}", call.required("name")?), call.body["auto_init"] != true);
    let collaborators = [(call.by.login.clone(), Role::Admin)].into();
    let seed = Repository { repository, settings, empty, collaborators, ..Repository::default() };
    seed.build(hub, None).map_err(|error| Refusal::invalid(error.to_string()))?;
    created(show(hub.repos.last().found()?, call))
}

fn delete(hub: &mut Hub, index: usize, call: &Call) -> Outcome<Reply> {
    call.viewer.check_organization("administration", "delete_repo", Need::Write)?;
    hub.delete_repo(index);
    no_content()
}

fn collaborator(repo: &Repo, login: &str, role: Option<Role>) -> Value {
    merged(
        repo.site.user(login),
        json!({"role_name": role.map_or("", |role| role.word()), "permissions": abilities(role)}),
    )
}

fn collaborators(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    call.page(&repo.collaborators, |(login, role)| collaborator(repo, login, Some(*role)))
}

fn is_collaborator(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    repo.role_of(call.param("login")).found().and_then(|_| no_content())
}

fn permission(repo: &mut Repo, call: &Call) -> Outcome<Reply> {
    let login = call.param("login");
    let role = repo.role_of(login).or((repo.is_public() && !login.ends_with("[bot]")).then_some(Role::Read));
    // `permission` knows only the three old roles; `role_name` has all five.
    let coarse = match role {
        Some(Role::Admin) => "admin",
        Some(Role::Maintain | Role::Write) => "write",
        Some(Role::Triage | Role::Read) => "read",
        None => "none",
    };
    let user = collaborator(repo, login, role);
    ok(json!({"permission": coarse, "role_name": user["role_name"], "user": user}))
}

fn dispatch(_: &mut Repo, call: &Call) -> Outcome<Reply> {
    check_length("event_type", call.required("event_type")?, 100)?;
    if call.body["client_payload"].as_object().is_some_and(|payload| payload.len() > 10) {
        return Err(Refusal::unprocessable("No more than 10 properties are allowed in client_payload."));
    }
    validate(call.body["client_payload"].to_string().len() < 64 << 10, "client_payload is too large")?;
    no_content()
}
