//! Where the Policy's provider is, and what proves to it who is calling.

use awl_gateway::model::{Exchange, Federation, Issuer, Key, Upstream};
use awl_policy::engine::{AzureCloud, EngineConfig, Issuing, Oidc, Provider};
use awl_policy::wire;
use awl_syntax::Credential;
use awl_text::Secret;
use http::header::{AUTHORIZATION, USER_AGENT};
use http::{HeaderMap, HeaderName, HeaderValue};
use reqwest::Url;

use super::Error;
use crate::Job;

/// Copilot refuses a call without an integration that it knows. This is the one for agentic workflows.
const COPILOT_INTEGRATION: &str = "agentic-workflows";

pub(super) fn upstream(job: &Job, config: &EngineConfig) -> Result<Upstream, Error> {
    let base = base(job, config)?;
    let key = match config.oidc() {
        // A stand-in for the provider must not be given a real token, and needs none.
        Some(oidc) if job.env.get(wire::MODEL_URL).is_none() => Key::Federated(Box::new(federation(job, oidc)?)),
        _ => fixed_key(job, config, &base)?,
    };
    Ok(Upstream { provider: config.provider(), headers: headers(job, config)?, base, key, roots: roots(job)? })
}

/// The authorities that the firewall trusts too. Detection has no checkout, so a file in one is not there for it.
fn roots(job: &Job) -> Result<Vec<reqwest::Certificate>, Error> {
    let mut trusted = awl_gateway::egress::Upstream::from_env(&job.env)?;
    let named = job.policy.sandbox.settings().and_then(|settings| settings.ca_cert.as_deref());
    if let Some((name, pem)) = named.and_then(|name| Some((name, std::fs::read(job.workspace.join(name)).ok()?))) {
        trusted.trust(name, &pem)?;
    }
    Ok(trusted.authorities().to_vec())
}

fn parse(url: &str, setting: &'static str) -> Result<Url, Error> {
    Url::parse(url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or(Error::Setting(setting))
}

/// The address up to and including the API's version.
fn base(job: &Job, config: &EngineConfig) -> Result<Url, Error> {
    let provider = config.provider();
    let vertex = config.oidc().filter(|oidc| oidc.provider == Issuing::Gcp && job.env.get(wire::MODEL_URL).is_none());
    let mut url = match (job.env.get(wire::MODEL_URL), &config.url, &config.api_target) {
        (Some(stand_in), ..) => parse(stand_in, wire::MODEL_URL)?,
        (_, Some(url), _) => parse(url.expose().unwrap_or_default(), "engine.url")?,
        // The key is for that endpoint, and must not go to the provider's own because a secret is unset.
        _ if config.own_endpoint => return Err(Error::Setting("engine.url")),
        (.., Some(host)) => parse(&format!("https://{}", host.trim_start_matches("https://")), "engine.api-target")?,
        _ => parse(
            &format!("https://{}", usual_host(provider, vertex, &job.context.server_url)),
            "engine.auth.location",
        )?,
    };
    let path = url.path().trim_end_matches('/');
    let path = match (provider, vertex) {
        (Provider::Google, Some(oidc)) => {
            let own = oidc
                .workload_identity_provider
                .as_deref()
                .and_then(|name| name.split("projects/").nth(1)?.split('/').next());
            let project = oidc.project.as_deref().or(own).ok_or(Error::Setting("engine.auth.project"))?;
            format!("{path}/v1/projects/{project}/locations/{}/publishers/google", oidc.location)
        }
        (Provider::Google, None) => format!("{}/v1beta", path.trim_end_matches("/v1beta")),
        (Provider::Anthropic, _) => format!("{}/v1", path.trim_end_matches("/v1")),
        (Provider::OpenAi, _) if path.is_empty() => if is_azure(config, &url) { "/openai/v1" } else { "/v1" }.into(),
        (Provider::OpenAi | Provider::Copilot, _) => path.to_owned(),
    };
    url.set_path(&path);
    Ok(url)
}

fn usual_host(provider: Provider, vertex: Option<&Oidc>, server_url: &str) -> String {
    let server = server_url.split("://").last().unwrap_or_default().trim_end_matches('/');
    match (provider, vertex.map(|oidc| oidc.location.as_str())) {
        (Provider::Anthropic, _) => "api.anthropic.com".into(),
        (Provider::OpenAi, _) => "api.openai.com".into(),
        (Provider::Google, None) => "generativelanguage.googleapis.com".into(),
        (Provider::Google, Some("global")) => "aiplatform.googleapis.com".into(),
        (Provider::Google, Some(region)) => format!("{region}-aiplatform.googleapis.com"),
        (Provider::Copilot, _) if server.ends_with(".ghe.com") => format!("copilot-api.{server}"),
        // `awl try` has a local GitHub, but a real Copilot.
        (Provider::Copilot, _) if server == "github.com" || server_url.starts_with("http:") => {
            "api.githubcopilot.com".into()
        }
        (Provider::Copilot, _) => "api.enterprise.githubcopilot.com".into(),
    }
}

fn is_azure(config: &EngineConfig, url: &Url) -> bool {
    url.host_str().is_some_and(|host| host.ends_with(".azure.com"))
        || config.key_header.as_deref() == Some("api-key")
        || config.oidc().is_some_and(|oidc| oidc.provider == Issuing::Azure)
}

fn fixed_key(job: &Job, config: &EngineConfig, base: &Url) -> Result<Key, Error> {
    let (provider, variables) = (config.provider(), config.provider().key_variables());
    // An engine that `awl try` put in the workflow's place may have a provider for which the Policy carries no key.
    let from_env =
        || variables.iter().find_map(|name| job.env.get(name)).filter(|_| provider != job.policy.engine.provider());
    let key = config.key.as_ref().and_then(Credential::expose).map(str::trim).filter(|key| !key.is_empty());
    let key = match key.or_else(|| from_env().filter(|_| config.url.is_none()).inspect(|key| job.recorder.mask([*key])))
    {
        Some(key) if provider == Provider::Copilot && key.starts_with("gho_") => return Err(Error::OAuthToken),
        Some(key) => key,
        None if job.env.get(wire::MODEL_URL).is_some() => "no-key",
        None if config.url.is_some() => return Ok(Key::None),
        None => return Err(Error::NoKey(variables[variables.len() - 1])),
    };
    let header = config.key_header.as_deref().unwrap_or(match provider {
        Provider::Anthropic => "x-api-key",
        Provider::Google => "x-goog-api-key",
        Provider::OpenAi | Provider::Copilot => "authorization",
    });
    let header = HeaderName::try_from(header).map_err(|_| Error::Setting("engine.key-header"))?;
    let host = base.host_str().unwrap_or_default();
    let for_enterprises =
        host.ends_with(".ghe.com") || host.starts_with("api.enterprise.") || host.starts_with("api.business.");
    let prefix = match header {
        AUTHORIZATION if provider == Provider::Copilot && for_enterprises => "token ",
        AUTHORIZATION => "Bearer ",
        _ => "",
    };
    Ok(Key::Fixed { header, prefix, secret: Secret::new(key) })
}

fn headers(job: &Job, config: &EngineConfig) -> Result<HeaderMap, Error> {
    let invalid = || Error::Setting("engine.headers");
    let interaction = format!("{}-{}", job.context.run_id, job.context.attempt);
    let mut pairs = Vec::new();
    if config.provider() == Provider::Copilot {
        let integration = config.env.get("COPILOT_INTEGRATION_ID").map_or(COPILOT_INTEGRATION, String::as_str);
        // The interaction is the key of Copilot's prompt cache, so it is the same for a whole run.
        pairs.extend([("copilot-integration-id", integration), ("x-interaction-id", &interaction)]);
    }
    pairs.extend(config.user_agent.as_deref().map(|agent| (USER_AGENT.as_str(), agent)));
    let lines = config.headers.as_ref().and_then(Credential::expose).unwrap_or_default().lines();
    for line in lines.filter(|line| !line.trim().is_empty()) {
        pairs.push(line.split_once(':').ok_or_else(invalid)?);
    }
    let header =
        |(name, value): (&str, &str)| Some((name.trim().parse().ok()?, HeaderValue::from_str(value.trim()).ok()?));
    let mut headers = HeaderMap::new();
    for pair in pairs {
        let (name, value): (HeaderName, _) = header(pair).ok_or_else(invalid)?;
        headers.insert(name, value);
    }
    Ok(headers)
}

fn federation(job: &Job, oidc: &Oidc) -> Result<Federation, Error> {
    let need = |value: &Option<String>, setting| value.clone().ok_or(Error::Setting(setting));
    let (exchange, token_url, audience) = match oidc.provider {
        Issuing::Anthropic => {
            let exchange = Exchange::Anthropic {
                rule: need(&oidc.federation_rule_id, "engine.auth.federation-rule-id")?,
                organization: need(&oidc.organization_id, "engine.auth.organization-id")?,
                service_account: need(&oidc.service_account_id, "engine.auth.service-account-id")?,
                workspace: oidc.workspace_id.clone(),
            };
            (exchange, "https://api.anthropic.com/v1/oauth/token".into(), "https://api.anthropic.com".into())
        }
        Issuing::OpenAi => {
            let exchange = Exchange::OpenAi {
                identity_provider: need(&oidc.identity_provider_id, "engine.auth.identity-provider-id")?,
                service_account: need(&oidc.service_account_id, "engine.auth.service-account-id")?,
            };
            (exchange, "https://auth.openai.com/oauth/token".into(), need(&oidc.audience, "engine.auth.audience")?)
        }
        Issuing::Azure => {
            let (host, audience) = match oidc.azure_cloud {
                AzureCloud::Public => ("login.microsoftonline.com", "api://AzureADTokenExchange"),
                AzureCloud::UsGovernment => ("login.microsoftonline.us", "api://AzureADTokenExchangeUSGov"),
                AzureCloud::China => ("login.chinacloudapi.cn", "api://AzureADTokenExchangeChina"),
            };
            let client = need(&oidc.azure_client_id, "engine.auth.azure-client-id")?;
            let tenant = need(&oidc.azure_tenant_id, "engine.auth.azure-tenant-id")?;
            let exchange = Exchange::Azure { client, scope: oidc.azure_scope.clone() };
            (exchange, format!("https://{host}/{tenant}/oauth2/v2.0/token"), audience.into())
        }
        Issuing::Gcp => {
            let name = need(&oidc.workload_identity_provider, "engine.auth.workload-identity-provider")?;
            let name = name.trim_start_matches("//iam.googleapis.com/").to_owned();
            let impersonate = oidc.service_account.as_ref().map(|account| {
                let accounts = "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts";
                parse(&format!("{accounts}/{account}:generateAccessToken"), "engine.auth.service-account")
            });
            let audience = format!("https://iam.googleapis.com/{name}");
            let exchange = Exchange::Google { identity_provider: name, impersonate: impersonate.transpose()? };
            (exchange, "https://sts.googleapis.com/v1/token".into(), audience)
        }
    };
    let variable = |name| job.env.get(name).ok_or(Error::NoIdentity);
    let issuer = Issuer {
        url: parse(variable("ACTIONS_ID_TOKEN_REQUEST_URL")?, "ACTIONS_ID_TOKEN_REQUEST_URL")?,
        token: Secret::new(variable("ACTIONS_ID_TOKEN_REQUEST_TOKEN")?),
        audience: oidc.audience.clone().unwrap_or(audience),
    };
    Ok(Federation::new(
        issuer,
        parse(oidc.token_url.as_ref().unwrap_or(&token_url), "engine.auth.token-url")?,
        exchange,
    ))
}
