//! Real package clients fetch through the gateway from a company's mirror, whose login they never see.

#[path = "../../../../crates/awl-gateway/tests/gateway/origin.rs"]
mod origin;

use std::{env, fs, path::Path};

use anyhow::{Context, Result, anyhow, ensure};
use awl_gateway::{Request, Response, Service};
use tokio::{net::TcpListener, process::Command};

use crate::{process::Run, rig::Rig};

pub(super) const TOOLS: &[&str] = &["java", "node", "python"];

/// `user:mirror-password` in base64.
const BASIC: &str = "Basic dXNlcjptaXJyb3ItcGFzc3dvcmQ=";

/// Publishes one package of each kind in `$SITE`, and sets up this user's clients as a company would.
const SET_UP: &str = r#"set -e
    echo '127.0.0.1 localhost mirror.test www.test' > hosts; mount --bind hosts /etc/hosts
    mkdir -p "$SITE"/{npm,pip/demo,cargo/index/de/mo,cargo/files/demo/1.0.0} package demo-1.0.0/src wheel/demo-1.0.dist-info
    echo fetched > "$SITE/file"
    git init -q source; git -C source -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m fetched
    git clone -q --bare source "$SITE/repository.git"; git -C "$SITE/repository.git" update-server-info

    echo '{"name":"demo","version":"1.0.0"}' > package/package.json; echo 'console.log("fetched")' > package/index.js
    tar czf "$SITE/npm/demo.tgz" package
    echo '{"name":"demo","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":"demo","version":"1.0.0",
        "dist":{"tarball":"https://mirror.test/npm/demo.tgz"}}}}' > "$SITE/npm/demo"
    printf 'registry=https://mirror.test/npm/\n//mirror.test/npm/:_authToken=mirror-password\n' > ~/.npmrc

    echo 'print("fetched")' > wheel/demo.py; : > wheel/demo-1.0.dist-info/RECORD
    printf 'Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n' > wheel/demo-1.0.dist-info/METADATA
    printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' > wheel/demo-1.0.dist-info/WHEEL
    (cd wheel; python3 -m zipfile -c "$SITE/pip/demo-1.0-py3-none-any.whl" *)
    echo '<!DOCTYPE html><a href="../demo-1.0-py3-none-any.whl">demo</a>' > "$SITE/pip/demo/index.html"
    python3 -m pip config -q --user set global.index-url https://user:mirror-password@mirror.test/pip/

    printf '[package]\nname = "demo"\nversion = "1.0.0"\n' > demo-1.0.0/Cargo.toml
    echo 'pub const WORD: &str = "fetched";' > demo-1.0.0/src/lib.rs
    crate=$SITE/cargo/files/demo/1.0.0/download; tar czf "$crate" demo-1.0.0
    printf '{"name":"demo","vers":"1.0.0","deps":[],"features":{},"cksum":"%s"}\n' "$(sha256sum < "$crate" | cut -c-64)" > "$SITE/cargo/index/de/mo/demo"
    echo '{"dl":"https://mirror.test/cargo/files","auth-required":true}' > "$SITE/cargo/index/config.json"
    mkdir ~/.cargo; printf '[registries.company]\ntoken = "Bearer mirror-password"\n' > ~/.cargo/credentials.toml
    printf '[source.crates-io]\nreplace-with = "company"\n[registries.company]\nindex = "sparse+https://mirror.test/cargo/index/"
        credential-provider = "cargo:token"\n' > ~/.cargo/config.toml
    keytool -importcert -noprompt -file "$SSL_CERT_FILE" -keystore "$SITE/trusted.p12" -storepass unused"#;

/// Each prints `fetched`. Node's `fetch` and Java ignore proxy variables, so they take the way by name.
const CLIENTS: &[(&str, &str)] = &[
    ("www.test", "curl -sS https://www.test/file"),
    ("www.test", "curl -sS --noproxy '*' http://www.test/file"),
    ("[::1]:8080", "curl -sS http://[::1]:8080/file"),
    ("[::1]:8080", "curl -sS --noproxy '' http://[::1]:8080/file"),
    ("www.test", "git clone -q https://www.test/repository.git && git -C repository log --format=%s"),
    ("www.test", r#"node -e 'fetch("https://www.test/file").then(r => r.text()).then(t => console.log(t.trim()))'"#),
    (
        "www.test",
        r#"echo 'class A { public static void main(String[] a) throws Exception {
            new java.net.URI("https://www.test/file").toURL().openStream().transferTo(System.out); } }' > A.java
        curl -sSO https://www.test/trusted.p12
        [ "$JAVA_TOOL_OPTIONS" ] || trust='-Djavax.net.ssl.trustStore=trusted.p12 -Djavax.net.ssl.trustStorePassword=unused'
        java $trust A.java"#,
    ),
    ("node", "echo {} > package.json; npm install --silent --no-audit demo && node -e 'require(\"demo\")'"),
    ("python", "python3 -m pip install -q --disable-pip-version-check demo && python3 -c 'import demo'"),
    (
        "rust",
        r#"cargo init -q --name app --vcs none && cargo add -q demo && echo 'fn main() { println!("{}", demo::WORD) }' > src/main.rs && cargo run -q"#,
    ),
];

pub(super) async fn run(rig: &Rig) -> Result<()> {
    let (site, authority) = (rig.folder("site")?, rig.folder("company")?.join("authority.pem"));
    let plain = TcpListener::bind("127.0.0.1:80").await?;
    let pem =
        origin::add_tls(TcpListener::bind("127.0.0.1:443").await?, &["mirror.test", "www.test"], plain.local_addr()?);
    fs::write(&authority, pem.map_err(|error| anyhow!(error))?)?;
    let served = site.clone();
    let service = Service::new(move |request| std::future::ready(serve(&served, &request)));
    tokio::spawn(service.clone().serve(TcpListener::bind("[::1]:8080").await?));
    tokio::spawn(service.serve(plain));

    // The toolchain that built this program stands for one that an earlier step set up.
    let toolchain = Path::new(env!("CARGO")).parent().context("cargo has no folder")?;
    let mut variables =
        vec![("PATH", format!("{}:{}", toolchain.display(), env::var("PATH")?)), ("SITE", site.display().to_string())];
    let trusting = ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS"];
    variables.extend(trusting.map(|name| (name, authority.display().to_string())));
    Command::new("bash")
        .args(["-c", SET_UP])
        .envs(variables.clone())
        .current_dir(rig.folder("packages")?)
        .succeed()
        .await?;

    let in_a_job =
        [("GITHUB_ACTIONS", "true".into()), ("RUNNER_TEMP", rig.folder("_temp/of-the-job")?.display().to_string())];
    for (round, (options, more_variables)) in [(&[][..], &in_a_job[..]), (&["--ssl-bump"], &[])].into_iter().enumerate()
    {
        for (number, (allowed, script)) in CLIENTS.iter().enumerate() {
            let allowed = if allowed.contains('.') { format!("{allowed}:80,{allowed}:443") } else { (*allowed).into() };
            let mut awl = rig.awl(&rig.folder(&format!("workspace-{round}-{number}"))?);
            awl.envs(variables.iter().chain(more_variables).cloned())
                .args(["sandbox", "--allow", &allowed])
                .args(options);
            let printed = awl
                .args(["--", "bash", "-c", &format!("{script}\n! grep -rs mirror-password ~ /proc/self/environ")])
                .finish()
                .await?;
            ensure!(printed.stdout == "fetched\n", "`{script}` with {options:?}: {printed:?}");
        }
    }
    Ok(())
}

fn serve(site: &Path, request: &Request) -> Response {
    let header = |name| request.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let may_read =
        header("host") != "mirror.test" || [BASIC, "Bearer mirror-password"].contains(&header("authorization"));
    let path = site.join(request.uri().path().trim_start_matches('/'));
    let (path, kind) =
        if path.is_dir() { (path.join("index.html"), "text/html") } else { (path, "application/octet-stream") };
    let (status, body) =
        if may_read { fs::read(path).map_or((404, Vec::new()), |bytes| (200, bytes)) } else { (401, Vec::new()) };
    http::Response::builder().status(status).header("content-type", kind).body(body.into()).unwrap_or_default()
}
