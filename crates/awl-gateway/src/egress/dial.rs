//! Looks a host up and connects to it. The addresses that are checked are the ones that are dialled.

use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use awl_policy::network::{Host, Scheme};
use awl_record::events::egress::Reason;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::net::{TcpStream, lookup_host};

use super::Target;
use super::address::{Class, classify};
use super::upstream::{self, Upstream};

pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// How long one address gets before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(250);

pub(super) struct Dialler {
    pub addresses: BTreeMap<String, IpAddr>,
    pub upstream: Upstream,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum DialError {
    #[error("{0}")]
    Refused(Reason),
    #[error(transparent)]
    Failed(#[from] io::Error),
}

/// A connection to a target.
pub(super) struct Dialled {
    pub stream: TcpStream,
    /// What the target said before it was asked, and an upstream proxy passed on with its own answer.
    pub greeting: Vec<u8>,
}

impl Dialler {
    /// The host's addresses that may be dialled. `named` admits private ones.
    pub(super) async fn resolve(&self, host: &Host, named: bool) -> Result<Vec<IpAddr>, Reason> {
        let found = match host {
            Host::Address(address) => vec![*address],
            Host::Name(name) if self.addresses.contains_key(name) => vec![self.addresses[name]],
            Host::Name(_) if host.is_loopback() => vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()],
            Host::Name(name) => {
                lookup_host((name.as_str(), 0)).await.into_iter().flatten().map(|found| found.ip()).collect()
            }
        };
        admit(found, named)
    }

    /// An upstream proxy looks names up itself, often where we cannot. Whatever we can see must still pass.
    pub(super) async fn check_for_proxy(&self, host: &Host, named: bool) -> Result<(), Reason> {
        self.resolve(host, named).await.err().filter(|reason| *reason != Reason::Unresolved).map_or(Ok(()), Err)
    }

    pub(super) async fn dial(&self, target: &Target, named: bool) -> Result<Dialled, DialError> {
        let dial = async {
            if let Some(proxy) = self.upstream.proxy_for(Scheme::Https, target) {
                self.check_for_proxy(&target.host, named).await.map_err(DialError::Refused)?;
                return Ok(upstream::tunnel(&proxy, target).await?);
            }
            let addresses = self.resolve(&target.host, named).await.map_err(DialError::Refused)?;
            Ok::<_, DialError>((connect(&addresses, target.port).await?, Vec::new()))
        };
        let (stream, greeting) = tokio::time::timeout(CONNECT_TIMEOUT, dial).await.map_err(io::Error::from)??;
        stream.set_nodelay(true)?;
        Ok(Dialled { stream, greeting })
    }
}

fn admit(mut found: Vec<IpAddr>, named: bool) -> Result<Vec<IpAddr>, Reason> {
    let limit = if named { Class::Private } else { Class::Public };
    match found.iter().copied().map(classify).min() {
        None => Err(Reason::Unresolved),
        Some(Class::Forbidden) => Err(Reason::ForbiddenAddress),
        Some(best) if best > limit => Err(Reason::PrivateAddress),
        Some(_) => {
            found.retain(|&address| classify(address) <= limit);
            Ok(found)
        }
    }
}

/// Tries the addresses in order. The next starts when one fails, or has had its head start.
async fn connect(addresses: &[IpAddr], port: u16) -> io::Result<TcpStream> {
    let (mut waiting, mut attempts) = (addresses.iter(), FuturesUnordered::new());
    loop {
        attempts.extend(waiting.next().map(|&address| TcpStream::connect((address, port))));
        tokio::select! {
            attempt = attempts.next() => match attempt {
                Some(Err(_)) if waiting.len() + attempts.len() > 0 => {}
                last => return last.unwrap_or_else(|| Err(io::ErrorKind::NotFound.into())),
            },
            () = tokio::time::sleep(HEAD_START), if waiting.len() > 0 => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_addresses_that_pass_are_kept() {
        let list =
            |text: &str| text.split_whitespace().map(|address| address.parse().unwrap()).collect::<Vec<IpAddr>>();
        let mixed = "169.254.169.254 10.0.0.1 8.8.8.8";
        assert_eq!(admit(list(mixed), false), Ok(list("8.8.8.8")));
        assert_eq!(admit(list(mixed), true), Ok(list("10.0.0.1 8.8.8.8")));
        assert_eq!(admit(list("10.0.0.1 ::1"), false), Err(Reason::PrivateAddress));
        assert_eq!(admit(list("169.254.169.254"), true), Err(Reason::ForbiddenAddress));
        assert_eq!(admit(list(""), true), Err(Reason::Unresolved));
    }
}
