//! Servers for a gateway to reach. The rig uses them too.

use std::error::Error;
use std::net::SocketAddr;
use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair, KeyUsagePurpose};
use rustls::pki_types::PrivatePkcs8KeyDer;
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

/// Puts TLS for `names` in front of the server at `plain`, and gives the authority to trust, in PEM form.
pub(crate) fn add_tls(
    listener: TcpListener,
    names: &[&str],
    plain: SocketAddr,
) -> Result<String, Box<dyn Error + Send + Sync>> {
    let (mut root, root_key, key) = (CertificateParams::default(), KeyPair::generate()?, KeyPair::generate()?);
    root.distinguished_name.push(DnType::CommonName, "A company's authority");
    (root.is_ca, root.key_usages) = (IsCa::Ca(BasicConstraints::Unconstrained), vec![KeyUsagePurpose::KeyCertSign]);
    let pem = root.self_signed(&root_key)?.pem();
    let mut leaf = CertificateParams::new(names.iter().map(ToString::to_string).collect::<Vec<_>>())?;
    leaf.use_authority_key_identifier_extension = true;
    let chain = vec![leaf.signed_by(&key, &Issuer::new(root, root_key))?.into()];
    let config = rustls::ServerConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, PrivatePkcs8KeyDer::from(key.serialize_der()).into())?;
    let acceptor = TlsAcceptor::from(Arc::new(config));
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            let handshake = acceptor.accept(stream);
            tokio::spawn(async move {
                tokio::io::copy_bidirectional(&mut handshake.await?, &mut TcpStream::connect(plain).await?).await
            });
        }
    });
    Ok(pem)
}
