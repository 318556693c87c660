//! Keyless access to a model through the job's OIDC identity.

use awl_syntax::{Config, Node, Reader, Word};

use super::Provider;

/// OIDC settings, or the secrets that a defined engine names.
#[derive(Clone, Debug, PartialEq, Config)]
pub enum Auth {
    Secrets(Vec<Binding>),
    Oidc(Box<Oidc>),
}

#[derive(Clone, Debug, PartialEq, Config)]
pub struct Binding {
    /// What the secret is for.
    pub role: String,
    /// The secret's name.
    #[config(required)]
    pub secret: String,
}

/// Who exchanges the identity for a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Config)]
pub enum Issuing {
    Anthropic,
    #[config(rename = "openai")]
    OpenAi,
    Azure,
    Gcp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Config)]
pub enum AzureCloud {
    Public,
    #[config(rename = "usgovernment")]
    UsGovernment,
    China,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Config)]
pub enum Kind {
    GithubOidc,
}

#[derive(Clone, Debug, PartialEq, Config)]
#[config(check = check)]
pub struct Oidc {
    /// Always `github-oidc`.
    #[config(required, rename = "type")]
    pub kind: Kind,
    /// Who exchanges the identity for a token.
    #[config(default = Issuing::Azure)]
    pub provider: Issuing,
    /// The audience of the identity token. The default is the one that the provider expects.
    #[config(alias = "oidc-audience")]
    pub audience: Option<String>,
    /// Where the exchange is made, if not at the provider's usual address.
    pub token_url: Option<String>,
    /// Anthropic: the federation rule.
    pub federation_rule_id: Option<String>,
    /// Anthropic: the organisation.
    pub organization_id: Option<String>,
    /// Anthropic and OpenAI: the service account.
    pub service_account_id: Option<String>,
    /// Anthropic: the workspace, if the rule covers several.
    pub workspace_id: Option<String>,
    /// OpenAI: the identity provider.
    pub identity_provider_id: Option<String>,
    /// Azure: the tenant.
    pub azure_tenant_id: Option<String>,
    /// Azure: the application.
    pub azure_client_id: Option<String>,
    /// Azure: the scope of the token. The default is that of Cognitive Services in the cloud.
    pub azure_scope: Option<String>,
    /// Azure: which cloud.
    #[config(default = AzureCloud::Public)]
    pub azure_cloud: AzureCloud,
    /// Google: `projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/NAME`.
    pub workload_identity_provider: Option<String>,
    /// Google: the address of the service account to act as.
    pub service_account: Option<String>,
    /// Google: the Vertex AI project. The default is the identity provider's.
    pub project: Option<String>,
    /// Google: the Vertex AI region.
    #[config(default = "us-central1")]
    pub location: String,
}

impl Issuing {
    pub(super) fn serves(self) -> Provider {
        match self {
            Self::Anthropic => Provider::Anthropic,
            Self::OpenAi | Self::Azure => Provider::OpenAi,
            Self::Gcp => Provider::Google,
        }
    }

    /// The keys that it needs, and the others that only it reads.
    fn keys(self) -> (&'static [&'static str], &'static [&'static str]) {
        match self {
            Self::Anthropic => (&["federation-rule-id", "organization-id", "service-account-id"], &["workspace-id"]),
            Self::OpenAi => (&["identity-provider-id", "service-account-id", "audience"], &[]),
            Self::Azure => (&["azure-tenant-id", "azure-client-id"], &["azure-scope", "azure-cloud"]),
            Self::Gcp => (&["workload-identity-provider"], &["service-account", "project", "location"]),
        }
    }
}

fn check(oidc: &Oidc, node: &Node, reader: &mut Reader<'_>) {
    let (needed, optional) = oidc.provider.keys();
    // In a job that does not call the model, the key is there but its variable is not.
    let is_given = |key: &str| node.get(key).is_some() || (key == "audience" && oidc.audience.is_some());
    for key in needed.iter().filter(|key| !is_given(key)) {
        reader.invalid(node.span, format_args!("needs `{key}` for this provider")).help(format!("add `{key}`"));
    }
    let is_read = |key: &str| key == "audience" || needed.contains(&key) || optional.contains(&key);
    let is_anothers = |key: &str| Issuing::ALL.iter().any(|other| <[_; 2]>::from(other.keys()).concat().contains(&key));
    for entry in node.entries().iter().filter(|entry| !is_read(&entry.key) && is_anothers(&entry.key)) {
        let message =
            format!("`{}.{}` has no effect: it is not for `{}`", reader.path(), entry.key, oidc.provider.word());
        reader.diagnostics.warning("no-effect", entry.key_span, message).help("remove it, or change `provider`");
    }
}
