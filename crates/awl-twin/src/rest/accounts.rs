//! People, the organization, Apps, and the token's own state.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::SignedDuration;
use serde_json::{Value, json};

use super::Route;
use super::call::{Call, Reply, created, ok};
use crate::access::{Grant, Need};
use crate::refusal::{Found, Outcome, Refusal};
use crate::state::{Hub, Site, merged, now};

/// What an App may do when its token request does not narrow it.
const APP_PERMISSIONS: &str = "actions checks contents discussions issues members organization-projects \
    pull-requests security-events statuses workflows";

pub(super) const ROUTES: &[Route] = &[
    Route::global("GET /", |hub, _| ok(json!({"current_user_url": format!("{}/user", hub.site.url)}))),
    Route::global("GET /meta", |_, _| ok(json!({"verifiable_password_authentication": false}))),
    Route::global("GET /rate_limit", rate_limit),
    Route::global("GET /user", viewer),
    Route::global("POST /agents/repos/{owner}/{name}/tasks", start_task),
    Route::global("GET /users/{login}", |hub, call| ok(profile(hub, call.param("login")))),
    Route::global("GET /user/teams", |_, call| for_people(call).and_then(|()| ok(json!([])))),
    Route::global("GET /user/starred", |_, _| ok(json!([]))),
    Route::global("GET /users/{login}/starred", |_, _| ok(json!([]))),
    Route::global("GET /users/{login}/gists", |_, _| ok(json!([]))),
    Route::global("GET /gists", |_, _| ok(json!([]))),
    Route::global("GET /notifications", |_, call| for_people(call).and_then(|()| ok(json!([])))),
    Route::global("GET /orgs/{owner}", organization),
    Route::global("GET /orgs/{owner}/members", members),
    Route::global("GET /orgs/{owner}/members/{login}", is_member),
    Route::global("GET /orgs/{owner}/teams", teams),
    Route::global("GET /orgs/{owner}/teams/{team}/members", members),
    Route::global("GET /orgs/{owner}/teams/{team}/memberships/{login}", membership),
    Route::global("GET /orgs/{owner}/issue-types", issue_types),
    Route::global("GET /orgs/{owner}/issue-fields", issue_fields),
    Route::global("GET /users/{owner}/installation", |hub, call| installation(hub, call, call.param("owner"))),
    Route::global("GET /orgs/{owner}/installation", |hub, call| installation(hub, call, call.param("owner"))),
    Route::across("GET /installation", "metadata", |hub, at, call| installation(hub, call, hub.repos[at].owner())),
    Route::global("POST /app/installations/{id}/access_tokens", installation_token),
];

/// The App that a JSON Web Token claims to be. The twin knows no App's public key, so it checks only the claims.
pub(crate) fn app_of(token: &str) -> Option<Grant> {
    let [_, claims, _] = token.split('.').collect::<Vec<_>>()[..] else { return None };
    let claims: Value = serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(claims).ok()?).ok()?;
    let seconds_left = claims["exp"].as_i64()?.checked_sub(now().as_second())?;
    let issuer = claims["iss"].as_str().map_or_else(|| claims["iss"].to_string(), str::to_owned);
    (1..=600).contains(&seconds_left).then(|| Grant::app_itself(&format!("app-{issuer}")))
}

fn rate_limit(hub: &mut Hub, call: &Call) -> Outcome<Reply> {
    let [core, graphql] = ["core", "graphql"].map(|resource| {
        let left = hub.traffic.allowance(&call.by.login, resource, call.by.at);
        json!({"limit": left.limit, "used": left.used, "remaining": left.remaining(), "reset": left.reset})
    });
    ok(json!({"rate": core, "resources": {"core": core, "search": core, "graphql": graphql}}))
}

fn for_people(call: &Call) -> Outcome {
    match call.viewer.scopes() {
        Some(_) => Ok(()),
        None if call.viewer.is_anonymous() => Err(Refusal::new(401, "Requires authentication")),
        None => Err(Refusal::new(403, "Resource not accessible by integration")),
    }
}

fn viewer(hub: &mut Hub, call: &Call) -> Outcome<Reply> {
    for_people(call).and_then(|()| ok(profile(hub, &call.by.login)))
}

fn profile(hub: &Hub, login: &str) -> Value {
    let owned: Vec<_> = hub.repos.iter().filter(|repo| repo.owner().eq_ignore_ascii_case(login)).collect();
    let details = json!({
        "name": null, "bio": null, "blog": null, "company": null, "email": null, "hireable": null, "location": null,
        "followers": 0, "following": 0, "public_gists": 0, "public_repos": owned.iter().filter(|it| it.is_public()).count(),
        "created_at": hub.repos[0].created, "updated_at": hub.repos[0].created,
    });
    merged(owned.first().map_or_else(|| hub.site.user(login), |repo| repo.owner_json()), details)
}

fn organization(hub: &mut Hub, call: &Call) -> Outcome<Reply> {
    let mut found =
        Some(profile(hub, call.param("owner"))).filter(|account| account["type"] == "Organization").found()?;
    for list in ["hooks", "issues", "members", "public_members"] {
        found[format!("{list}_url")] = json!(format!("{}/{list}", call.url));
    }
    found.as_object_mut().found()?.retain(|_, value| !value.is_null());
    let own = json!({
        "description": null, "archived_at": null, "has_organization_projects": true, "has_repository_projects": true,
    });
    ok(merged(found, own))
}

/// The members of the team that the path names, or of the organization if it names none.
fn roster<'a>(site: &'a Site, call: &Call) -> Outcome<&'a Vec<String>> {
    call.viewer.check_organization("members", "repo", Need::Read)?;
    if call.param("team").is_empty() { Ok(&site.members) } else { site.teams.get(call.param("team")).found() }
}

fn members(hub: &mut Hub, call: &Call) -> Outcome<Reply> {
    call.page(roster(&hub.site, call)?, |login| hub.site.user(login))
}

fn is_member(hub: &mut Hub, call: &Call) -> Outcome<Reply> {
    let listed = roster(&hub.site, call)?.iter().any(|login| login.eq_ignore_ascii_case(call.param("login")));
    listed.then(|| Reply::empty(204)).found()
}

fn membership(hub: &mut Hub, call: &Call) -> Outcome<Reply> {
    is_member(hub, call).and_then(|_| ok(json!({"url": call.url, "role": "member", "state": "active"})))
}

fn teams(hub: &mut Hub, call: &Call) -> Outcome<Reply> {
    roster(&hub.site, call)?;
    call.page(hub.site.teams.keys(), |slug| hub.site.team(call.param("owner"), slug))
}

fn issue_types(hub: &mut Hub, _: &Call) -> Outcome<Reply> {
    ok(hub.site.issue_types.iter().map(|name| hub.site.issue_type_json(name)).collect())
}

fn issue_fields(hub: &mut Hub, _: &Call) -> Outcome<Reply> {
    let fields = (1..).zip(&hub.site.issue_fields).map(|(id, (name, field)): (u64, _)| {
        let options = (1..).zip(field.options()).map(|(id, name): (u64, _)| json!({"id": id, "name": name}));
        json!({
            "id": id, "node_id": format!("IF_{id}"), "name": name, "data_type": field.data_type(),
            "options": options.collect::<Value>(),
        })
    });
    ok(fields.collect())
}

fn for_apps(call: &Call) -> Outcome {
    if call.viewer.is_app_itself() { Ok(()) } else { Err(Refusal::new(401, "A JSON web token could not be decoded")) }
}

/// Every App is installed for every owner, and an installation has its owner's id.
fn installation(hub: &Hub, call: &Call, owner: &str) -> Outcome<Reply> {
    for_apps(call)?;
    let repo = hub.repos.iter().find(|repo| repo.owner().eq_ignore_ascii_case(owner)).found()?;
    let (id, site) = (Site::account_id(owner), &hub.site.url);
    // GitHub's description gives an installation's account the fields of an enterprise too.
    let more = json!({"name": owner, "slug": owner, "created_at": repo.created, "updated_at": repo.created});
    let account = merged(repo.owner_json(), more);
    ok(json!({
        "id": id, "app_id": 1, "app_slug": call.by.login, "account": account, "target_id": id,
        "target_type": "Organization", "repository_selection": "all", "permissions": {}, "events": [],
        "single_file_name": null, "suspended_by": null, "suspended_at": null,
        "created_at": repo.created, "updated_at": repo.created, "html_url": site,
        "access_tokens_url": format!("{site}/app/installations/{id}/access_tokens"),
        "repositories_url": format!("{site}/installation/repositories"),
    }))
}

fn installation_token(hub: &mut Hub, call: &Call) -> Outcome<Reply> {
    for_apps(call)?;
    let id = call.number("id")?;
    let owner = hub.repos.iter().map(|repo| repo.owner()).find(|owner| Site::account_id(owner) == id).found()?;
    let names = call.names("repositories").unwrap_or_else(|| vec!["*".into()]);
    let names: Vec<String> = names.iter().map(|name| format!("{owner}/{name}")).collect();
    if names.iter().any(|name| !name.ends_with("/*") && hub.index_of(name).is_err()) {
        return Err(Refusal::unprocessable(
            "There is at least one repository that does not exist or is not accessible.",
        ));
    }
    let permissions: Vec<(&str, &str)> = match call.body["permissions"].as_object() {
        Some(asked) => asked.iter().filter_map(|(scope, level)| Some((scope.as_str(), level.as_str()?))).collect(),
        None => APP_PERMISSIONS.split(' ').map(|scope| (scope, "write")).collect(),
    };
    let grant = Grant::app(&call.by.login, &names.iter().map(String::as_str).collect::<Vec<_>>(), &permissions);
    created(json!({"token": hub.issue_token(grant), "expires_at": call.by.at + SignedDuration::from_hours(1)}))
}

/// Gives the coding agent a task, which only a person may. Nothing here works on it.
fn start_task(hub: &mut Hub, call: &Call) -> Outcome<Reply> {
    if call.viewer.is_installation() || call.viewer.is_anonymous() {
        return Err(Refusal::new(403, "Resource not accessible by integration"));
    }
    call.required("prompt")?;
    let url = format!("{}/{}/{}/tasks/1", hub.site.url, call.param("owner"), call.param("name"));
    created(json!({"id": "1", "state": "queued", "html_url": url, "created_at": call.by.at}))
}
