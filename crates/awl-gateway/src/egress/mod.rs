//! The way out to the network: a proxy, a stub resolver, and ports that route by the name inside a connection.
//!
//! Every path leads to one decision on host, port and scheme, and then to one check of the address being dialled.

mod address;
mod authority;
mod clients;
mod dial;
mod dns;
mod doors;
mod forward;
mod ledger;
mod mirror;
mod opening;
mod relay;
mod target;
mod tunnel;
mod upstream;

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::{Arc, LazyLock};

use awl_policy::network::{Decision, HostSet, Scheme, UrlPattern};
use awl_record::Recorder;
use awl_record::events::egress::Reason;

use self::authority::Authority;
use self::clients::Clients;
use self::dial::Dialler;
pub use self::doors::{Door, PROXY, RESOLVER};
use self::ledger::Ledger;
pub use self::mirror::MirrorLogin;
pub use self::target::{Refusal, Target};
pub use self::upstream::Upstream;

#[derive(Clone, Debug, Default)]
pub struct EgressRules {
    pub hosts: HostSet,
    /// Opens all TLS, so that the request inside is checked too.
    pub inspect: bool,
    /// Allowed addresses. On their hosts nothing else is.
    pub urls: Vec<UrlPattern>,
    pub logins: Vec<MirrorLogin>,
    pub upstream: Upstream,
    /// Names whose address is given, not looked up.
    pub addresses: BTreeMap<String, IpAddr>,
    /// Where the user lists a host, such as "`network.allowed`". Refusals point there.
    pub setting: &'static str,
}

#[derive(Debug, thiserror::Error)]
pub enum EgressError {
    #[error("cannot make a certificate authority for this run: {0}")]
    Authority(String),
    #[error("{0} must be an http:// address, such as http://proxy.example:3128")]
    Proxy(&'static str),
    #[error("{0} holds no certificate in PEM form")]
    Certificates(String),
}

/// The gateway's egress side for one sandbox. Clones share it.
#[derive(Clone)]
pub struct Egress(Arc<Shared>);

struct Shared {
    settled: LazyLock<Settled, Box<dyn FnOnce() -> Settled + Send>>,
    clients: Clients,
    ledger: Ledger,
}

struct Settled {
    rules: EgressRules,
    dialler: Arc<Dialler>,
    authority: Option<Authority>,
}

impl Settled {
    fn new(mut rules: EgressRules) -> Self {
        rules.hosts.allowed.extend(rules.urls.iter().map(|url| url.origin.clone()));
        let opens_tls =
            rules.inspect || !rules.urls.is_empty() || rules.logins.iter().any(|login| login.scheme == Scheme::Https);
        let dialler = Arc::new(Dialler { addresses: rules.addresses.clone(), upstream: rules.upstream.clone() });
        Self { dialler, authority: opens_tls.then(Authority::new), rules }
    }
}

/// What a decision to allow carries with it.
#[derive(Clone, Copy)]
struct Grant {
    /// The address may be private or loopback.
    named: bool,
    /// Bytes of any protocol may pass unread.
    any_protocol: bool,
}

impl Grant {
    const NONE: Self = Self { named: false, any_protocol: false };
}

impl Egress {
    /// `rules` is called when they are first needed, since working them out can take a while.
    pub fn new(rules: impl FnOnce() -> EgressRules + Send + 'static, recorder: Recorder) -> Self {
        let settled = LazyLock::new(Box::new(|| Settled::new(rules())) as Box<_>);
        Self(Arc::new(Shared { settled, clients: Clients::default(), ledger: Ledger::new(recorder) }))
    }

    /// The certificate, in PEM form, that programs inside must trust if the gateway opens any TLS.
    pub fn authority(&self) -> Result<Option<&str>, EgressError> {
        self.0.settled.authority.as_ref().map(Authority::pem).transpose()
    }

    fn rules(&self) -> &EgressRules {
        &self.0.settled.rules
    }

    fn dialler(&self) -> &Arc<Dialler> {
        &self.0.settled.dialler
    }

    /// What was refused since the last call, each with its remedy. A program often reports no more than a failed
    /// lookup, so a shell tool adds these to its output.
    pub fn take_refusals(&self) -> Vec<String> {
        self.0.ledger.take_refusals()
    }

    /// Records the totals. Call it once, when nothing more can pass.
    pub fn close(&self) {
        self.0.ledger.close();
    }

    fn decide(&self, target: &Target, scheme: Option<Scheme>) -> Result<Grant, Reason> {
        match self.rules().hosts.decide(&target.host, target.port, scheme) {
            Decision::Blocked => Err(Reason::Blocked),
            Decision::Unlisted => Err(Reason::Unlisted),
            Decision::Allowed { named, any_protocol } => {
                Ok(Grant { named, any_protocol: any_protocol && !self.has_request_rules(target) })
            }
        }
    }

    /// Whether some rule needs to see each request to this target.
    fn has_request_rules(&self, target: &Target) -> bool {
        let rules = self.rules();
        rules.urls.iter().any(|url| url.origin.covers(&target.host))
            || rules.logins.iter().any(|login| login.target == *target)
    }

    fn opens_tls_to(&self, target: &Target) -> Option<&Authority> {
        self.0.settled.authority.as_ref().filter(|_| self.rules().inspect || self.has_request_rules(target))
    }

    /// Records a refusal, and words it for the agent.
    fn refuse(&self, target: &Target, reason: Reason) -> Refusal {
        self.0.ledger.refused(Refusal::new(&target.host, Some(target.port), reason, self.rules().setting))
    }
}
