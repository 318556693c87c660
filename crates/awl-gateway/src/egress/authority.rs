//! The certificate authority of one run. Its key never leaves this process.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use awl_policy::network::Host;
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use super::EgressError;

/// Past this many names, the certificates made so far are forgotten.
const MAX_KEPT: usize = 512;

pub(super) struct Authority {
    /// Its certificate and key. Without them, TLS that must be opened does not pass at all.
    root: Result<(String, Issuer<'static, KeyPair>), rcgen::Error>,
    acceptors: Mutex<BTreeMap<Host, TlsAcceptor>>,
}

impl Authority {
    pub(super) fn new() -> Self {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "awl gateway");
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let root = KeyPair::generate().and_then(|key| Ok((params.self_signed(&key)?.pem(), Issuer::new(params, key))));
        Self { root, acceptors: Mutex::default() }
    }

    fn root(&self) -> Result<&(String, Issuer<'static, KeyPair>), EgressError> {
        self.root.as_ref().map_err(|error| EgressError::Authority(error.to_string()))
    }

    pub(super) fn pem(&self) -> Result<&str, EgressError> {
        Ok(&self.root()?.0)
    }

    /// Answers a client's handshake as `host`.
    pub(super) async fn accept<S: AsyncRead + AsyncWrite + Unpin>(
        &self,
        host: &Host,
        client: S,
    ) -> io::Result<TlsStream<S>> {
        self.acceptor(host).map_err(io::Error::other)?.accept(client).await
    }

    fn acceptor(&self, host: &Host) -> Result<TlsAcceptor, Box<dyn std::error::Error + Send + Sync>> {
        let mut acceptors = self.acceptors.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = acceptors.get(host) {
            return Ok(known.clone());
        }
        let mut params = CertificateParams::new([host.to_string().trim_matches(['[', ']']).to_owned()])?;
        params.distinguished_name.push(DnType::CommonName, "inspected by awl");
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // Strict verifiers, such as Python's, insist on it.
        params.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        let chain = vec![params.signed_by(&key, &self.root()?.1)?.into()];
        let key = PrivatePkcs8KeyDer::from(key.serialize_der());
        let mut config = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()))
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key.into())?;
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        if acceptors.len() >= MAX_KEPT {
            acceptors.clear();
        }
        Ok(acceptors.entry(host.clone()).or_insert(Arc::new(config).into()).clone())
    }
}
