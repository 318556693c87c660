//! An MCP server on the web. Its headers and tokens go to its own address only.

use awl_policy::network::RUNNER_ALIAS;
use awl_policy::tools::Server;
use awl_tools::McpClient;
use serde_json::Value;

use super::servers::setting;
use crate::{Error, Job};

pub(super) struct Remote {
    server: Server,
    url: String,
    headers: Vec<(String, String)>,
    /// The address that issues OIDC tokens, and the bearer token for it.
    issuer: Option<(String, String)>,
    recorder: awl_record::Recorder,
}

impl Remote {
    pub(super) fn new(job: &Job, server: &Server, url: &str) -> Result<Self, Error> {
        let issuer = job.env.get("ACTIONS_ID_TOKEN_REQUEST_URL").zip(job.env.get("ACTIONS_ID_TOKEN_REQUEST_TOKEN"));
        let issuer =
            server.auth.as_ref().map(|_| issuer.ok_or("`auth` needs the permission `id-token: write`")).transpose()?;
        Ok(Self {
            server: server.clone(),
            // That is the runner, as gh-aw's containers name it.
            url: url.replacen(&format!("://{RUNNER_ALIAS}"), "://127.0.0.1", 1),
            headers: server.headers.iter().map(|(name, value)| (name.clone(), setting(job, value))).collect(),
            issuer: issuer.map(|(url, token)| (url.into(), token.into())),
            recorder: job.recorder.clone(),
        })
    }

    /// Whether its connection holds a token that runs out.
    pub(super) fn expires(&self) -> bool {
        self.issuer.is_some()
    }

    pub(super) async fn connect(&self) -> Result<McpClient, Error> {
        let mut headers = self.headers.clone();
        if let Some((issuer, bearer)) = &self.issuer {
            let audience = self.server.auth.as_ref().and_then(|auth| auth.audience.as_ref()).unwrap_or(&self.url);
            let request = reqwest::Client::builder().build()?.get(issuer).query(&[("audience", audience)]);
            let issued: Value = request.bearer_auth(bearer).send().await?.error_for_status()?.json().await?;
            let token = issued["value"].as_str().ok_or("GitHub issued no OIDC token")?;
            self.recorder.mask([token]);
            headers.push(("authorization".into(), format!("Bearer {token}")));
        }
        let headers: Vec<_> = headers.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
        Ok(McpClient::over_http(&self.server, &self.url, headers).await?)
    }
}
