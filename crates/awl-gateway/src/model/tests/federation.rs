//! Each OIDC exchange, from the workflow's settings to the call, against a local issuer.
//!
//! The contracts are those of Anthropic's reference for workload identity federation, OpenAI's guide to it and Python
//! SDK, Microsoft Entra's client credentials flow, and the discovery documents of Google's STS, IAM and IAM Credentials.
//! The identity is handed out as `@actions/core` asks for it.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use awl_policy::engine::Oidc;
use awl_syntax::Config;

use super::*;
use crate::model::exchange::Exchange;

const REQUEST_TOKEN: &str = "the-jobs-request-token";
const POOL: &str = "projects/1/locations/global/workloadIdentityPools/p/providers/github";
const ACCOUNT_PATH: &str = "/v1/projects/-/serviceAccounts/agent@demo.example:generateAccessToken";
const TOKEN_EXCHANGE: &str = "urn:ietf:params:oauth:grant-type:token-exchange";
const JWT: &str = "urn:ietf:params:oauth:token-type:jwt";
const CLOUD: &str = "https://www.googleapis.com/auth/cloud-platform";
const FORM: &str = "application/x-www-form-urlencoded";

/// A workflow's `engine.auth`, and what its provider insists on.
struct Case {
    auth: Value,
    token_url: &'static str,
    audience: String,
    content_type: &'static str,
    beta: Option<&'static str>,
    identity: &'static str,
    fields: Value,
    /// What the provider answers beside the token.
    grant: Value,
}

fn anthropic() -> Case {
    Case {
        auth: json!({"provider": "anthropic", "federation-rule-id": "fdrl_1", "organization-id": "org",
            "service-account-id": "svac_1", "workspace-id": "wrkspc_1"}),
        token_url: "https://api.anthropic.com/v1/oauth/token",
        audience: "https://api.anthropic.com".into(),
        content_type: "application/json",
        beta: Some("oauth-2025-04-20,oidc-federation-2026-04-01"),
        identity: "assertion",
        fields: json!({"grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer", "federation_rule_id": "fdrl_1",
            "organization_id": "org", "service_account_id": "svac_1", "workspace_id": "wrkspc_1"}),
        grant: json!({"token_type": "Bearer", "expires_in": 600, "scope": "workspace:developer"}),
    }
}

fn openai() -> Case {
    let audience = "https://api.openai.com/v1?a b&c";
    Case {
        auth: json!({"provider": "openai", "identity-provider-id": "idp", "service-account-id": "svc",
            "audience": audience}),
        token_url: "https://auth.openai.com/oauth/token",
        audience: audience.into(),
        content_type: "application/json",
        beta: None,
        identity: "subject_token",
        fields: json!({"grant_type": TOKEN_EXCHANGE, "subject_token_type": JWT, "identity_provider_id": "idp",
            "service_account_id": "svc"}),
        grant: json!({"expires_in": 600.0}),
    }
}

fn azure(cloud: &str, token_url: &'static str, audience: &str, scope: &str) -> Case {
    Case {
        auth: json!({"azure-tenant-id": "tenant", "azure-client-id": "app", "azure-cloud": cloud}),
        token_url,
        audience: audience.into(),
        content_type: FORM,
        beta: None,
        identity: "client_assertion",
        fields: json!({"grant_type": "client_credentials", "client_id": "app", "scope": scope,
            "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"}),
        grant: json!({"token_type": "bearer", "expires_in": 600}),
    }
}

fn google() -> Case {
    let access_token = "urn:ietf:params:oauth:token-type:access_token";
    Case {
        auth: json!({"provider": "gcp", "workload-identity-provider": POOL}),
        token_url: "https://sts.googleapis.com/v1/token",
        audience: format!("https://iam.googleapis.com/{POOL}"),
        content_type: FORM,
        beta: None,
        identity: "subject_token",
        fields: json!({"grant_type": TOKEN_EXCHANGE, "audience": format!("//iam.googleapis.com/{POOL}"), "scope": CLOUD,
            "requested_token_type": access_token, "subject_token_type": JWT}),
        grant: json!({"token_type": "Bearer", "expires_in": 600, "issued_token_type": access_token}),
    }
}

fn cases() -> [Case; 6] {
    [
        anthropic(),
        openai(),
        google(),
        azure(
            "public",
            "https://login.microsoftonline.com/tenant/oauth2/v2.0/token",
            "api://AzureADTokenExchange",
            "https://cognitiveservices.azure.com/.default",
        ),
        azure(
            "usgovernment",
            "https://login.microsoftonline.us/tenant/oauth2/v2.0/token",
            "api://AzureADTokenExchangeUSGov",
            "https://cognitiveservices.azure.us/.default",
        ),
        azure(
            "china",
            "https://login.chinacloudapi.cn/tenant/oauth2/v2.0/token",
            "api://AzureADTokenExchangeChina",
            "https://cognitiveservices.azure.cn/.default",
        ),
    ]
}

impl Case {
    fn with(mut self, key: &str, value: &str) -> Self {
        self.auth[key] = value.into();
        self
    }

    fn oidc(&self) -> Oidc {
        let mut auth = self.auth.clone();
        auth["type"] = "github-oidc".into();
        Oidc::from_json(&auth).unwrap()
    }

    /// A proxy whose exchanges go to an [`Authority`] on loopback, with their paths as they are.
    async fn rig(self, answer: fn(&Seen) -> Response) -> (Rig, Arc<Authority>) {
        let oidc = self.oidc();
        let authority =
            Arc::new(Authority { case: self, serial: 0.into(), unused: Mutex::default(), down: false.into() });
        let served = authority.clone();
        let (local, _) = serve(move |seen| served.answer(seen)).await;
        let issuer =
            Issuer { url: local.join("/identity?api-version=2.0").unwrap(), token: Secret::new(REQUEST_TOKEN) };
        let mut federation = Federation::new(issuer, &oidc).unwrap();
        let Exchange { token_url, account_url, .. } = &mut federation.exchange;
        account_url.iter_mut().chain([token_url]).for_each(|url| *url = local.join(url.path()).unwrap());
        (Rig::new(|settings| settings.upstream.key = Key::Federated(Box::new(federation)), answer).await, authority)
    }
}

/// GitHub's issuer, the provider's token endpoint and Google's service accounts.
struct Authority {
    case: Case,
    serial: AtomicU32,
    /// The audience of each identity that has not been presented yet.
    unused: Mutex<HashMap<String, String>>,
    down: AtomicBool,
}

impl Authority {
    fn answer(&self, seen: &Seen) -> Response {
        let (path, query) = seen.target.split_once('?').unwrap_or((&seen.target, ""));
        let granted = match (seen.method.as_str(), path) {
            _ if self.down.load(Ordering::Relaxed) => return text_response(StatusCode::SERVICE_UNAVAILABLE, ""),
            ("GET", "/identity") => self.identity(seen, pairs(query)),
            ("POST", ACCOUNT_PATH) => account_token(seen),
            ("POST", path) if self.case.token_url.parse::<url::Url>().unwrap().path() == path => self.token(seen),
            _ => None,
        };
        let refusal = || text_response(StatusCode::BAD_REQUEST, format!("invalid_grant: {}", seen.text));
        granted.map_or_else(refusal, |grant| json_response(StatusCode::OK, &grant))
    }

    fn identity(&self, seen: &Seen, mut query: BTreeMap<String, String>) -> Option<Value> {
        let identity = format!("identity-{}", self.serial.fetch_add(1, Ordering::Relaxed) + 1);
        self.unused.lock().unwrap().insert(identity.clone(), query.remove("audience")?);
        (query == pairs("api-version=2.0") && bearer(seen) == Some(REQUEST_TOKEN)).then(|| json!({"value": identity}))
    }

    fn token(&self, seen: &Seen) -> Option<Value> {
        let case = &self.case;
        let mut sent = if case.content_type == FORM { json!(pairs(&seen.text)) } else { seen.json() };
        let identity = sent.as_object_mut()?.shift_remove(case.identity)?;
        let audience = self.unused.lock().unwrap().remove(identity.as_str()?)?;
        // Google's documentation warns that an `Authorization` header can make the request fail.
        let headers = ["content-type", "anthropic-beta", "authorization"].map(|name| header(seen, name));
        let mut grant = case.grant.clone();
        grant["access_token"] = identity.as_str()?.replace("identity", "token").into();
        (audience == case.audience && sent == case.fields && headers == [Some(case.content_type), case.beta, None])
            .then_some(grant)
    }
}

fn account_token(seen: &Seen) -> Option<Value> {
    let until = jiff::Timestamp::now() + Duration::from_secs(3600);
    let token = format!("account-{}", bearer(seen).filter(|token| token.starts_with("token-"))?);
    (seen.json() == json!({"scope": [CLOUD]})).then(|| json!({"accessToken": token, "expireTime": until.to_string()}))
}

fn header<'a>(seen: &'a Seen, name: &str) -> Option<&'a str> {
    seen.headers.get(name).map(|value| value.to_str().unwrap())
}

fn bearer(seen: &Seen) -> Option<&str> {
    header(seen, "authorization")?.strip_prefix("Bearer ")
}

fn pairs(text: &str) -> BTreeMap<String, String> {
    url::form_urlencoded::parse(text.as_bytes()).into_owned().collect()
}

/// Lets `seconds` pass, makes a call, and gives the token that the provider saw.
async fn token_after(rig: &Rig, seconds: u64) -> String {
    let Key::Federated(federation) = &rig.proxy.0.settings.upstream.key else { panic!("the key is fixed") };
    federation.age(Duration::from_secs(seconds)).await;
    let (status, text) = rig.ask(HAIKU).await;
    assert_eq!(status, 200, "{text}");
    bearer(rig.log.lock().unwrap().last().unwrap()).unwrap().to_owned()
}

#[test]
fn the_default_addresses_are_the_providers_own() {
    for case in cases() {
        assert_eq!(Exchange::new(&case.oidc()).unwrap().token_url.as_str(), case.token_url);
    }
    let account = Exchange::new(&google().with("service-account", "agent@demo.example").oidc()).unwrap().account_url;
    assert_eq!(account.unwrap().as_str(), format!("https://iamcredentials.googleapis.com{ACCOUNT_PATH}"));
    for prefix in ["//iam.googleapis.com/", "https://iam.googleapis.com/"] {
        let whole = google().with("workload-identity-provider", &format!("{prefix}{POOL}"));
        assert_eq!(Exchange::new(&whole.oidc()).unwrap().audience, whole.audience);
    }
}

#[test]
fn the_identity_is_never_sent_in_the_clear() {
    let is_accepted = |url| Exchange::new(&anthropic().with("token-url", url).oidc()).is_ok();
    let urls = ["https://example.com/token", "http://localhost:1/token", "http://example.com/token", "example.com"];
    assert_eq!(urls.map(is_accepted), [true, true, false, false]);
}

#[tokio::test]
async fn each_provider_grants_a_token_which_is_replaced_late_in_its_life() {
    for case in cases() {
        let (rig, _) = case.rig(one_credit).await;
        let tokens = [token_after(&rig, 0).await, token_after(&rig, 400).await, token_after(&rig, 60).await];
        assert_eq!(tokens, ["token-1", "token-1", "token-2"]);
    }
}

#[tokio::test]
async fn google_acts_as_the_service_account_for_as_long_as_its_token_lives() {
    let (rig, _) = google().with("service-account", "agent@demo.example").rig(one_credit).await;
    let tokens = [token_after(&rig, 0).await, token_after(&rig, 2600).await, token_after(&rig, 200).await];
    assert_eq!(tokens, ["account-token-1", "account-token-1", "account-token-2"]);
}

#[tokio::test]
async fn anthropic_gets_the_beta_that_admits_a_bearer_token() {
    let (rig, _) = anthropic().rig(one_credit).await;
    rig.ask(HAIKU).await;
    let seen = rig.log.lock().unwrap().remove(0);
    assert_eq!((header(&seen, "anthropic-beta"), header(&seen, "x-api-key")), (Some("a-beta,oauth-2025-04-20"), None));
}

#[tokio::test]
async fn parallel_calls_share_one_exchange() {
    let (rig, authority) = openai().rig(one_credit).await;
    futures_util::future::join_all((0..3).map(|_| rig.ask(HAIKU))).await;
    assert_eq!((rig.proxy.spend().turns, authority.serial.load(Ordering::Relaxed)), (3, 1));
}

#[tokio::test]
async fn a_valid_token_serves_while_its_successor_cannot_be_had() {
    let (rig, authority) = openai().rig(one_credit).await;
    token_after(&rig, 0).await;
    authority.down.store(true, Ordering::Relaxed);
    assert_eq!(token_after(&rig, 500).await, "token-1");
    authority.down.store(false, Ordering::Relaxed);
    assert_eq!(token_after(&rig, 0).await, "token-2");
}

#[tokio::test]
async fn a_token_that_is_turned_down_is_replaced() {
    let refuse_first = |seen: &Seen| match bearer(seen) {
        Some("token-1") => text_response(StatusCode::UNAUTHORIZED, ""),
        _ => one_credit(seen),
    };
    assert_eq!(token_after(&openai().rig(refuse_first).await.0, 0).await, "token-2");
}

#[tokio::test]
async fn a_failed_exchange_is_explained_without_the_identity_and_costs_nothing() {
    for (case, reason) in [
        (openai().with("identity-provider-id", "other"), "invalid_grant"),
        (anthropic().with("audience", "other"), "invalid_grant"),
        (Case { grant: json!({"token_type": "DPoP"}), ..anthropic() }, "not a bearer token"),
    ] {
        let (rig, _) = case.rig(one_credit).await;
        let (status, text) = rig.ask(HAIKU).await;
        assert!(status == 403 && text.contains(reason) && !text.contains("identity-1"), "{status} {text}");
        assert_eq!((rig.proxy.spend().turns, rig.log.lock().unwrap().len()), (0, 0));
    }
}
