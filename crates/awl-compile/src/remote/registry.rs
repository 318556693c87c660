//! Asks a container registry what a tag stands for, by the OCI distribution protocol, with no login.

use awl_github::{Client, StatusCode};
use sha2::{Digest, Sha256};

use super::github::explain;

const MANIFESTS: &str = "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json";
const MAX_MANIFEST_BYTES: usize = 4 << 20;

#[derive(serde::Deserialize)]
struct Pass {
    token: Option<String>,
    access_token: Option<String>,
}

pub(super) async fn digest(client: &Client, image: &str) -> Result<String, String> {
    let address = manifest_address(image);
    let request = || client.download(&address).accept(MANIFESTS).limit(MAX_MANIFEST_BYTES);
    let mut response = request().send_unchecked().await.map_err(explain)?;
    if response.status == StatusCode::UNAUTHORIZED {
        let challenge = response.header("www-authenticate").unwrap_or_default();
        let realm = parameter(challenge, "realm").filter(|_| challenge.starts_with("Bearer"));
        let pass = (client.download(realm.ok_or("its registry needs a login")?))
            .query_opt("service", parameter(challenge, "service"))
            .query_opt("scope", parameter(challenge, "scope"));
        let pass: Pass = pass.json().await.map_err(explain)?;
        let authorization = format!("Bearer {}", pass.token.or(pass.access_token).unwrap_or_default());
        response = request().header("authorization", &authorization).send_unchecked().await.map_err(explain)?;
    }
    if !response.status.is_success() {
        return Err(format!("its registry answered {}", response.status));
    }
    Ok(format!("sha256:{}", hex::encode(Sha256::digest(&response.body))))
}

fn parameter<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    Some(challenge.split_once(&format!("{name}=\""))?.1.split_once('"')?.0)
}

/// Reads a name as Docker does: the first part is a registry only if it looks like a host.
fn manifest_address(image: &str) -> String {
    let (name, tag) = image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((image, "latest"));
    let registry = name.split_once('/').filter(|(host, _)| host.contains(['.', ':']) || *host == "localhost");
    match registry.unwrap_or(("docker.io", name)) {
        ("docker.io", name) => {
            let namespace = if name.contains('/') { "" } else { "library/" };
            format!("https://registry-1.docker.io/v2/{namespace}{name}/manifests/{tag}")
        }
        (host, name) => {
            let is_loopback = matches!(host.split(':').next(), Some("localhost" | "127.0.0.1"));
            format!("{}://{host}/v2/{name}/manifests/{tag}", if is_loopback { "http" } else { "https" })
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_as_docker_reads_them() {
        for (image, address) in [
            ("postgres", "https://registry-1.docker.io/v2/library/postgres/manifests/latest"),
            ("mcp/fetch:1.2", "https://registry-1.docker.io/v2/mcp/fetch/manifests/1.2"),
            ("registry.example.com:5000/a/b", "https://registry.example.com:5000/v2/a/b/manifests/latest"),
        ] {
            assert_eq!(manifest_address(image), address);
        }
    }
}
