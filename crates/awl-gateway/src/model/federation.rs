//! Keyless access: the job's OIDC identity, exchanged for a provider's short-lived token.

use std::time::{Duration, Instant};

use awl_text::Secret;
use http::{HeaderMap, HeaderValue};
use reqwest::{Certificate, RequestBuilder};
use serde_json::{Value, json};
use tokio::sync::Mutex;
use url::Url;

use super::Error;
use super::upstream::{client_for, describe};

const TIMEOUT: Duration = Duration::from_secs(30);
const PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];

/// A token is replaced after this share of its life.
const REFRESH_AT: f64 = 0.75;

/// Assumed when the provider does not say.
const SHORTEST_LIFE: u64 = 300;

const TOKEN_EXCHANGE: &str = "urn:ietf:params:oauth:grant-type:token-exchange";
const JWT: &str = "urn:ietf:params:oauth:token-type:jwt";
const GOOGLE_SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const ANTHROPIC_BETA: &str = "oauth-2025-04-20";

/// What each provider wants beside the identity token.
#[derive(Debug)]
pub enum Exchange {
    Anthropic {
        rule: String,
        organization: String,
        service_account: String,
        workspace: Option<String>,
    },
    OpenAi {
        identity_provider: String,
        service_account: String,
    },
    Azure {
        client: String,
        scope: String,
    },
    /// `impersonate` is the service account's `generateAccessToken` address.
    Google {
        identity_provider: String,
        impersonate: Option<Url>,
    },
}

/// Where the job gets its identity token: Actions' `ACTIONS_ID_TOKEN_REQUEST_URL` and `_TOKEN`.
#[derive(Debug)]
pub struct Issuer {
    pub url: Url,
    pub token: Secret,
    pub audience: String,
}

/// A source of provider tokens that refreshes itself.
#[derive(Debug)]
pub struct Federation {
    issuer: Issuer,
    token_url: Url,
    exchange: Exchange,
    /// Locked while a token is fetched, so that parallel calls share one exchange.
    current: Mutex<Option<(Secret, Instant)>>,
}

impl Federation {
    pub fn new(issuer: Issuer, token_url: Url, exchange: Exchange) -> Self {
        Self { issuer, token_url, exchange, current: Mutex::new(None) }
    }

    pub(super) async fn token(&self, roots: &[Certificate]) -> Result<Secret, Error> {
        let mut current = self.current.lock().await;
        if let Some((token, _)) = current.as_ref().filter(|(_, stale_at)| Instant::now() < *stale_at) {
            return Ok(token.clone());
        }
        let asked = Instant::now();
        let mut pauses = PAUSES.into_iter();
        // Each attempt starts from a new identity token, since a provider may accept one only once.
        let (token, life) = loop {
            match (self.fetch(roots).await, pauses.next()) {
                (Err(Error::Federation { transient: true, .. }), Some(pause)) => tokio::time::sleep(pause).await,
                (outcome, _) => break outcome?,
            }
        };
        *current = Some((token.clone(), asked + Duration::from_secs(life.min(86_400)).mul_f64(REFRESH_AT)));
        Ok(token)
    }

    /// Forgets a token that the provider has turned down.
    pub(super) async fn forget(&self, refused: &Secret) {
        self.current.lock().await.take_if(|(token, _)| token == refused);
    }

    pub(super) fn add_headers(&self, headers: &mut HeaderMap) {
        if let Exchange::Anthropic { .. } = self.exchange {
            let asked = headers.get_all("anthropic-beta").iter().filter_map(|betas| betas.to_str().ok());
            let betas: Vec<_> = asked.chain([ANTHROPIC_BETA]).collect();
            if let Ok(betas) = HeaderValue::try_from(betas.join(",")) {
                headers.insert("anthropic-beta", betas);
            }
        }
    }

    async fn fetch(&self, roots: &[Certificate]) -> Result<(Secret, u64), Error> {
        let Issuer { url, token, audience } = &self.issuer;
        let request =
            client_for(url, roots)?.get(url.clone()).query(&[("audience", audience)]).bearer_auth(token.expose());
        let (identity, _) = grant("GitHub's OIDC issuer", request, token, "value").await?;
        let request = self.exchange_request(&client_for(&self.token_url, roots)?, identity.expose());
        let (token, life) = grant("the provider's token exchange", request, &identity, "access_token").await?;
        let Exchange::Google { impersonate: Some(url), .. } = &self.exchange else { return Ok((token, life)) };
        let body = json!({"scope": [GOOGLE_SCOPE], "lifetime": "3600s"});
        let request = client_for(url, roots)?.post(url.clone()).bearer_auth(token.expose()).json(&body);
        grant("the service account", request, &token, "accessToken").await
    }

    fn exchange_request(&self, client: &reqwest::Client, identity: &str) -> RequestBuilder {
        let post = client.post(self.token_url.clone());
        match &self.exchange {
            Exchange::Anthropic { rule, organization, service_account, workspace } => {
                let mut body = json!({
                    "grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer",
                    "assertion": identity,
                    "federation_rule_id": rule,
                    "organization_id": organization,
                    "service_account_id": service_account,
                });
                if let Some(workspace) = workspace {
                    body["workspace_id"] = workspace.as_str().into();
                }
                post.header("anthropic-beta", format!("{ANTHROPIC_BETA},oidc-federation-2026-04-01")).json(&body)
            }
            Exchange::OpenAi { identity_provider, service_account } => post.json(&json!({
                "grant_type": TOKEN_EXCHANGE,
                "subject_token": identity,
                "subject_token_type": JWT,
                "identity_provider_id": identity_provider,
                "service_account_id": service_account,
            })),
            Exchange::Azure { client, scope } => post.form(&[
                ("grant_type", "client_credentials"),
                ("client_id", client),
                ("scope", scope),
                ("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"),
                ("client_assertion", identity),
            ]),
            Exchange::Google { identity_provider, .. } => post.form(&[
                ("grant_type", TOKEN_EXCHANGE),
                ("audience", &format!("//iam.googleapis.com/{identity_provider}")),
                ("scope", GOOGLE_SCOPE),
                ("requested_token_type", "urn:ietf:params:oauth:token-type:access_token"),
                ("subject_token_type", JWT),
                ("subject_token", identity),
            ]),
        }
    }
}

/// Sends a request that presents `proof`, and reads the token in `field` of the answer with its life in seconds.
async fn grant(
    party: &'static str,
    request: RequestBuilder,
    proof: &Secret,
    field: &str,
) -> Result<(Secret, u64), Error> {
    let failed = |transient, reason| Error::Federation { party, transient, reason };
    let response = request.timeout(TIMEOUT).send().await.map_err(|error| failed(true, describe(error)))?;
    let status = response.status();
    let text = response.text().await.map_err(|error| failed(true, describe(error)))?;
    if !status.is_success() {
        let text: String = text.replace(proof.expose(), awl_text::MASK).chars().take(500).collect();
        return Err(failed(status.is_server_error() || status == 429, format!("{status}: {text}")));
    }
    let answer: Value = serde_json::from_str(&text).unwrap_or_default();
    let token = answer[field].as_str().ok_or_else(|| failed(false, format!("its answer has no `{field}`")))?;
    let until = answer["expireTime"].as_str().and_then(|time| time.parse::<jiff::Timestamp>().ok());
    let left = until.and_then(|until| u64::try_from(until.as_second() - jiff::Timestamp::now().as_second()).ok());
    Ok((Secret::new(token), answer["expires_in"].as_u64().or(left).unwrap_or(SHORTEST_LIFE)))
}
