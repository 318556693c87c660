//! A list of patterns with its exceptions, and the decision for one connection.

use super::{Host, HostPattern, Scheme};

/// Hosts that are allowed, less those that are blocked.
#[derive(Clone, Debug, Default)]
pub struct HostSet {
    pub allowed: Vec<HostPattern>,
    pub blocked: Vec<HostPattern>,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Decision {
    Blocked,
    Unlisted,
    Allowed {
        /// This very host and port are listed, so it may have a private or loopback address.
        named: bool,
        /// Its port is listed and is none of the web's, so it may speak any protocol.
        any_protocol: bool,
    },
}

impl HostSet {
    /// Whether any port of the host is allowed.
    pub fn covers(&self, host: &Host) -> bool {
        self.allowed.iter().any(|pattern| pattern.covers(host)) && !self.blocks_whole(host)
    }

    /// [`HostSet::covers`] for a host as it is written in a link.
    pub fn contains(&self, host: &str) -> bool {
        host.parse().is_ok_and(|host| self.covers(&host))
    }

    pub fn blocks_whole(&self, host: &Host) -> bool {
        self.blocked.iter().any(|pattern| pattern.named_port().is_none() && pattern.covers(host))
    }

    /// `scheme` is `None` for a tunnel whose protocol is not known yet; ask again once it is.
    pub fn decide(&self, host: &Host, port: u16, scheme: Option<Scheme>) -> Decision {
        let blocks = |pattern: &&HostPattern| {
            let by_scheme = match (pattern.scheme, scheme) {
                (Some(own), Some(scheme)) => own == scheme,
                (own, _) => own.is_none() || pattern.named_port() == Some(port),
            };
            pattern.covers(host) && pattern.port.is_none_or(|own| own == port) && by_scheme
        };
        if self.blocked.iter().any(|pattern| blocks(&pattern)) {
            return Decision::Blocked;
        }
        let is_web = matches!(port, 80 | 443);
        let allows = |pattern: &&HostPattern| {
            pattern.covers(host)
                && pattern.named_port().map_or(is_web, |own| own == port)
                && pattern.scheme.zip(scheme).is_none_or(|(own, scheme)| own == scheme)
        };
        let matching = || self.allowed.iter().filter(allows);
        if matching().next().is_none() {
            return Decision::Unlisted;
        }
        Decision::Allowed {
            named: matching().any(|pattern| pattern.endpoint() == Some((host, port))),
            any_protocol: !is_web && matching().any(|pattern| pattern.scheme.is_none()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Decision::{Allowed, Blocked, Unlisted};
    use super::Scheme::{Http, Https};
    use super::*;

    #[test]
    fn decides_by_host_port_and_scheme() {
        let list = |text: &str| text.split(' ').map(|pattern| pattern.parse().unwrap()).collect();
        let hosts = HostSet {
            allowed: list("a.test https://tls.test db.test:5432 *.wild.test:8443 bad.a.test:443"),
            blocked: list("bad.a.test http://mixed.a.test"),
        };
        let web = Allowed { named: false, any_protocol: false };
        for (host, port, scheme, expected) in [
            ("a.test", 443, Some(Https), web),
            ("x.a.test", 80, Some(Http), web),
            ("a.test", 22, None, Unlisted),
            ("b.test", 443, None, Unlisted),
            ("bad.a.test", 443, Some(Https), Blocked),
            ("x.bad.a.test", 80, None, Blocked),
            ("mixed.a.test", 80, None, Blocked),
            ("mixed.a.test", 443, Some(Http), Blocked),
            ("mixed.a.test", 443, Some(Https), web),
            ("tls.test", 443, None, Allowed { named: true, any_protocol: false }),
            ("x.tls.test", 443, None, web),
            ("tls.test", 443, Some(Http), Unlisted),
            ("tls.test", 80, None, Unlisted),
            ("db.test", 5432, None, Allowed { named: true, any_protocol: true }),
            ("db.test", 443, None, Unlisted),
            ("wild.test", 8443, None, Allowed { named: false, any_protocol: true }),
        ] {
            assert_eq!(hosts.decide(&host.parse().unwrap(), port, scheme), expected, "{host}:{port} {scheme:?}");
        }
        assert_eq!(HostSet::default().decide(&"a.test".parse().unwrap(), 443, None), Unlisted);
    }
}
