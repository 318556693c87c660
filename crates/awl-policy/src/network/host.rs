//! Hosts in their one canonical form, and patterns over them.

use std::fmt;
use std::net::{IpAddr, Ipv6Addr};
use std::str::FromStr;

use awl_syntax::Config;

/// The name under which workflows written for containers reach the runner.
pub const RUNNER_ALIAS: &str = "host.docker.internal";
const MAX_NAME: usize = 253;

/// A name in lower-case ASCII with no final dot, or an address. Every spelling of an address becomes the address.
#[derive(Clone, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub enum Host {
    Name(String),
    Address(IpAddr),
}

impl Host {
    /// Whether it means this machine, whatever any resolver says.
    pub fn is_loopback(&self) -> bool {
        match self {
            Self::Name(name) => name == RUNNER_ALIAS || is_within(name, "localhost"),
            Self::Address(address) => address.is_loopback(),
        }
    }
}

impl FromStr for Host {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const INVALID: &str = "is not a host name or address";
        if let Ok(address) = text.parse::<Ipv6Addr>() {
            return Ok(Self::Address(address.to_canonical()));
        }
        let is_label = |label: &str| {
            !label.is_empty() && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        if text.len() > 4 * MAX_NAME || text.contains('%') {
            return Err(INVALID);
        }
        match url::Host::parse(text.strip_suffix('.').unwrap_or(text)).map_err(|_| INVALID)? {
            url::Host::Domain(name) if name.len() <= MAX_NAME && name.split('.').all(is_label) => Ok(Self::Name(name)),
            url::Host::Domain(_) => Err(INVALID),
            url::Host::Ipv4(address) => Ok(Self::Address(address.into())),
            url::Host::Ipv6(address) => Ok(Self::Address(address.to_canonical())),
        }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => formatter.write_str(name),
            Self::Address(IpAddr::V4(address)) => write!(formatter, "{address}"),
            Self::Address(IpAddr::V6(address)) => write!(formatter, "[{address}]"),
        }
    }
}

fn is_within(name: &str, domain: &str) -> bool {
    name.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Scheme {
    Http,
    Https,
}

impl Scheme {
    pub fn parse(name: &str) -> Option<Self> {
        [Self::Http, Self::Https].into_iter().find(|scheme| scheme.name().eq_ignore_ascii_case(name))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Http => "http",
            Self::Https => "https",
        }
    }

    pub fn default_port(self) -> u16 {
        match self {
            Self::Http => 80,
            Self::Https => 443,
        }
    }
}

/// `[SCHEME://][*.]HOST[:PORT]`, or `*` for every host. A name includes its subdomains with or without the `*.`.
#[derive(Clone, Debug, Eq, PartialEq, Config)]
#[config(from_str)]
pub struct HostPattern {
    pub scheme: Option<Scheme>,
    pub wildcard: bool,
    /// `None` is every host.
    pub host: Option<Host>,
    pub port: Option<u16>,
}

impl HostPattern {
    pub fn exactly(host: Host, port: u16) -> Self {
        Self { scheme: None, wildcard: false, host: Some(host), port: Some(port) }
    }

    pub fn covers(&self, host: &Host) -> bool {
        match (&self.host, host) {
            (None, _) => true,
            // A bare word is one machine. It must not open a whole top-level domain.
            (Some(Host::Name(domain)), Host::Name(name)) if self.wildcard || domain.contains('.') => {
                is_within(name, domain)
            }
            (Some(own), _) => own == host,
        }
    }

    /// The port that it names, outright or through its scheme.
    pub fn named_port(&self) -> Option<u16> {
        self.port.or(self.scheme.map(Scheme::default_port))
    }

    /// The one host and port that it names, if it does name both.
    pub fn endpoint(&self) -> Option<(&Host, u16)> {
        self.host.as_ref().filter(|_| !self.wildcard).zip(self.named_port())
    }
}

impl FromStr for HostPattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (scheme, rest) = match text.trim().split_once("://") {
            Some((scheme, rest)) => {
                (Some(Scheme::parse(scheme).ok_or("may start only with http:// or https://")?), rest)
            }
            None => (None, text.trim()),
        };
        let rest = rest.strip_suffix('/').unwrap_or(rest);
        if rest.contains('/') {
            return Err("names a path, but only a host can stand here");
        }
        let (host, port) = match rest.rsplit_once(':') {
            Some((host, port)) if !host.contains(':') && !host.starts_with('[') || host.ends_with(']') => {
                (host, Some(port.parse().ok().filter(|&port| port > 0).ok_or("needs a port from 1 to 65535")?))
            }
            _ => (rest, None),
        };
        if host == "*" {
            return Ok(Self { scheme, wildcard: true, host: None, port });
        }
        let (wildcard, host) = host.strip_prefix("*.").map_or((false, host), |host| (true, host));
        if host.contains('*') {
            return Err("may have one `*`, as its whole first label");
        }
        match host.parse()? {
            Host::Address(_) if wildcard => Err("is an address, which has no subdomains"),
            host => Ok(Self { scheme, wildcard, host: Some(host), port }),
        }
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(scheme) = self.scheme {
            write!(formatter, "{}://", scheme.name())?;
        }
        match &self.host {
            None => formatter.write_str("*")?,
            Some(host) if self.wildcard => write!(formatter, "*.{host}")?,
            Some(host) => write!(formatter, "{host}")?,
        }
        self.port.map_or(Ok(()), |port| write!(formatter, ":{port}"))
    }
}

/// `https://HOST/PATH`, where each `*` in the path stands for any text.
#[derive(Clone, Debug, Eq, PartialEq, Config)]
#[config(from_str)]
pub struct UrlPattern {
    pub origin: HostPattern,
    pub path: String,
}

impl UrlPattern {
    pub fn covers_path(&self, path: &str) -> bool {
        crate::glob_matches(&self.path, path)
    }
}

impl FromStr for UrlPattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let rest = text.trim().strip_prefix("https://").ok_or("must start with https://")?;
        let (origin, path) = rest.split_once('/').unwrap_or((rest, "*"));
        if path.contains(['?', '#']) {
            return Err("is matched against the path alone, so it cannot hold `?` or `#`");
        }
        let origin: HostPattern = format!("https://{origin}").parse()?;
        origin.host.as_ref().ok_or("must name a host")?;
        Ok(Self { origin, path: format!("/{path}") })
    }
}

impl fmt::Display for UrlPattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{}", self.origin, self.path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_take_one_form() {
        for (written, canonical) in [
            ("Example.COM.", "example.com"),
            ("HTTPS://*.example.com/", "https://*.example.com"),
            ("bücher.example:8443", "xn--bcher-kva.example:8443"),
            ("0x7f.1:80", "127.0.0.1:80"),
            ("::1", "[::1]"),
            ("[::ffff:10.0.0.1]:443", "10.0.0.1:443"),
            ("*", "*"),
        ] {
            assert_eq!(written.parse::<HostPattern>().unwrap().to_string(), canonical);
        }
    }

    #[test]
    fn malformed_patterns_are_refused() {
        for text in [
            "",
            "a..b",
            "*.*.a.com",
            "a*.com",
            "a.com/b",
            "ftp://a.com",
            "a.com:0",
            "a.com:x",
            "u@a.com",
            "a%2ecom",
            "*.1.2.3.4",
            "a b",
        ] {
            assert!(text.parse::<HostPattern>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_name_covers_its_subdomains_and_no_look_alike() {
        let covers = |pattern: &str, host: &str| pattern.parse::<HostPattern>().unwrap().covers(&host.parse().unwrap());
        for pattern in ["example.com", "*.example.com"] {
            assert!(["example.com", "A.b.Example.com."].iter().all(|host| covers(pattern, host)));
            assert!(
                !["badexample.com", "example.com.evil.test", "exаmple.com", "com"]
                    .iter()
                    .any(|host| covers(pattern, host))
            );
        }
        assert!(covers("intranet", "intranet") && !covers("com", "example.com"));
    }
}
