//! Tokens of a GitHub App.

use std::collections::BTreeMap;
use std::fmt::Display;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use jiff::Timestamp;
use rustls::SignatureScheme;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use rustls::sign::Signer;
use serde::Deserialize;
use serde_json::json;

use crate::{Client, Error, route};

/// A GitHub App and its private key.
pub struct App {
    id: String,
    signer: Box<dyn Signer>,
}

/// A token that lasts an hour. End it sooner with [`Client::revoke_installation_token`].
pub struct InstallationToken {
    pub token: String,
    /// The login that its writes carry, such as `triage[bot]`.
    pub login: String,
}

impl App {
    /// `id` is the App's id or client id. The key may have its line ends written as `\n`, as secrets often do.
    pub fn new(id: &str, private_key_pem: &str) -> Result<Self, Error> {
        let unusable = |cause: &dyn Display| Error::AppKey(cause.to_string());
        let pem = private_key_pem.trim().replace("\\n", "\n");
        let key = PrivateKeyDer::from_pem_slice(pem.as_bytes()).map_err(|_| unusable(&"it is not a PEM key"))?;
        let provider = rustls::crypto::aws_lc_rs::default_provider();
        let key = provider.key_provider.load_private_key(key).map_err(|error| unusable(&error))?;
        let signer =
            key.choose_scheme(&[SignatureScheme::RSA_PKCS1_SHA256]).ok_or_else(|| unusable(&"it is not RSA"))?;
        Ok(Self { id: id.trim().to_owned(), signer })
    }

    /// A token for some of one owner's repositories (all of them if none is named).
    ///
    /// `permissions` pairs names such as `pull-requests` with `read` or `write`; with none, it has all of the App's.
    pub async fn token(
        &self,
        github: &Client,
        owner: &str,
        repositories: &[String],
        permissions: &[(String, String)],
    ) -> Result<InstallationToken, Error> {
        #[derive(Deserialize)]
        struct Installation {
            id: u64,
            app_slug: String,
        }
        #[derive(Deserialize)]
        struct Issued {
            token: String,
        }

        let app = github.with_token(&self.jwt(Timestamp::now())?);
        let names: Vec<&str> = repositories.iter().filter_map(|name| name.rsplit('/').next()).collect();
        let route = match names.first() {
            Some(name) => route!("/repos/{owner}/{name}/installation", owner, name),
            None => route!("/users/{owner}/installation", owner),
        };
        let installation: Installation = app.get(route).json().await?;

        let mut body = json!({});
        if !names.is_empty() {
            body["repositories"] = json!(names);
        }
        if !permissions.is_empty() {
            let named = permissions.iter().map(|(name, level)| (name.replace('-', "_"), level));
            body["permissions"] = json!(named.collect::<BTreeMap<_, _>>());
        }
        let route = route!("/app/installations/{id}/access_tokens", installation.id);
        let Issued { token } = app.post(route).body(&body).idempotent().json().await?;
        Ok(InstallationToken { token, login: format!("{}[bot]", installation.app_slug) })
    }

    fn jwt(&self, now: Timestamp) -> Result<String, Error> {
        // Dated a minute back, and a minute short of GitHub's ten, to allow for clocks that differ.
        let claims = json!({"iat": now.as_second() - 60, "exp": now.as_second() + 540, "iss": self.id});
        let [header, claims] =
            [json!({"alg": "RS256", "typ": "JWT"}), claims].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
        let signed = format!("{header}.{claims}");
        let signature = self.signer.sign(signed.as_bytes()).map_err(|error| Error::AppKey(error.to_string()))?;
        Ok(format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature)))
    }
}

impl Client {
    /// Ends the installation token that this client uses.
    pub async fn revoke_installation_token(&self) -> Result<(), Error> {
        self.delete(route!("/installation/token")).send().await.map(drop)
    }
}
