//! The hosts that an agent may reach.

mod destination;
mod host;
mod hosts;

use std::ops::{Deref, DerefMut};

use awl_syntax::config::{Json, Reader};
use awl_syntax::{Config, Diagnostics, Map, Node, OneOrMany, Setting, Spanned};

pub use self::destination::{Destination, Expanded, ecosystem_names, ecosystem_of};
pub use self::host::{Host, HostPattern, RUNNER_ALIAS, Scheme, UrlPattern};
pub use self::hosts::{Decision, HostSet};
use crate::sandbox::NoEffect;

/// The `network` key. Left out, it allows `defaults`; written, it allows only what it lists, so `{}` allows nothing.
#[derive(Clone, Debug)]
pub struct Network(pub NetworkKeys);

/// The hosts that the agent may reach. They are also the hosts that published links may point to.
#[derive(Clone, Debug, Config)]
pub struct NetworkKeys {
    /// Hosts and ecosystems to allow. A host includes its subdomains, on ports 80 and 443 unless it names one.
    #[config(shorthand)]
    pub allowed: OneOrMany<Spanned<Destination>>,
    /// Hosts and ecosystems to refuse, even if allowed.
    pub blocked: Vec<Spanned<Destination>>,
    /// Gives a reusable workflow the input `network_allowed`, by which a caller adds to `allowed`.
    pub allowed_input: bool,
    /// What the provider's own web search and fetch may reach, or `false` to refuse them.
    pub hosted_web: Option<HostedWeb>,
    /// Inspection of HTTPS.
    pub firewall: Option<Firewall>,
    /// The caller's additions.
    #[config(hidden)]
    pub allowed_by_caller: Setting<Vec<Destination>>,
    /// The repository's additions to ecosystems, from `awl.json`.
    #[config(hidden)]
    pub ecosystems: Map<Vec<HostPattern>>,
}

#[derive(Clone, Debug, Config)]
pub enum HostedWeb {
    Switch(bool),
    Limited(HostedWebLimits),
}

#[derive(Clone, Debug, Config)]
#[config(check = one_list)]
pub struct HostedWebLimits {
    /// The only hosts that they may reach.
    pub allowed: Vec<String>,
    /// Hosts that they may not reach.
    pub blocked: Vec<String>,
    /// How often one request may use them.
    pub max_uses: Option<u32>,
}

fn one_list(limits: &HostedWebLimits, node: &Node, reader: &mut Reader<'_>) {
    if limits.allowed.is_empty() == limits.blocked.is_empty() {
        reader.invalid(node.span, "needs either `allowed` or `blocked`").help("providers take one list, not both");
    }
}

#[derive(Clone, Debug, Config)]
#[config(check = urls_need_inspection)]
pub struct Firewall {
    #[config(shorthand, hidden)]
    pub enabled: Option<bool>,
    /// Opens HTTPS with a certificate authority made for the run, so that paths and `Host` headers are checked.
    pub ssl_bump: bool,
    /// Allows these addresses, and nothing else on their hosts. A `*` stands for any text.
    pub allow_urls: Vec<UrlPattern>,
    #[config(hidden)]
    pub log_level: NoEffect,
    #[config(hidden)]
    pub version: NoEffect,
    #[config(hidden)]
    pub cleanup_script: NoEffect,
}

fn urls_need_inspection(firewall: &Firewall, node: &Node, reader: &mut Reader<'_>) {
    if !firewall.allow_urls.is_empty() && !firewall.ssl_bump {
        reader.invalid(node.span, "has `allow-urls`, but paths cannot be seen in HTTPS").help("add `ssl-bump: true`");
    }
    if firewall.enabled == Some(false) {
        reader.invalid(node.span, "cannot be turned off here").help("list more hosts, or see `sandbox.agent: false`");
    }
}

impl Network {
    pub fn allowing(destinations: impl IntoIterator<Item = Destination>) -> Self {
        let allowed = destinations.into_iter().map(Into::into).collect::<Vec<_>>().into();
        Self(NetworkKeys { allowed, ..NetworkKeys::default() })
    }

    /// Adds a host or ecosystem, such as the one that a runtime implies, unless it is there.
    pub fn allow(&mut self, destination: Destination) {
        if !self.allowed.iter().any(|listed| listed.value == destination) {
            self.allowed.push(destination.into());
        }
    }

    pub fn expand_allowed(&self) -> Expanded {
        let listed = self.allowed.iter().map(|listed| &listed.value);
        Expanded::of(listed.chain(self.allowed_by_caller.iter()), &self.ecosystems)
    }

    pub fn expand_blocked(&self) -> Expanded {
        Expanded::of(self.blocked.iter().map(|listed| &listed.value), &self.ecosystems)
    }

    /// The hosts that published text may link to.
    pub fn links(&self) -> HostSet {
        HostSet { allowed: self.expand_allowed().patterns, blocked: self.expand_blocked().patterns }
    }

    /// The checks that need the whole workflow. Call it once `ecosystems` is filled.
    pub fn check(&self, strict: bool, diagnostics: &mut Diagnostics) {
        let names = || ecosystem_names().map(|name| -> &str { name }).chain(self.ecosystems.keys().map(String::as_str));
        let unknown = |listed: &Destination| match listed {
            Destination::Word(word) => word != "localhost" && names().all(|name| name != word),
            _ => false,
        };
        for Spanned { value, span } in self.allowed.iter() {
            if unknown(value) {
                let message = format!("`{value}` is no ecosystem, so it allows only a machine of that name");
                diagnostics.warning("unknown-ecosystem", *span, message).suggest(&value.to_string(), names());
            } else if strict && matches!(value, Destination::Hosts(HostPattern { host: None, .. })) {
                let error = diagnostics.error("open-network", *span, "`*` lets the agent send anything anywhere");
                error.help("list the hosts that it needs, or set `strict: false`");
            }
        }
        for Spanned { value, span } in self.blocked.iter().filter(|listed| unknown(listed)) {
            let message = format!("`{value}` is no ecosystem, so it would block nothing");
            diagnostics.error("unknown-ecosystem", *span, message).suggest(&value.to_string(), names());
        }
    }
}

impl Default for Network {
    fn default() -> Self {
        Self::allowing([Destination::Word("defaults".into())])
    }
}

impl Deref for Network {
    type Target = NetworkKeys;

    fn deref(&self) -> &NetworkKeys {
        &self.0
    }
}

impl DerefMut for Network {
    fn deref_mut(&mut self) -> &mut NetworkKeys {
        &mut self.0
    }
}

impl Config for Network {
    fn accepts(node: &Node) -> bool {
        NetworkKeys::accepts(node)
    }

    fn expected() -> String {
        NetworkKeys::expected()
    }

    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<Self> {
        if node.is_null() { Some(Self::default()) } else { NetworkKeys::read(node, reader).map(Self) }
    }

    fn write(&self) -> Node {
        self.0.write()
    }

    fn schema() -> Json {
        NetworkKeys::schema()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{Env, Policy, Stage, wire};

    #[test]
    fn each_form_means_the_same_after_the_lock_file() {
        for (written, reaches_defaults) in [
            (json!(null), true),
            (json!("defaults"), true),
            (json!({}), false),
            (json!({"allowed": []}), false),
            (json!({"allowed": ["a.test"]}), false),
            (json!({"allowed": ["defaults"], "blocked": ["json-schema.org"]}), false),
        ] {
            let policy = Policy::<Node> { network: Network::from_json(&written).unwrap(), ..Policy::default() };
            let env = Env::from_iter([(wire::POLICY, policy.print().text)]);
            let loaded = Policy::<Node>::load(Stage::Agent, &env).unwrap().policy;
            assert_eq!(loaded.network.links().contains("json-schema.org"), reaches_defaults, "{written}");
        }
    }

    #[test]
    fn a_misspelt_ecosystem_is_an_error_where_it_would_fail_open() {
        let network = Network::from_json(&json!({"allowed": ["pyhton", "*"], "blocked": ["nod"]})).unwrap();
        let mut diagnostics = Diagnostics::default();
        network.check(true, &mut diagnostics);
        let found: Vec<_> = diagnostics.iter().map(|found| format!("{:?} {}", found.severity, found.id)).collect();
        assert_eq!(found, ["Warning unknown-ecosystem", "Error open-network", "Error unknown-ecosystem"]);
    }
}
