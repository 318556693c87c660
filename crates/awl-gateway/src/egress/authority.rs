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

/// Past this many names, the certificates made so far are forgotten.
const MAX_KEPT: usize = 512;

pub(super) struct Authority {
    pem: String,
    issuer: Issuer<'static, KeyPair>,
    acceptors: Mutex<BTreeMap<Host, TlsAcceptor>>,
}

impl Authority {
    pub(super) fn new() -> Result<Self, rcgen::Error> {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "awl gateway");
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let key = KeyPair::generate()?;
        Ok(Self { pem: params.self_signed(&key)?.pem(), issuer: Issuer::new(params, key), acceptors: Mutex::default() })
    }

    pub(super) fn pem(&self) -> &str {
        &self.pem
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
        let chain = vec![params.signed_by(&key, &self.issuer)?.into()];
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
