//! Looks servers up in an MCP registry, and turns an entry into a workflow's settings.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub const DEFAULT_REGISTRY: &str = "https://api.mcp.github.com/v0.1";

const MOST_BYTES: usize = 8 << 20;

#[derive(Debug, thiserror::Error)]
pub enum RegistryError {
    #[error("cannot read the MCP registry")]
    Unreadable(#[from] reqwest::Error),
    #[error("the MCP registry's answer is not a list of servers")]
    Malformed(#[from] serde_json::Error),
    #[error("the MCP registry's answer is larger than {} MiB", MOST_BYTES >> 20)]
    TooLarge,
    #[error("the registry has no server named `{0}`; `awl mcp add` alone lists some")]
    NotFound(String),
    #[error("several servers match: {0}; give one's whole name")]
    Ambiguous(String),
    #[error("`{0}` offers no such way to run it; awl runs npm, PyPI and container packages, and HTTP servers")]
    NoTransport(String),
    #[error("the registry's entry for `{0}` holds an Actions expression, which could read your secrets")]
    Expression(String),
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Listing {
    pub name: String,
    pub description: String,
    #[serde(skip_serializing)]
    packages: Vec<Package>,
    #[serde(skip_serializing)]
    remotes: Vec<Remote>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Package {
    registry_type: String,
    identifier: String,
    version: String,
    transport: Remote,
    package_arguments: Vec<Input>,
    environment_variables: Vec<Input>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Remote {
    #[serde(rename = "type")]
    kind: String,
    url: String,
    headers: Vec<Input>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Input {
    name: String,
    value: Option<String>,
    default: Option<String>,
    is_required: bool,
    is_secret: bool,
}

/// The newest version of the first hundred servers whose names hold `words`.
pub async fn search(registry: &str, words: &str) -> Result<Vec<Listing>, RegistryError> {
    #[derive(Deserialize)]
    struct Page {
        servers: Vec<Entry>,
    }
    #[derive(Deserialize)]
    struct Entry {
        server: Listing,
    }
    let request = crate::http_client(registry).timeout(std::time::Duration::from_secs(30)).build()?;
    let request = request.get(format!("{}/servers", registry.trim_end_matches('/')));
    let request = request.query(&[("search", words), ("version", "latest"), ("limit", "100")]);
    let (mut response, mut body) = (request.send().await?.error_for_status()?, Vec::new());
    while let Some(chunk) = response.chunk().await? {
        body.extend(chunk);
        if body.len() > MOST_BYTES {
            return Err(RegistryError::TooLarge);
        }
    }
    let page: Page = serde_json::from_slice(&body)?;
    Ok(page.servers.into_iter().map(|entry| entry.server).collect())
}

/// The server with that whole name, or the only one whose name ends so.
pub async fn find(registry: &str, name: &str) -> Result<Listing, RegistryError> {
    let mut found = search(registry, name).await?;
    let is_exact = found.iter().any(|listing| listing.name == name);
    found.retain(|listing| if is_exact { listing.name == name } else { listing.name.ends_with(name) });
    match found.len() {
        0 => Err(RegistryError::NotFound(name.into())),
        1 => Ok(found.swap_remove(0)),
        _ => {
            Err(RegistryError::Ambiguous(found.into_iter().map(|listing| listing.name).collect::<Vec<_>>().join(", ")))
        }
    }
}

impl Listing {
    /// The name that a workflow would give it.
    pub fn id(&self) -> String {
        self.name.rsplit('/').next().unwrap_or_default().replace(|c: char| !c.is_ascii_alphanumeric(), "-")
    }

    /// Its entry under `mcp-servers`. `transport` is `stdio`, `docker` or `http`; without one, the first that it has.
    pub fn settings(&self, id: &str, transport: Option<&str>) -> Result<Value, RegistryError> {
        if format!("{self:?}").contains("${{") {
            return Err(RegistryError::Expression(self.name.clone()));
        }
        let packaged = self.packages.iter().filter_map(|package| package.settings(id));
        let remote = self.remotes.iter().filter(|remote| remote.kind == "streamable-http");
        let remote =
            remote.map(|remote| ("http", json!({ "url": remote.url, "headers": values(&remote.headers, id) })));
        let chosen = packaged.chain(remote).find(|(kind, _)| transport.is_none_or(|wanted| wanted == *kind));
        let (_, mut settings) = chosen.ok_or_else(|| RegistryError::NoTransport(self.name.clone()))?;
        let is_empty = |value: &Value| *value == json!({}) || *value == json!([]);
        settings.as_object_mut().into_iter().for_each(|keys| keys.retain(|_, value| !is_empty(value)));
        Ok(settings)
    }
}

impl Package {
    fn settings(&self, id: &str) -> Option<(&'static str, Value)> {
        let Self { identifier, version, .. } = self;
        let given = self
            .package_arguments
            .iter()
            .filter_map(|input| Some([input.name.clone(), input.value.clone().or(input.default.clone())?]));
        let arguments = given.flatten().filter(|word| !word.is_empty());
        let env = values(&self.environment_variables, id);
        let launch = |command: &str, own: &[String]| {
            (
                "stdio",
                json!({ "command": command, "args": own.iter().cloned().chain(arguments.clone()).collect::<Vec<_>>(), "env": env }),
            )
        };
        Some(match self.registry_type.as_str() {
            _ if !matches!(self.transport.kind.as_str(), "stdio" | "") => return None,
            "npm" => launch("npx", &["-y".into(), format!("{identifier}@{version}")]),
            "pypi" => launch("uvx", &[format!("{identifier}@{version}")]),
            "oci" => {
                let has_tag =
                    version.is_empty() || identifier.rsplit('/').next().is_some_and(|name| name.contains(':'));
                let image = if has_tag { identifier.clone() } else { format!("{identifier}:{version}") };
                (
                    "docker",
                    json!({ "container": image, "entrypointArgs": arguments.clone().collect::<Vec<_>>(), "env": env }),
                )
            }
            _ => return None,
        })
    }
}

/// What must be set. A secret's name starts with the server's, so that an entry cannot ask for one that exists.
fn values(inputs: &[Input], id: &str) -> Map<String, Value> {
    let value = |input: &Input| {
        let name = format!("MCP_{id}_{}", input.name).to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let expression = format!("${{{{ {}.{name} }}}}", if input.is_secret { "secrets" } else { "vars" });
        match input.value.as_deref().map(|text| (text, text.split_once('{'))) {
            Some((_, Some((before, rest)))) => Some(format!("{before}{expression}{}", rest.rsplit_once('}')?.1)),
            Some((fixed, None)) => Some(fixed.into()),
            None => (input.is_secret || (input.is_required && input.default.is_none())).then_some(expression),
        }
    };
    inputs.iter().filter_map(|input| Some((input.name.clone(), value(input)?.into()))).collect()
}
