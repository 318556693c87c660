//! Cargo.

use std::collections::BTreeMap;
use std::time::Duration;

use awl_gateway::egress::{EgressRules, Upstream};
use awl_gateway::{Body, Egress};
use awl_policy::network::HostSet;
use awl_record::Recorder;
use serde::Deserialize;
use url::Url;

use super::{Registries, Site, addresses, answer, client, read};

const INDEX_TIME_LIMIT: Duration = Duration::from_secs(5);
const MAX_INDEX_CONFIG: usize = 64 << 10;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    source: BTreeMap<String, Source>,
    registries: BTreeMap<String, Source>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct Source {
    #[serde(alias = "registry")]
    index: Option<String>,
    token: Option<String>,
    replace_with: Option<String>,
}

/// The part of an index's `config.json` that says where its crates are.
#[derive(Deserialize)]
struct IndexConfig {
    dl: String,
}

pub(super) fn discover(site: &Site, upstream: &Upstream, found: &mut Registries) {
    let config = Config::of(site);
    let sources = config.source.values().chain(config.registries.values());
    let mut indexes: Vec<_> =
        sources.filter_map(|source| Some((addresses(source.index.as_ref()?).next()?, source.token.clone()))).collect();
    if !config.source.values().any(|source| source.replace_with.is_some()) {
        indexes.extend(default_index(site).map(|index| (index, None)));
    }
    for (index, token) in indexes {
        found.add(&index);
        token.iter().for_each(|token| found.log_in(&index, token.clone()));
        let Some(downloads) = downloads_of(&index, found, upstream) else { continue };
        found.add(&downloads);
        // The index may point anywhere, but its token is for its own host.
        token
            .iter()
            .filter(|_| downloads.origin() == index.origin())
            .for_each(|token| found.log_in(&downloads, token.clone()));
    }
}

/// Cargo will not talk to a registry that wants a token unless it has one. The gateway puts the real one in its place.
pub(in crate::enclosure) fn placeholder_tokens(site: &Site) -> impl Iterator<Item = (String, &'static str)> + use<> {
    let with_token = Config::of(site).registries.into_iter().filter(|(_, registry)| registry.token.is_some());
    with_token.map(|(name, _)| {
        (format!("CARGO_REGISTRIES_{}_TOKEN", name.to_uppercase().replace('-', "_")), "added-by-the-gateway")
    })
}

impl Config {
    fn of(site: &Site) -> Self {
        let home = site.configured("CARGO_HOME", ".cargo");
        let file = |name: &str| {
            let found = home
                .iter()
                .flat_map(|home| [home.join(name), home.join(name).with_extension("toml")])
                .find(|file| file.is_file());
            toml::from_str::<Self>(&read(found)).unwrap_or_default()
        };
        let mut config = file("config");
        for (name, stored) in file("credentials").registries {
            config.registries.entry(name).or_default().token = stored.token;
        }
        for (variable, value) in site.env.iter() {
            let Some((name, key)) = variable.strip_prefix("CARGO_REGISTRIES_").and_then(|rest| rest.rsplit_once('_'))
            else {
                continue;
            };
            let known =
                config.registries.keys().find(|known| known.replace('-', "_").eq_ignore_ascii_case(name)).cloned();
            let registry = config.registries.entry(known.unwrap_or_else(|| name.to_lowercase())).or_default();
            match key {
                "INDEX" => registry.index = Some(value.into()),
                "TOKEN" => registry.token = Some(value.into()),
                _ => {}
            }
        }
        config
    }
}

/// Cargo has no command that prints its default index, but names it when it cannot get there. With a proxy of an
/// unknown kind it gives up before it touches the network.
fn default_index(site: &Site) -> Option<Url> {
    let (mut cargo, empty) = (client(site, "cargo")?, tempfile::tempdir().ok()?);
    cargo.args(["search", "--registry", "crates-io", "--color", "never", "x"]).env("CARGO_HOME", empty.path());
    cargo.env("CARGO_HTTP_PROXY", "none://none").env("CARGO_NET_RETRY", "0").env("CARGO_NET_OFFLINE", "false");
    cargo.env_remove("NO_PROXY").env_remove("no_proxy");
    addresses(&answer(&mut cargo, |cargo, file| cargo.stderr(file))?)
        .find(|url| url.path() == "/config.json")?
        .join("/")
        .ok()
}

/// The folder from which an index's crates are downloaded. It is often on another host.
fn downloads_of(index: &Url, found: &Registries, upstream: &Upstream) -> Option<Url> {
    let hosts = HostSet { allowed: found.hosts.clone(), blocked: Vec::new() };
    let rules =
        EgressRules { hosts, logins: found.logins.clone(), upstream: upstream.clone(), ..EgressRules::default() };
    let address = format!(
        "{}://{}/config.json",
        index.scheme(),
        index[url::Position::BeforeHost..url::Position::AfterPath].trim_end_matches('/')
    );
    let mut request = awl_gateway::Request::new(Body::empty());
    *request.uri_mut() = address.parse().ok()?;
    let fetch = async {
        let response = Egress::new(|| rules, Recorder::default()).fetch(request).await.ok()?;
        serde_json::from_slice::<IndexConfig>(&response.into_body().bytes(MAX_INDEX_CONFIG).await.ok()?).ok()
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
    let config = runtime.block_on(async { tokio::time::timeout(INDEX_TIME_LIMIT, fetch).await });
    runtime.shutdown_background();
    Url::parse(config.ok()??.dl.split('{').next()?).ok()
}
