//! `mcp-servers`: programs, containers and web services that offer tools.

use awl_syntax::{Config, Credential, Map, Node, Reader};

use super::marks::span_of;
use crate::glob_matches;
use crate::network::Destination;
use crate::sandbox::NoEffect;

#[derive(Clone, Debug, Config)]
#[config(check = check)]
pub struct Server {
    /// A program that speaks MCP on its standard input and output. It runs in a sandbox of its own.
    pub command: Option<String>,
    /// An image that does.
    pub container: Option<String>,
    /// The address of a server that speaks MCP over HTTP.
    pub url: Option<String>,
    /// The image's tag.
    pub version: Option<String>,
    /// Arguments for the command; or, for a container, `--network`, `--env`, `--volume`, `--workdir` and `--user`.
    pub args: Vec<String>,
    /// The program to run in the container.
    pub entrypoint: Option<String>,
    /// Its arguments.
    #[config(rename = "entrypointArgs", alias = "entrypoint-args")]
    pub entrypoint_args: Vec<String>,
    /// Folders that it may use, as `source:target:ro` or `source:target:rw`.
    pub mounts: Vec<Mount>,
    /// Its environment. The agent never sees it.
    pub env: Map<Credential>,
    /// Headers for each request to `url`.
    pub headers: Map<Credential>,
    /// Sign in to `url` with a token from GitHub's OIDC provider.
    pub auth: Option<Auth>,
    /// The hosts that it may reach, if not the workflow's.
    pub network: Option<ServerNetwork>,
    /// The tools that the agent may call; all of them if unset.
    pub allowed: Option<Vec<String>>,
    /// `stdio` or `http`, which the other keys already tell.
    #[config(rename = "type")]
    kind: Option<Kind>,
    /// Where it was found.
    pub registry: Option<String>,
    #[config(hidden)]
    proxy_args: NoEffect,
}

#[derive(Clone, Copy, Debug, PartialEq, Config)]
enum Kind {
    #[config(alias = "local")]
    Stdio,
    Http,
}

#[derive(Clone, Debug, Config)]
pub struct ServerNetwork {
    /// Hosts and ecosystem names, as in `network.allowed`.
    #[config(shorthand)]
    pub allowed: Vec<Destination>,
    #[config(hidden)]
    proxy_args: NoEffect,
}

#[derive(Clone, Debug, Config)]
pub struct Auth {
    #[config(rename = "type", required)]
    pub kind: AuthKind,
    /// The token's `aud` claim; the server's address unless set.
    pub audience: Option<String>,
}

#[derive(Clone, Copy, Debug, Config)]
pub enum AuthKind {
    GithubOidc,
}

#[derive(Clone, Debug, PartialEq, Eq, Config)]
#[config(from_str)]
pub struct Mount {
    pub source: String,
    pub target: String,
    pub writable: bool,
}

impl std::str::FromStr for Mount {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split(':').collect::<Vec<_>>()[..] {
            [source, target, mode @ ("ro" | "rw")] if !source.is_empty() && !target.is_empty() => {
                Ok(Self { source: source.into(), target: target.into(), writable: mode == "rw" })
            }
            _ => Err("a mount is written `source:target:ro` or `source:target:rw`"),
        }
    }
}

impl std::fmt::Display for Mount {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}:{}", self.source, self.target, if self.writable { "rw" } else { "ro" })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Transport<'a> {
    Command(&'a str),
    /// The image, with its tag or digest.
    Container(String),
    Http(&'a str),
}

/// The options of `docker run` that leave a container confined. Each takes a value.
const CONTAINER_OPTIONS: &[&str] = &["--network", "--env", "-e", "--volume", "-v", "--workdir", "-w", "--user", "-u"];

impl Server {
    pub fn transport(&self) -> Transport<'_> {
        match (&self.url, self.image()) {
            (Some(url), _) => Transport::Http(url),
            (None, Some(image)) => Transport::Container(image),
            (None, None) => Transport::Command(self.command.as_deref().unwrap_or_default()),
        }
    }

    pub fn image(&self) -> Option<String> {
        let container = self.container.as_ref()?;
        Some(self.version.as_ref().map_or_else(|| container.clone(), |tag| format!("{container}:{tag}")))
    }

    /// Replaces the image with a reference that holds its digest.
    pub fn pin_image(&mut self, pinned: String) {
        (self.container, self.version) = (Some(pinned), None);
    }

    pub fn allows(&self, tool: &str) -> bool {
        self.allowed.as_ref().is_none_or(|patterns| patterns.iter().any(|pattern| glob_matches(pattern, tool)))
    }

    /// The first tool that `allowed` names and the server does not offer.
    pub fn first_missing<'a>(&self, offered: impl Iterator<Item = &'a str> + Clone) -> Option<&String> {
        let mut named = self.allowed.iter().flatten().filter(|name| !name.contains('*'));
        named.find(|name| !offered.clone().any(|tool| tool.eq_ignore_ascii_case(name)))
    }

    /// A container's `args` as options with their values, or the first argument that is not such an option.
    pub fn container_options(&self) -> Result<Vec<(&str, &str)>, &str> {
        let (mut arguments, mut options) = (self.args.iter().map(String::as_str), Vec::new());
        while let Some(argument) = arguments.next() {
            let (name, value) = argument.split_once('=').map_or((argument, None), |(name, value)| (name, Some(value)));
            match value.or_else(|| arguments.next()) {
                Some(value) if CONTAINER_OPTIONS.contains(&name) => options.push((name, value)),
                _ => return Err(argument),
            }
        }
        Ok(options)
    }
}

fn check(server: &Server, node: &Node, reader: &mut Reader<'_>) {
    let ways: Vec<_> = ["command", "container", "url"].into_iter().filter(|key| node.get(key).is_some()).collect();
    let [way] = ways[..] else {
        reader.invalid(node.span, "must have exactly one of `command`, `container` and `url`");
        return;
    };
    let misplaced: &[&str] = match way {
        "command" => &["headers", "auth", "entrypoint", "entrypointArgs", "version"],
        "container" => &["headers", "auth"],
        _ => &["args", "entrypoint", "entrypointArgs", "env", "mounts", "network", "version"],
    };
    for key in misplaced.iter().filter(|key| node.get(key).is_some()) {
        let message = format!("`{key}` has no effect on a server with a `{way}`");
        reader.diagnostics.warning("no-effect", span_of(node, key), message).help("remove it");
    }
    if server.kind.is_some_and(|kind| (kind == Kind::Http) != (way == "url")) {
        reader.invalid(span_of(node, "type"), format_args!("has a `type` that does not go with `{way}`"));
    }
    if let Some(url) = server.url.as_ref().filter(|url| !url.contains("${{"))
        && !url::Url::parse(url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
    {
        reader.invalid(span_of(node, "url"), "has a `url` that is no HTTP or HTTPS address");
    }
    if let (Some(_), Err(argument)) = (&server.container, server.container_options()) {
        reader
            .invalid(span_of(node, "args"), format_args!("cannot pass `{argument}` to the container engine"))
            .help(format!("`args` takes {}; the server's own go in `entrypointArgs`", CONTAINER_OPTIONS.join(", ")));
    }
}
