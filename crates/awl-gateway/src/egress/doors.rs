//! The addresses on which the gateway listens inside a sandbox.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use awl_policy::network::{Host, HostPattern};
use awl_record::events::egress::Reason;
use tokio::net::{TcpListener, TcpStream, UdpSocket};

use super::forward::Route;
use super::{Egress, Refusal, Target, dns};
use crate::listen::{Listener, accept_all};

/// Below the range from which the kernel picks ports, and none that development servers favour.
pub const PROXY: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 20080);
pub const RESOLVER: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::new(127, 0, 0, 53)), 53);
/// What allowed names resolve to.
const SHARED: Ipv4Addr = Ipv4Addr::new(127, 0, 1, 1);

/// One TCP address to listen on, and what it means to connect there.
#[derive(Clone, Debug)]
pub struct Door {
    pub address: SocketAddr,
    kind: Kind,
}

#[derive(Clone, Debug)]
enum Kind {
    Proxy,
    /// The TLS name or `Host` header says where to.
    Routed,
    To(Target),
}

impl Door {
    /// An IPv6 door only doubles an IPv4 one, and the kernel may have no IPv6.
    pub fn is_optional(&self) -> bool {
        self.address.is_ipv6()
    }
}

impl Egress {
    pub fn doors(&self) -> Vec<Door> {
        let allowed = &self.rules().hosts.allowed;
        let remote = allowed.iter().filter(|pattern| !pattern.host.as_ref().is_some_and(Host::is_loopback));
        let ports: BTreeSet<u16> = remote.filter_map(HostPattern::named_port).chain([80, 443]).collect();
        let mut doors = vec![Door { address: PROXY, kind: Kind::Proxy }];
        doors.extend(ports.iter().map(|&port| Door { address: (SHARED, port).into(), kind: Kind::Routed }));

        let mut add = |address: IpAddr, host: &Host, port: u16| {
            let (address, target) = (SocketAddr::new(address, port), Target { host: host.clone(), port });
            if self.decide(&target, None).is_ok() && doors.iter().all(|door| door.address != address) {
                doors.push(Door { address, kind: Kind::To(target) });
            }
        };
        for (host, address) in self.own_addresses() {
            ports.iter().for_each(|&port| add(address.into(), host, port));
        }
        // A port of the host's own shows at the same place inside.
        for (host, port) in allowed.iter().filter_map(HostPattern::endpoint).filter(|(host, _)| host.is_loopback()) {
            match host {
                Host::Address(address) => add(*address, host, port),
                Host::Name(_) => {
                    add(Ipv4Addr::LOCALHOST.into(), host, port);
                    add(Ipv6Addr::LOCALHOST.into(), host, port);
                }
            }
        }
        doors
    }

    /// A name that is listed with another port than the web's gets an address of its own, because a protocol such as a
    /// database's does not say whom it is for.
    fn own_addresses(&self) -> impl Iterator<Item = (&Host, Ipv4Addr)> {
        let endpoints = self.rules().hosts.allowed.iter().filter_map(HostPattern::endpoint);
        let names = endpoints
            .filter(|(host, port)| matches!(host, Host::Name(_)) && !host.is_loopback() && !matches!(port, 80 | 443));
        let names: BTreeSet<&Host> = names.map(|(host, _)| host).collect();
        names.into_iter().zip((SHARED.to_bits() + 1..).map(Ipv4Addr::from_bits))
    }

    /// Serves one door. Dropping the future closes the listener and every connection.
    pub async fn serve(self, door: Door, listener: TcpListener) -> Infallible {
        accept_all(listener, move |client| {
            let (egress, door) = (self.clone(), door.clone());
            async move {
                match door.kind {
                    Kind::Proxy => egress.serve_http(client, Route::Proxy).await,
                    Kind::Routed => egress.route(client, door.address.port()).await,
                    Kind::To(target) => egress.lead_to(client, target).await,
                }
            }
        })
        .await
    }

    /// Serves the proxy alone, for something that runs in a container and not in our sandbox.
    pub async fn serve_proxy(self, listener: impl Listener) -> Infallible {
        accept_all(listener, move |mut client| {
            let egress = self.clone();
            // Tunnels are made of TCP sockets, so any other kind of stream is led through a pair of them.
            async move {
                if let Ok((mut near, far)) = tcp_pair().await {
                    let carry = async move { tokio::io::copy_bidirectional(&mut client, &mut near).await };
                    let _ = tokio::join!(carry, egress.serve_http(far, Route::Proxy));
                }
            }
        })
        .await
    }

    /// Answers allowed names with the address of a door.
    pub async fn resolve(self, socket: UdpSocket) -> Infallible {
        let mut query = [0; 1500];
        loop {
            if let Ok((length, client)) = socket.recv_from(&mut query).await
                && let Some(reply) = dns::answer(&query[..length], |host| self.address_of(host))
            {
                // A resolver that misses an answer asks again.
                let _ = socket.send_to(&reply, client).await;
            }
        }
    }

    fn address_of(&self, host: &Host) -> Option<Ipv4Addr> {
        let hosts = &self.rules().hosts;
        if host.is_loopback() {
            return Some(Ipv4Addr::LOCALHOST);
        }
        if hosts.covers(host) {
            return Some(self.own_addresses().find(|(own, _)| *own == host).map_or(SHARED, |(_, address)| address));
        }
        // Programs look up the names of addresses in passing; that is no attempt to reach anything.
        if !matches!(host, Host::Name(name) if name.ends_with(".in-addr.arpa") || name.ends_with(".ip6.arpa")) {
            let reason = if hosts.blocks_whole(host) { Reason::Blocked } else { Reason::Unlisted };
            self.0.ledger.refused(Refusal::new(host, None, reason, self.rules().setting));
        }
        None
    }
}

async fn tcp_pair() -> std::io::Result<(TcpStream, TcpStream)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let (near, (far, peer)) = tokio::try_join!(TcpStream::connect(listener.local_addr()?), listener.accept())?;
    near.set_nodelay(true).and(far.set_nodelay(true))?;
    if peer == near.local_addr()? {
        Ok((near, far))
    } else {
        Err(std::io::Error::other("another process connected first"))
    }
}
