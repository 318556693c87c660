//! Makes programs inside trust the run's certificate authority, besides those that they trusted before.

use std::collections::BTreeSet;
use std::path::Path;

use awl_sandbox::{Mount, Spec};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::variables::AUTHORITIES;

const SYSTEM_BUNDLES: &[&str] =
    &["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"];
const BUNDLE: &str = "/run/awl/authorities.pem";
const JAVA_STORE: &str = "/run/awl/authorities.jks";

pub(super) fn add(spec: &mut Spec, authority: &str) {
    let named = AUTHORITIES.iter().filter_map(|name| spec.env.get(*name)).map(Path::new);
    let files: BTreeSet<_> = named.chain(SYSTEM_BUNDLES.iter().map(Path::new)).collect();
    let texts: Vec<_> =
        files.into_iter().filter_map(|file| std::fs::read_to_string(file).ok()).chain([authority.to_owned()]).collect();
    // Only certificates are taken, as such a file may hold a key too.
    let certificates: BTreeSet<&str> = texts.iter().flat_map(|text| certificates(text)).collect();

    let bundle =
        certificates.iter().map(|body| format!("-----BEGIN CERTIFICATE-----{body}-----END CERTIFICATE-----\n"));
    spec.mounts.push(Mount::file(BUNDLE, bundle.collect::<String>()));
    spec.env.extend(AUTHORITIES.iter().chain(&["npm_config_cafile"]).map(|name| ((*name).to_owned(), BUNDLE.into())));

    spec.mounts.push(Mount::file(JAVA_STORE, java_store(&certificates)));
    let options = spec.env.entry("JAVA_TOOL_OPTIONS".into()).or_default();
    options.push(format!(" -Djavax.net.ssl.trustStore={JAVA_STORE} -Djavax.net.ssl.trustStoreType=JKS"));
}

fn certificates(pem: &str) -> impl Iterator<Item = &str> {
    pem.split("-----BEGIN CERTIFICATE-----")
        .skip(1)
        .filter_map(|rest| Some(rest.split_once("-----END CERTIFICATE-----")?.0))
}

/// Java reads no PEM. This is its JKS format, less the closing digest, which is checked only with a password.
fn java_store(certificates: &BTreeSet<&str>) -> Vec<u8> {
    const MAGIC: u32 = 0xFEED_FEED;
    const VERSION: u32 = 2;
    const TRUSTED_CERTIFICATE: u32 = 2;
    let text = |text: &str| [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat();
    let decoded: Vec<_> = certificates
        .iter()
        .filter_map(|body| BASE64_STANDARD.decode(body.split_whitespace().collect::<String>()).ok())
        .collect();
    let mut store = [MAGIC, VERSION, decoded.len() as u32].map(u32::to_be_bytes).concat();
    for (number, certificate) in decoded.iter().enumerate() {
        let (alias, created, length) =
            (text(&number.to_string()), 0_u64.to_be_bytes(), (certificate.len() as u32).to_be_bytes());
        store.extend(
            [&TRUSTED_CERTIFICATE.to_be_bytes(), &alias[..], &created, &text("X.509"), &length, certificate].concat(),
        );
    }
    store
}
