//! Actions secrets and variables. A repository's and the organization's take the same requests.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use crypto_box::SecretKey;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::Route;
use super::call::{Call, Reply, created, from_base64, no_content, ok};
use crate::access::Need;
use crate::refusal::{Found, Outcome, Refusal};
use crate::state::{Hub, Store, merged};

const KEY_ID: &str = "1";

/// Lists each route for a repository and for the organization.
macro_rules! both {
    ($($method:literal $path:literal, $permission:literal, $need:ident, $handler:ident;)*) => {
        &[
            Route::across("GET /actions/organization-secrets", "secrets", |hub, _, call| {
                list_secrets(&mut hub.store, call)
            }),
            Route::across("GET /actions/organization-variables", "variables", |hub, _, call| {
                list_variables(&mut hub.store, call)
            }),
            $(
                Route::repo(concat!($method, " /actions/", $path), $permission, |repo, call| {
                    $handler(&mut repo.store, call)
                }),
                Route::global(concat!($method, " /orgs/{owner}/actions/", $path), |hub, call| {
                    $handler(of_organization(hub, call, $permission, Need::$need)?, call)
                }),
            )*
        ]
    };
}

pub(super) const ROUTES: &[Route] = both! {
    "GET" "secrets", "secrets", Read, list_secrets;
    "GET" "secrets/public-key", "secrets", Read, public_key;
    "GET" "secrets/{name}", "secrets", Read, get_secret;
    "PUT" "secrets/{name}", "secrets", Write, set_secret;
    "DELETE" "secrets/{name}", "secrets", Write, delete_secret;
    "GET" "variables", "variables", Read, list_variables;
    "POST" "variables", "variables", Write, create_variable;
    "GET" "variables/{name}", "variables", Read, get_variable;
    "PATCH" "variables/{name}", "variables", Write, update_variable;
    "DELETE" "variables/{name}", "variables", Write, delete_variable;
};

fn of_organization<'a>(hub: &'a mut Hub, call: &Call, permission: &str, need: Need) -> Outcome<&'a mut Store> {
    call.viewer.check_organization(&format!("organization-{permission}"), "admin:org", need).map(|()| &mut hub.store)
}

/// The twin guards nothing, so one fixed key serves for all sealed boxes.
fn key() -> SecretKey {
    SecretKey::from_bytes([7; 32])
}

fn public_key(_: &mut Store, _: &Call) -> Outcome<Reply> {
    ok(json!({"key_id": KEY_ID, "key": BASE64_STANDARD.encode(key().public_key().as_bytes())}))
}

fn secret_json(name: &str, at: Timestamp) -> Value {
    json!({"name": name, "created_at": at, "updated_at": at, "visibility": "all"})
}

fn variable_json(name: &str, (value, at): &(String, Timestamp)) -> Value {
    merged(secret_json(name, *at), json!({"value": value}))
}

fn name(call: &Call) -> String {
    call.param("name").to_uppercase()
}

fn list_secrets(store: &mut Store, call: &Call) -> Outcome<Reply> {
    call.page_under("secrets", &store.secrets.0, |(name, (_, at))| secret_json(name, *at))
}

fn get_secret(store: &mut Store, call: &Call) -> Outcome<Reply> {
    ok(secret_json(&name(call), store.secrets.get(&name(call)).found()?.1))
}

fn set_secret(store: &mut Store, call: &Call) -> Outcome<Reply> {
    let opened = key().unseal(&from_base64(call.required("encrypted_value")?)?).ok();
    let value = opened.filter(|_| call.text("key_id") == Some(KEY_ID));
    let value = value.ok_or_else(|| Refusal::unprocessable("Bad request - the secret was improperly encrypted"))?;
    if store.secrets.set(&name(call), &String::from_utf8_lossy(&value))? { created(json!({})) } else { no_content() }
}

fn delete_secret(store: &mut Store, call: &Call) -> Outcome<Reply> {
    store.secrets.0.remove(&name(call)).found().and_then(|_| no_content())
}

fn list_variables(store: &mut Store, call: &Call) -> Outcome<Reply> {
    call.page_under("variables", &store.variables.0, |(name, entry)| variable_json(name, entry))
}

fn get_variable(store: &mut Store, call: &Call) -> Outcome<Reply> {
    ok(variable_json(&name(call), store.variables.get(&name(call)).found()?))
}

fn create_variable(store: &mut Store, call: &Call) -> Outcome<Reply> {
    if store.variables.get(call.required("name")?).is_some() {
        return Err(Refusal::new(409, "Already exists - A variable with this name already exists"));
    }
    store.variables.set(call.required("name")?, call.required("value")?)?;
    created(json!({}))
}

fn update_variable(store: &mut Store, call: &Call) -> Outcome<Reply> {
    store.variables.get(&name(call)).found()?;
    store.variables.set(&name(call), call.required("value")?)?;
    no_content()
}

fn delete_variable(store: &mut Store, call: &Call) -> Outcome<Reply> {
    store.variables.0.remove(&name(call)).found().and_then(|_| no_content())
}
