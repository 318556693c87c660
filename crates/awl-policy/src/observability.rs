//! Where a run's trace is sent.

use awl_syntax::{Config, Credential, Map, OneOrMany};

#[derive(Clone, Debug, Config)]
pub struct Observability {
    /// Exports one OpenTelemetry trace for each run, over OTLP/HTTP.
    pub otlp: Otlp,
}

#[derive(Clone, Debug, Config)]
pub struct Otlp {
    /// The collectors. `/v1/traces` is added to an address that does not end in it.
    pub endpoint: OneOrMany<Endpoint>,
    /// Headers for an endpoint that has none of its own.
    pub headers: Option<Headers>,
    /// What to do when an endpoint's address is empty, as when its secret is not set.
    pub if_missing: IfMissing,
    /// Attributes to add to every span.
    pub attributes: Map<String>,
    /// Attributes to add to the trace's resource.
    pub resource_attributes: Map<String>,
}

#[derive(Clone, Debug, Config)]
pub struct Endpoint {
    #[config(required, shorthand)]
    pub url: Credential,
    pub headers: Option<Headers>,
}

/// A map of headers, or `name=value` pairs with commas between them.
#[derive(Clone, Debug, Config)]
pub enum Headers {
    Pairs(Credential),
    Named(Map<Credential>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Config)]
pub enum IfMissing {
    /// Fail the run before the agent starts.
    Error,
    #[default]
    Warn,
    Ignore,
}
