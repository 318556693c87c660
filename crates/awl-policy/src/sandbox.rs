//! What the agent sees of its machine.

use std::fmt;
use std::str::FromStr;

use awl_syntax::config::{Json, Reader};
use awl_syntax::{Config, Map, Node, Setting};
use serde_json::json;

use crate::network::{Firewall, UrlPattern};

/// The agent's sandbox.
#[derive(Clone, Debug, Config)]
pub struct SandboxConfig {
    #[config(rename = "type", shorthand, hidden)]
    pub kind: Option<Kind>,
    /// Its settings, or `false` to run the agent with no sandbox and no firewall.
    pub agent: Option<AgentSandbox>,
    #[config(hidden)]
    pub config: Rules,
    #[config(hidden)]
    pub mcp: NoEffect,
    /// Variables kept from the agent: the top-level `excluded-env`, and every variable that is given a secret.
    #[config(hidden)]
    pub excluded_env: Vec<String>,
    /// The host's ports that belong to the job's `services`.
    #[config(hidden)]
    pub service_ports: Vec<Setting<u16>>,
}

#[derive(Clone, Copy, Debug, Config)]
pub enum Kind {
    #[config(alias = "default", alias = "srt", alias = "sandbox-runtime")]
    Awf,
}

#[derive(Clone, Debug, Config)]
pub enum AgentSandbox {
    Switch(bool),
    Settings(Box<Settings>),
}

#[derive(Clone, Debug, Config)]
#[config(check = check_settings)]
pub struct Settings {
    #[config(shorthand, alias = "type")]
    pub id: Option<Kind>,
    /// Both container runtimes mean awl's own sandbox. Virtual machines are refused.
    pub runtime: Option<Runtime>,
    /// More of the host to show, each as `SOURCE:TARGET:ro` or `SOURCE:TARGET:rw`.
    pub mounts: Vec<MountRule>,
    /// The memory that all of the agent's processes may use together, such as `4g`.
    pub memory: Option<ByteSize>,
    /// Ports on the runner's loopback interface that the agent may connect to.
    pub allow_host_ports: Vec<u16>,
    /// A PEM file of certificate authorities to trust besides the system's.
    pub ca_cert: Option<String>,
    pub config: Rules,
    /// Variables for the agent.
    pub env: Map<String>,
    /// Whether the agent is told as its budget runs out.
    pub token_steering: Option<bool>,
    /// `--ssl-bump` and `--allow-urls`, which mean the same as the keys under `network.firewall`.
    #[config(hidden)]
    pub args: Vec<String>,
    #[config(hidden)]
    pub command: Option<Node>,
    #[config(hidden)]
    pub targets: Option<Node>,
    #[config(hidden)]
    pub nvx: Option<Node>,
    #[config(hidden)]
    pub version: NoEffect,
    #[config(hidden)]
    pub checksums_sha256: NoEffect,
    #[config(hidden)]
    pub platform: NoEffect,
    #[config(hidden)]
    pub images: NoEffect,
    #[config(hidden)]
    pub model_fallback: NoEffect,
    #[config(hidden)]
    pub sudo: NoEffect,
    #[config(hidden)]
    pub legacy_security: NoEffect,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq, Config)]
pub enum Runtime {
    Docker,
    DockerSudoIptables,
    CloudHypervisor,
    Nvx,
    Gvisor,
    DockerSbx,
}

fn check_settings(settings: &Settings, node: &Node, reader: &mut Reader<'_>) {
    let mut refuse = |key: &str, problem: &str, remedy: &str| {
        if let Some(entry) = node.entry(key) {
            let message = format!("`{}.{key}` {problem}", reader.path());
            reader.diagnostics.error("unsupported", entry.key_span, message).help(remedy);
        }
    };
    let no_kernel = "asks for a kernel of the agent's own, which awl's sandbox does not give";
    if !matches!(settings.runtime, None | Some(Runtime::Docker | Runtime::DockerSudoIptables)) {
        refuse("runtime", no_kernel, "remove it to use namespaces on the runner's kernel");
    }
    refuse("nvx", no_kernel, "remove it to use namespaces on the runner's kernel");
    refuse("command", "replaces gh-aw's firewall program, and awl has none to replace", "remove it");
    refuse("targets", "configures gh-aw's model proxy", "set the provider's address and headers under `engine`");
    if let Err(problem) = settings.firewall_arguments() {
        refuse("args", &problem, "awl takes `--ssl-bump`, `--allow-urls` and `--log-level` here");
    }
}

impl Settings {
    /// What `args` says about inspection.
    pub fn firewall_arguments(&self) -> Result<Firewall, String> {
        let mut firewall = Firewall::default();
        let mut words = self.args.iter().flat_map(|arg| arg.splitn(if arg.starts_with("--") { 2 } else { 1 }, '='));
        while let Some(word) = words.next() {
            match word {
                "--ssl-bump" => firewall.ssl_bump = true,
                "--log-level" => drop(words.next()),
                "--allow-urls" => {
                    for url in words.next().unwrap_or_default().split(',') {
                        let pattern =
                            url.parse::<UrlPattern>().map_err(|problem| format!("has `{url}`, which {problem}"))?;
                        firewall.allow_urls.push(pattern);
                    }
                }
                other => return Err(format!("has `{other}`, an option of gh-aw's firewall program")),
            }
        }
        if !firewall.allow_urls.is_empty() && !firewall.ssl_bump {
            return Err("has `--allow-urls` without `--ssl-bump`".into());
        }
        Ok(firewall)
    }
}

#[derive(Clone, Debug, Config)]
pub struct Rules {
    pub filesystem: Filesystem,
    #[config(hidden, alias = "ignoreViolations")]
    pub ignore_violations: NoEffect,
    #[config(hidden, alias = "enableWeakerNestedSandbox")]
    pub enable_weaker_nested_sandbox: NoEffect,
}

/// Paths are absolute, start with `~/` or a `$VARIABLE`, or lie in the workspace. Patterns match what exists at the start.
#[derive(Clone, Debug, Config)]
pub struct Filesystem {
    /// Paths to hide.
    #[config(alias = "denyRead")]
    pub deny_read: Vec<String>,
    /// If given, the only paths where writes last. The rest of the workspace becomes read-only.
    #[config(alias = "allowWrite")]
    pub allow_write: Vec<String>,
    /// Paths to make read-only, even if they are under `allow-write`.
    #[config(alias = "denyWrite")]
    pub deny_write: Vec<String>,
}

impl SandboxConfig {
    /// Set by `sandbox.agent: false`.
    pub fn is_off(&self) -> bool {
        matches!(self.agent, Some(AgentSandbox::Switch(false)))
    }

    pub fn settings(&self) -> Option<&Settings> {
        if let Some(AgentSandbox::Settings(settings)) = &self.agent { Some(settings) } else { None }
    }

    /// Whether the agent is told as its budget runs out.
    pub fn token_steering(&self) -> bool {
        self.settings().and_then(|settings| settings.token_steering).unwrap_or(true)
    }

    /// The rules from both places where they may be written.
    pub fn filesystem(&self) -> impl Iterator<Item = &Filesystem> + Clone {
        std::iter::once(&self.config)
            .chain(self.settings().map(|settings| &settings.config))
            .map(|rules| &rules.filesystem)
    }
}

#[derive(Clone, Debug, Eq, PartialEq, Config)]
#[config(from_str)]
pub struct MountRule {
    pub source: String,
    pub target: String,
    pub writable: bool,
}

impl FromStr for MountRule {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split(':').collect::<Vec<_>>()[..] {
            [source, target, mode @ ("ro" | "rw")] if !source.is_empty() && !target.is_empty() => {
                Ok(Self { source: source.into(), target: target.into(), writable: mode == "rw" })
            }
            _ => Err("must be SOURCE:TARGET:ro or SOURCE:TARGET:rw"),
        }
    }
}

impl fmt::Display for MountRule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}:{}", self.source, self.target, if self.writable { "rw" } else { "ro" })
    }
}

/// A number of bytes, written with one of the units `b`, `k`, `m` and `g`.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Config)]
#[config(from_str)]
pub struct ByteSize(pub u64);

const UNITS: [(&str, u64); 4] = [("g", 1 << 30), ("m", 1 << 20), ("k", 1 << 10), ("b", 1)];

impl FromStr for ByteSize {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.to_ascii_lowercase();
        let bytes = UNITS.iter().find_map(|(unit, size)| {
            let count = text.strip_suffix(&format!("{unit}b")).filter(|_| *size > 1).or(text.strip_suffix(unit))?;
            count.parse::<u64>().ok()?.checked_mul(*size)
        });
        bytes.filter(|&bytes| bytes > 0).map(Self).ok_or("must be a whole number and a unit, such as 512m or 4g")
    }
}

impl fmt::Display for ByteSize {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (unit, size) = UNITS.into_iter().find(|(_, size)| self.0.is_multiple_of(*size)).unwrap_or(UNITS[3]);
        write!(formatter, "{}{unit}", self.0 / size)
    }
}

/// A key that only tunes gh-aw's own machinery. Reading it says so, and it never reaches the lock file.
#[derive(Clone, Copy, Debug, Default)]
pub struct NoEffect;

impl Config for NoEffect {
    fn accepts(_: &Node) -> bool {
        true
    }

    fn expected() -> String {
        "anything".into()
    }

    fn read(node: &Node, reader: &mut Reader<'_>) -> Option<Self> {
        let message = format!("`{}` has no effect: it tunes a part of gh-aw that awl does not have", reader.path());
        reader.diagnostics.warning("no-effect", node.span, message).help("remove it");
        Some(Self)
    }

    fn write(&self) -> Node {
        Node::null()
    }

    fn write_field(&self) -> Option<Node> {
        None
    }

    fn schema() -> Json {
        json!({})
    }
}

#[cfg(test)]
mod tests {
    use awl_syntax::Diagnostics;

    use super::*;

    fn findings(written: &Json) -> Vec<&'static str> {
        let mut diagnostics = Diagnostics::default();
        SandboxConfig::from_node(&Node::from_json(written), &mut diagnostics);
        diagnostics.iter().map(|found| found.id).collect()
    }

    #[test]
    fn each_setting_is_taken_refused_or_reported() {
        for (written, expected) in [
            (json!("awf"), &[][..]),
            (json!({"agent": "awf"}), &[]),
            (json!({"agent": {"id": "awf", "memory": "4GB", "mounts": ["/a:/b:ro"]}}), &[]),
            (json!({"agent": {"args": ["--ssl-bump", "--allow-urls=https://a.test/b/*,https://c.test"]}}), &[]),
            (json!({"mcp": {"port": 8080}}), &["no-effect"]),
            (json!({"agent": {"runtime": "nvx"}}), &["unsupported"]),
            (json!({"agent": {"args": ["--env-all"]}}), &["unsupported"]),
            (json!({"agent": {"args": ["--allow-urls", "https://a.test/b"]}}), &["unsupported"]),
            (json!({"agent": {"memory": "48", "mounts": ["/a:/b"]}}), &["invalid-value", "invalid-value"]),
        ] {
            assert_eq!(findings(&written), expected, "{written}");
        }
    }

    #[test]
    fn settings_survive_being_written() {
        let off = SandboxConfig::from_json(&json!({"agent": false})).unwrap();
        assert!(SandboxConfig::try_from_node(&off.write()).unwrap().is_off());
        assert_eq!("2048m".parse::<ByteSize>().unwrap().to_string(), "2g");
    }
}
