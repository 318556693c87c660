//! Connections that arrive as a stream of bytes: through `CONNECT`, or at a door.

use std::io::Cursor;

use awl_policy::network::{Host, RUNNER_ALIAS, Scheme};
use awl_record::events::egress::Reason;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;

use super::dial::{DialError, Dialled};
use super::forward::Route;
use super::opening::{self, Opening};
use super::{Egress, Grant, Refusal, Target, relay};

/// A fatal `access_denied` alert, which clients report as such rather than as a broken connection.
const TLS_ACCESS_DENIED: [u8; 7] = [21, 3, 3, 0, 2, 2, 49];

/// A target that is allowed for some protocol, before the client has shown which it speaks.
pub(super) struct Tunnel {
    target: Target,
    grant: Grant,
    /// Made early where bytes are likely to pass unread, so that a failure can still be put in words.
    dialled: Option<Dialled>,
}

impl Egress {
    pub(super) async fn prepare(&self, target: Target) -> Result<Tunnel, Refusal> {
        let grant = self.decide(&target, None).map_err(|reason| self.refuse(&target, reason))?;
        let expects_tls = target.port != 80 && self.decide(&target, Some(Scheme::Https)).is_ok();
        let passes_unread = grant.any_protocol || expects_tls && self.opens_tls_to(&target).is_none();
        let dialled = if passes_unread { Some(self.dial(&target, grant).await?) } else { None };
        Ok(Tunnel { target, grant, dialled })
    }

    async fn dial(&self, target: &Target, grant: Grant) -> Result<Dialled, Refusal> {
        self.dialler().dial(target, grant.named).await.map_err(|error| match error {
            DialError::Refused(reason) => self.refuse(target, reason),
            DialError::Failed(cause) => self.refuse(target, Reason::Unreachable).because(cause),
        })
    }

    /// Serves a door that leads to one target.
    pub(super) async fn lead_to(&self, client: TcpStream, target: Target) {
        if let Ok(tunnel) = self.prepare(target).await {
            self.carry(client, Vec::new(), tunnel).await;
        }
    }

    /// Serves a door behind which the client's own first bytes name the target.
    pub(super) async fn route(&self, mut client: TcpStream, port: u16) {
        let mut seen = Vec::new();
        match opening::read(&mut client, &mut seen, false).await {
            Ok(Opening::Http) => self.serve_http(replay(seen, client), Route::ByHost(port)).await,
            Ok(Opening::Tls(Some(host))) => {
                let tunnel = Tunnel { target: Target { host: host.clone(), port }, grant: Grant::NONE, dialled: None };
                self.pass(client, seen, Opening::Tls(Some(host)), tunnel).await;
            }
            Ok(_) => {
                if let Ok(door) = client.local_addr() {
                    self.refuse(&Target { host: Host::Address(door.ip()), port }, Reason::Protocol);
                }
            }
            Err(_) => {}
        }
    }

    /// Waits for the first bytes of a prepared tunnel. `seen` holds those that came already.
    pub(super) async fn carry(&self, mut client: TcpStream, mut seen: Vec<u8>, tunnel: Tunnel) {
        let server_speaks_first = async {
            match tunnel.dialled.as_ref().filter(|_| tunnel.grant.any_protocol) {
                Some(dialled) if dialled.greeting.is_empty() => drop(dialled.stream.peek(&mut [0]).await),
                Some(_) => {}
                None => std::future::pending().await,
            }
        };
        let opening = tokio::select! {
            biased;
            opening = opening::read(&mut client, &mut seen, tunnel.grant.any_protocol) => opening.ok(),
            () = server_speaks_first => None,
        };
        match opening {
            Some(opening) => self.pass(client, seen, opening, tunnel).await,
            // Half a hello is still a hello. A server's word must not let the rest of it pass unread.
            None if seen.is_empty() && tunnel.grant.any_protocol => {
                self.pass(client, seen, Opening::Other, tunnel).await
            }
            None => {}
        }
    }

    async fn pass(&self, mut client: TcpStream, seen: Vec<u8>, opening: Opening, tunnel: Tunnel) {
        let Tunnel { target, grant, dialled } = tunnel;
        let verdict = match &opening {
            Opening::Http if !grant.any_protocol => {
                drop(dialled);
                return self.serve_http(replay(seen, client), Route::To(target, Scheme::Http)).await;
            }
            Opening::Http => self.decide(&target, Some(Scheme::Http)),
            Opening::Tls(name) if self.agrees(&target, name.as_ref()) => self.decide(&target, Some(Scheme::Https)),
            Opening::Tls(_) => Err(Reason::NameMismatch),
            Opening::Other if grant.any_protocol => Ok(grant),
            Opening::Other | Opening::BrokenTls => Err(Reason::Protocol),
        };
        let is_tls = matches!(opening, Opening::Tls(_));
        let dialled = match (verdict, self.opens_tls_to(&target).filter(|_| is_tls), dialled) {
            (Err(reason), ..) => Err(self.refuse(&target, reason)),
            (Ok(_), Some(authority), _) => {
                let name = if let Opening::Tls(Some(name)) = &opening { name } else { &target.host };
                if let Ok(inside) = authority.accept(name, replay(seen, client)).await {
                    self.serve_http(inside, Route::To(target, Scheme::Https)).await;
                }
                return;
            }
            (Ok(_), None, Some(dialled)) => Ok(dialled),
            (Ok(grant), None, None) => self.dial(&target, grant).await,
        };
        // Either side may hang up at any time, and nobody is left to tell.
        let _ = match dialled {
            Ok(server) => relay::sockets(client, seen, server, &self.0.ledger.allowed(&target)).await,
            Err(_) if is_tls => client.write_all(&TLS_ACCESS_DENIED).await,
            Err(_) => Ok(()),
        };
    }

    /// Whether the name inside a connection is its target's. Otherwise a server that hosts many names would lead to all.
    pub(super) fn agrees(&self, target: &Target, claimed: Option<&Host>) -> bool {
        match claimed {
            None => matches!(target.host, Host::Address(_)) || target.host.is_loopback(),
            Some(host) if *host == target.host => true,
            // This machine goes by several names.
            Some(host) if host.is_loopback() && target.host.is_loopback() => {
                !matches!(host, Host::Name(name) if name != "localhost" && name != RUNNER_ALIAS)
                    || self.decide(&Target { host: host.clone(), port: target.port }, None).is_ok()
            }
            Some(_) => false,
        }
    }
}

/// The client's stream from its beginning.
fn replay(seen: Vec<u8>, client: TcpStream) -> impl AsyncRead + AsyncWrite + Send + Unpin + 'static {
    let (reader, writer) = client.into_split();
    tokio::io::join(Cursor::new(seen).chain(reader), writer)
}
