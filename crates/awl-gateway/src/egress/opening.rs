//! Tells from a client's first bytes what it speaks, and to whom.

use std::io;

use awl_policy::network::Host;
use rustls::server::Acceptor;
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;

const TLS_HANDSHAKE: u8 = 0x16;
const MAX_METHOD: usize = 16;
/// A client that has not made itself understood by now never will.
const MAX_OPENING: usize = 64 << 10;

#[derive(Debug, Eq, PartialEq)]
pub(super) enum Opening {
    /// With the server name from its hello, which is absent when the client dials an address.
    Tls(Option<Host>),
    /// Starts like TLS, so a server might read a name from it that we could not.
    BrokenTls,
    Http,
    Other,
}

/// Reads until the protocol is known. `seen` keeps every byte, to be passed on. Where `any_protocol` passes, a few
/// capital letters may be a whole message, so the rest of an HTTP request is not waited for.
pub(super) async fn read(client: &mut TcpStream, seen: &mut Vec<u8>, any_protocol: bool) -> io::Result<Opening> {
    let mut sniffer = Sniffer::default();
    loop {
        if let Some(opening) = sniffer.recognise(seen) {
            return Ok(opening);
        }
        if any_protocol && seen.first().is_some_and(|&first| first != TLS_HANDSHAKE) {
            return Ok(Opening::Other);
        }
        seen.reserve(4096);
        if client.read_buf(seen).await? == 0 {
            return if seen.is_empty() { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(unfinished(seen)) };
        }
    }
}

fn unfinished(seen: &[u8]) -> Opening {
    if seen.first() == Some(&TLS_HANDSHAKE) { Opening::BrokenTls } else { Opening::Other }
}

#[derive(Default)]
struct Sniffer {
    hello: Acceptor,
    fed: usize,
}

impl Sniffer {
    /// `None` asks for more bytes. Each call must be given all bytes so far.
    fn recognise(&mut self, seen: &[u8]) -> Option<Opening> {
        let opening = match seen {
            [TLS_HANDSHAKE, 3, ..] => self.read_hello(seen),
            [TLS_HANDSHAKE] => None,
            _ => read_request_line(seen),
        };
        opening.or_else(|| (seen.len() > MAX_OPENING).then(|| unfinished(seen)))
    }

    fn read_hello(&mut self, seen: &[u8]) -> Option<Opening> {
        while self.fed < seen.len() {
            let Ok(read @ 1..) = self.hello.read_tls(&mut &seen[self.fed..]) else { return Some(Opening::BrokenTls) };
            self.fed += read;
            match self.hello.accept() {
                Ok(None) => {}
                Ok(Some(accepted)) => {
                    let name = accepted.client_hello().server_name().map(str::parse).transpose();
                    return Some(name.map_or(Opening::BrokenTls, Opening::Tls));
                }
                Err(_) => return Some(Opening::BrokenTls),
            }
        }
        None
    }
}

fn read_request_line(seen: &[u8]) -> Option<Opening> {
    let method = seen.iter().take(MAX_METHOD).take_while(|byte| byte.is_ascii_uppercase()).count();
    match seen[method..] {
        [] | [b' '] => None,
        [b' ', b'/' | b'h', ..] if method > 0 => Some(Opening::Http),
        _ => Some(Opening::Other),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, LazyLock};

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    static HELLO: LazyLock<Vec<u8>> = LazyLock::new(|| hello("a.test", None));

    fn hello(name: &'static str, max_fragment_size: Option<usize>) -> Vec<u8> {
        let mut config =
            rustls::ClientConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()))
                .with_safe_default_protocol_versions()
                .unwrap()
                .with_root_certificates(rustls::RootCertStore::empty())
                .with_no_client_auth();
        config.max_fragment_size = max_fragment_size;
        let mut client = rustls::ClientConnection::new(Arc::new(config), name.try_into().unwrap()).unwrap();
        let mut bytes = Vec::new();
        while client.wants_write() {
            client.write_tls(&mut bytes).unwrap();
        }
        bytes
    }

    fn in_steps(bytes: &[u8], step: usize) -> Option<Opening> {
        let mut sniffer = Sniffer::default();
        (0..bytes.len()).step_by(step).chain([bytes.len()]).find_map(|length| sniffer.recognise(&bytes[..length]))
    }

    #[test]
    fn finds_the_name_however_the_hello_is_split() {
        for (fragment, step) in [(None, 1), (None, 4096), (Some(32), 1), (Some(32), 4096)] {
            assert_eq!(in_steps(&hello("A.test", fragment), step), Some(Opening::Tls("a.test".parse().ok())));
        }
        assert_eq!(in_steps(&hello("192.0.2.1", None), 100), Some(Opening::Tls(None)));
    }

    #[test]
    fn tells_http_from_other_protocols() {
        assert_eq!(in_steps(b"GET / HTTP/1.1\r\n", 1), Some(Opening::Http));
        for other in
            [&b"SSH-2.0-x\r\n"[..], b"PRI * HTTP/2.0\r\n", b"\0\0\0\x08", b"PING\r\n", b"\x16\0\0\0", &[b'A'; 99]]
        {
            assert_eq!(in_steps(other, 1), Some(Opening::Other));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_damaged_hello_never_passes_for_another_protocol(edits: Vec<(usize, u8)>, step in 1..600_usize) {
            let mut bytes = HELLO.clone();
            for (index, byte) in edits.into_iter().take(3) {
                bytes[2 + index % 200] = byte;
            }
            prop_assert!(matches!(in_steps(&bytes, step), None | Some(Opening::Tls(_) | Opening::BrokenTls)));
        }
    }
}
