//! What each provider wants in return for a token, and where.

use awl_policy::engine::{AzureCloud, Issuing, Oidc};
use url::Url;

use super::Error;
use super::upstream::is_loopback;

pub(super) const GOOGLE_SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";

const TOKEN_EXCHANGE: &str = "urn:ietf:params:oauth:grant-type:token-exchange";
const JWT: &str = "urn:ietf:params:oauth:token-type:jwt";

/// A request for a token, all but the job's identity.
#[derive(Debug)]
pub(super) struct Exchange {
    pub(super) issuing: Issuing,
    /// What the identity token must be made out to.
    pub(super) audience: String,
    pub(super) token_url: Url,
    pub(super) identity_field: &'static str,
    pub(super) fields: Vec<(&'static str, String)>,
    /// Where Google's token is traded for one of a service account.
    pub(super) account_url: Option<Url>,
}

impl Exchange {
    pub(super) fn new(oidc: &Oidc) -> Result<Self, Error> {
        let mut exchange = match oidc.provider {
            Issuing::Anthropic => anthropic(oidc),
            Issuing::OpenAi => openai(oidc),
            Issuing::Azure => azure(oidc),
            Issuing::Gcp => google(oidc),
        }?;
        if let Some(audience) = &oidc.audience {
            exchange.audience.clone_from(audience);
        }
        if let Some(url) = &oidc.token_url {
            exchange.token_url = address(url, "token-url")?;
        }
        Ok(exchange)
    }
}

fn anthropic(oidc: &Oidc) -> Result<Exchange, Error> {
    let mut fields = vec![
        ("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer".into()),
        ("federation_rule_id", need(&oidc.federation_rule_id, "federation-rule-id")?),
        ("organization_id", need(&oidc.organization_id, "organization-id")?),
        ("service_account_id", need(&oidc.service_account_id, "service-account-id")?),
    ];
    fields.extend(oidc.workspace_id.clone().map(|workspace| ("workspace_id", workspace)));
    Ok(Exchange {
        issuing: Issuing::Anthropic,
        audience: "https://api.anthropic.com".into(),
        token_url: address("https://api.anthropic.com/v1/oauth/token", "token-url")?,
        identity_field: "assertion",
        fields,
        account_url: None,
    })
}

fn openai(oidc: &Oidc) -> Result<Exchange, Error> {
    Ok(Exchange {
        issuing: Issuing::OpenAi,
        audience: need(&oidc.audience, "audience")?,
        token_url: address("https://auth.openai.com/oauth/token", "token-url")?,
        identity_field: "subject_token",
        fields: vec![
            ("grant_type", TOKEN_EXCHANGE.into()),
            ("subject_token_type", JWT.into()),
            ("identity_provider_id", need(&oidc.identity_provider_id, "identity-provider-id")?),
            ("service_account_id", need(&oidc.service_account_id, "service-account-id")?),
        ],
        account_url: None,
    })
}

fn azure(oidc: &Oidc) -> Result<Exchange, Error> {
    let (login, audience, domain) = match oidc.azure_cloud {
        AzureCloud::Public => ("login.microsoftonline.com", "api://AzureADTokenExchange", "azure.com"),
        AzureCloud::UsGovernment => ("login.microsoftonline.us", "api://AzureADTokenExchangeUSGov", "azure.us"),
        AzureCloud::China => ("login.chinacloudapi.cn", "api://AzureADTokenExchangeChina", "azure.cn"),
    };
    let tenant = need(&oidc.azure_tenant_id, "azure-tenant-id")?;
    let scope = oidc.azure_scope.clone().unwrap_or_else(|| format!("https://cognitiveservices.{domain}/.default"));
    Ok(Exchange {
        issuing: Issuing::Azure,
        audience: audience.into(),
        token_url: address(&format!("https://{login}/{tenant}/oauth2/v2.0/token"), "azure-tenant-id")?,
        identity_field: "client_assertion",
        fields: vec![
            ("grant_type", "client_credentials".into()),
            ("client_id", need(&oidc.azure_client_id, "azure-client-id")?),
            ("scope", scope),
            ("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer".into()),
        ],
        account_url: None,
    })
}

fn google(oidc: &Oidc) -> Result<Exchange, Error> {
    let name = need(&oidc.workload_identity_provider, "workload-identity-provider")?;
    let name = name.rsplit("//iam.googleapis.com/").next().unwrap_or_default();
    let account_url = oidc.service_account.as_ref().map(|account| {
        let accounts = "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts";
        address(&format!("{accounts}/{}:generateAccessToken", account.trim()), "service-account")
    });
    Ok(Exchange {
        issuing: Issuing::Gcp,
        audience: format!("https://iam.googleapis.com/{name}"),
        token_url: address("https://sts.googleapis.com/v1/token", "token-url")?,
        identity_field: "subject_token",
        fields: vec![
            ("grant_type", TOKEN_EXCHANGE.into()),
            ("audience", format!("//iam.googleapis.com/{name}")),
            ("scope", GOOGLE_SCOPE.into()),
            ("requested_token_type", "urn:ietf:params:oauth:token-type:access_token".into()),
            ("subject_token_type", JWT.into()),
        ],
        account_url: account_url.transpose()?,
    })
}

fn need(value: &Option<String>, key: &'static str) -> Result<String, Error> {
    value.as_deref().map(str::trim).filter(|value| !value.is_empty()).map(str::to_owned).ok_or(Error::Auth(key))
}

/// The job's identity never crosses a network in the clear.
fn address(url: &str, key: &'static str) -> Result<Url, Error> {
    let is_private = |url: &Url| url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url));
    Url::parse(url.trim()).ok().filter(is_private).ok_or(Error::Auth(key))
}
