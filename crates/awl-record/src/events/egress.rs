//! Events of egress.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum EgressEvent {
    /// The first time that the gateway came to this decision.
    Decided(Access),
    /// When the gateway closes: how often it came to each decision, and the bytes that passed.
    Total {
        #[serde(flatten)]
        access: Access,
        count: u64,
        sent: u64,
        received: u64,
    },
}

/// A destination, and what the gateway did about it.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Access {
    pub host: String,
    /// `None` for a name that was only looked up.
    pub port: Option<u16>,
    /// `None` if it was allowed.
    pub refused: Option<Reason>,
    /// What would change a refusal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
}

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Unlisted,
    Blocked,
    PrivateAddress,
    ForbiddenAddress,
    NameMismatch,
    Protocol,
    Path,
    Unresolved,
    Unreachable,
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Unlisted => "it is not allowed",
            Self::Blocked => "it is blocked",
            Self::PrivateAddress => "it has a private address, and is not listed with its port",
            Self::ForbiddenAddress => "it has a link-local or reserved address, which is never reached",
            Self::NameMismatch => "the request inside the connection names another host",
            Self::Protocol => "only HTTP and TLS pass on this port",
            Self::Path => "the path is not allowed",
            Self::Unresolved => "it is allowed, but its name has no address",
            Self::Unreachable => "it is allowed, but did not answer",
        })
    }
}

impl fmt::Display for Access {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (host, port) = (&self.host, self.port.map(|port| format!(":{port}")).unwrap_or_default());
        match self.refused {
            None => write!(formatter, "allowed {host}{port}"),
            Some(reason) => write!(formatter, "could not reach {host}{port}: {reason}"),
        }?;
        self.remedy.iter().try_for_each(|remedy| write!(formatter, "; {remedy}"))
    }
}

impl EgressEvent {
    /// Its line in the live log, if it deserves one.
    pub fn line(&self) -> Option<String> {
        match self {
            Self::Decided(access) => Some(format!("network: {access}")),
            Self::Total { .. } => None,
        }
    }
}
