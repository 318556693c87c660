//! The HTTP clients that carry requests out, each made on first use.

use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};

use awl_policy::network::Scheme;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Client, Proxy, redirect};

use super::dial::{CONNECT_TIMEOUT, DialError, Dialler};

/// Which addresses a client may dial. Each kind has its own pool, so that no request inherits another's connection.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Reach {
    Public,
    Private,
    Proxy,
}

#[derive(Default)]
pub(super) struct Clients([[OnceLock<Client>; 2]; 3]);

impl Clients {
    pub(super) fn get(&self, dialler: &Arc<Dialler>, reach: Reach, scheme: Scheme) -> reqwest::Result<&Client> {
        let slot = &self.0[reach as usize][scheme as usize];
        if let Some(client) = slot.get() {
            return Ok(client);
        }
        let builder = Client::builder()
            .no_proxy()
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .http1_only();
        let builder = match scheme {
            // Loading the system's authorities takes longer than the rest of a request.
            Scheme::Http => builder.tls_certs_only([]),
            Scheme::Https => builder.tls_certs_merge(dialler.upstream.all_authorities()),
        };
        let builder = match reach {
            Reach::Proxy => builder.proxy(Proxy::all(dialler.upstream.address(scheme))?),
            _ => builder.dns_resolver(Checked { dialler: Arc::clone(dialler), named: reach == Reach::Private }),
        };
        let client = builder.build()?;
        Ok(slot.get_or_init(|| client))
    }
}

struct Checked {
    dialler: Arc<Dialler>,
    named: bool,
}

impl Resolve for Checked {
    fn resolve(&self, name: Name) -> Resolving {
        let (dialler, named) = (Arc::clone(&self.dialler), self.named);
        Box::pin(async move {
            let addresses = dialler.resolve(&name.as_str().parse()?, named).await.map_err(DialError::Refused)?;
            Ok(Box::new(addresses.into_iter().map(|address| SocketAddr::new(address, 0))) as Addrs)
        })
    }
}
