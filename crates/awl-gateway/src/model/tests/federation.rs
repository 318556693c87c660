//! Each OIDC exchange, against a local issuer and a provider that insists on what its documentation and SDK send.

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicU32, Ordering};

use super::*;

const REQUEST_TOKEN: &str = "the-jobs-request-token";
const AUDIENCE: &str = "api://an audience&more";
const POOL: &str = "projects/1/locations/global/workloadIdentityPools/p/providers/github";
const TOKEN_EXCHANGE: &str = "urn:ietf:params:oauth:grant-type:token-exchange";
const JWT: &str = "urn:ietf:params:oauth:token-type:jwt";
const CLOUD: &str = "https://www.googleapis.com/auth/cloud-platform";

/// What a provider's token endpoint takes: its encoding, the field with the identity, and every other field.
struct Contract {
    content_type: &'static str,
    beta: Option<&'static str>,
    identity: &'static str,
    fields: Value,
}

fn header<'a>(seen: &'a Seen, name: &str) -> Option<&'a str> {
    seen.headers.get(name).map(|value| value.to_str().unwrap())
}

fn pairs(text: &str) -> BTreeMap<String, String> {
    url::form_urlencoded::parse(text.as_bytes()).into_owned().collect()
}

/// Serves GitHub's issuer at `/identity`, the exchange at `/token` and Google's impersonation at `/account`.
async fn authority(contract: Contract, life: u64) -> (url::Url, Log) {
    let (serial, unused) = (AtomicU32::new(1), Mutex::new(HashSet::new()));
    serve(move |seen| {
        let (path, query) = seen.target.split_once('?').unwrap_or((&seen.target, ""));
        let granted = match path {
            "/identity" => {
                let expected = pairs("api-version=2.0&audience=api://an+audience%26more");
                let identity = format!("identity-{}", serial.load(Ordering::Relaxed));
                unused.lock().unwrap().insert(identity.clone());
                (pairs(query) == expected && header(seen, "authorization") == Some(&format!("Bearer {REQUEST_TOKEN}")))
                    .then(|| json!({"value": identity}))
            }
            "/token" => {
                let mut sent = if contract.content_type.ends_with("json") { seen.json() } else { json!(pairs(&seen.text)) };
                let identity = sent.as_object_mut().unwrap().shift_remove(contract.identity).unwrap_or_default();
                let is_fresh = unused.lock().unwrap().remove(identity.as_str().unwrap_or_default());
                let headers = ["content-type", "anthropic-beta", "authorization"].map(|name| header(seen, name));
                (is_fresh && sent == contract.fields && headers == [Some(contract.content_type), contract.beta, None]).then(|| {
                    json!({"access_token": format!("token-{}", serial.fetch_add(1, Ordering::Relaxed)), "expires_in": life})
                })
            }
            _ => (header(seen, "authorization") == Some("Bearer token-1") && seen.json()["scope"] == json!([CLOUD]))
                .then(|| json!({"accessToken": "the-accounts-token", "expireTime": "2999-01-01T00:00:00Z"})),
        };
        let refusal = || text_response(StatusCode::BAD_REQUEST, format!("invalid_grant: {}", seen.text));
        granted.map_or_else(refusal, |grant| json_response(StatusCode::OK, &grant))
    })
    .await
}

async fn rig(authority: &url::Url, exchange: Exchange, answer: fn(&Seen) -> Response) -> Rig {
    let url = authority.join("/identity?api-version=2.0").unwrap();
    let issuer = Issuer { url, token: Secret::new(REQUEST_TOKEN), audience: AUDIENCE.into() };
    let federation = Federation::new(issuer, authority.join("/token").unwrap(), exchange);
    Rig::new(|settings| settings.upstream.key = Key::Federated(Box::new(federation)), answer).await
}

fn bearers(rig: &Rig) -> Vec<String> {
    rig.log.lock().unwrap().iter().map(|seen| header(seen, "authorization").unwrap().replace("Bearer ", "")).collect()
}

fn openai() -> (Contract, Exchange) {
    let fields = json!({"grant_type": TOKEN_EXCHANGE, "subject_token_type": JWT, "identity_provider_id": "idp",
        "service_account_id": "svc"});
    let contract = Contract { content_type: "application/json", beta: None, identity: "subject_token", fields };
    (contract, Exchange::OpenAi { identity_provider: "idp".into(), service_account: "svc".into() })
}

#[tokio::test]
async fn anthropic_takes_a_jwt_bearer_grant_and_its_beta_headers() {
    let fields = json!({"grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer", "federation_rule_id": "rule",
        "organization_id": "org", "service_account_id": "svc", "workspace_id": "ws"});
    let beta = Some("oauth-2025-04-20,oidc-federation-2026-04-01");
    let (url, _) =
        authority(Contract { content_type: "application/json", beta, identity: "assertion", fields }, 600).await;
    let [rule, organization, service_account, workspace] = ["rule", "org", "svc", "ws"].map(String::from);
    let rig =
        rig(&url, Exchange::Anthropic { rule, organization, service_account, workspace: Some(workspace) }, one_credit)
            .await;
    assert_eq!(rig.ask(HAIKU).await.0, 200);
    assert_eq!(bearers(&rig), ["token-1"]);
    let seen = rig.log.lock().unwrap().remove(0);
    assert_eq!((header(&seen, "anthropic-beta"), header(&seen, "x-api-key")), (Some("a-beta,oauth-2025-04-20"), None));
}

#[tokio::test]
async fn openai_takes_a_token_exchange_which_parallel_calls_share() {
    let (contract, exchange) = openai();
    let rig = rig(&authority(contract, 600).await.0, exchange, one_credit).await;
    futures_util::future::join_all((0..3).map(|_| rig.ask(HAIKU))).await;
    assert_eq!(bearers(&rig), ["token-1"; 3]);
}

#[tokio::test]
async fn azure_takes_a_client_assertion() {
    let fields = json!({"grant_type": "client_credentials", "client_id": "app", "scope": "https://a.example/.default",
        "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"});
    let content_type = "application/x-www-form-urlencoded";
    let (url, _) = authority(Contract { content_type, beta: None, identity: "client_assertion", fields }, 600).await;
    let rig =
        rig(&url, Exchange::Azure { client: "app".into(), scope: "https://a.example/.default".into() }, one_credit)
            .await;
    rig.ask(HAIKU).await;
    assert_eq!(bearers(&rig), ["token-1"]);
}

#[tokio::test]
async fn google_takes_a_token_exchange_and_then_acts_as_the_service_account() {
    let fields = json!({"grant_type": TOKEN_EXCHANGE, "audience": format!("//iam.googleapis.com/{POOL}"), "scope": CLOUD,
        "requested_token_type": "urn:ietf:params:oauth:token-type:access_token", "subject_token_type": JWT});
    let content_type = "application/x-www-form-urlencoded";
    let (url, _) = authority(Contract { content_type, beta: None, identity: "subject_token", fields }, 0).await;
    let exchange = Exchange::Google { identity_provider: POOL.into(), impersonate: url.join("/account").ok() };
    let rig = rig(&url, exchange, one_credit).await;
    rig.ask(HAIKU).await;
    rig.ask(HAIKU).await;
    assert_eq!(bearers(&rig), ["the-accounts-token"; 2]);
}

#[tokio::test]
async fn a_token_is_replaced_when_it_grows_old_or_is_turned_down() {
    let (contract, exchange) = openai();
    let short_lived = rig(&authority(contract, 0).await.0, exchange, one_credit).await;
    short_lived.ask(HAIKU).await;
    short_lived.ask(HAIKU).await;
    assert_eq!(bearers(&short_lived), ["token-1", "token-2"]);

    let (contract, exchange) = openai();
    let refuse_first = |seen: &Seen| match header(seen, "authorization") {
        Some("Bearer token-1") => text_response(StatusCode::UNAUTHORIZED, ""),
        _ => one_credit(seen),
    };
    let revoked = rig(&authority(contract, 600).await.0, exchange, refuse_first).await;
    assert_eq!(revoked.ask(HAIKU).await.0, 200);
    assert_eq!(bearers(&revoked), ["token-1", "token-2"]);
}

#[tokio::test]
async fn a_refused_exchange_is_explained_without_the_identity_and_costs_nothing() {
    let wrong = Exchange::OpenAi { identity_provider: "other".into(), service_account: "svc".into() };
    let rig = rig(&authority(openai().0, 600).await.0, wrong, one_credit).await;
    let (status, text) = rig.ask(HAIKU).await;
    assert!(status == 403 && text.contains("invalid_grant") && !text.contains("identity-1"), "{status} {text}");
    assert_eq!((rig.proxy.spend().turns, bearers(&rig).len()), (0, 0));
}
