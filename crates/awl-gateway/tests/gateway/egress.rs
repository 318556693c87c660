use awl_gateway::egress::{EgressRules, MirrorLogin, Target, Upstream};
use awl_policy::Env;
use awl_policy::network::Scheme;
use awl_record::Event;
use awl_record::events::egress::EgressEvent;
use awl_text::Secret;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use crate::gate::{Site, allowing, echo, exchange, gate, listen, site, text};

#[tokio::test]
async fn allowed_hosts_are_reached_by_proxy_and_by_name() {
    let site @ Site { http, https, .. } = &site().await;
    let gate = gate(allowing(&format!("http://a.test:{http} https://a.test:{https}"))).await;
    let client = gate.client(site);
    assert_eq!(text(client.post(format!("http://A.test.:{http}/p?q=1")).body("sent")).await, "POST /p?q=1 [] sent");
    assert_eq!(text(client.get(format!("https://a.test:{https}/"))).await, "GET / []");
    for (scheme, port) in [("http", http), ("https", https)] {
        let door = gate.door(&format!("127.0.1.1:{port}"));
        let client = gate.builder(site).resolve("a.test", door).resolve("b.test", door).build().unwrap();
        assert_eq!(text(client.get(format!("{scheme}://a.test/"))).await, "GET / []");
        assert_ne!(text(client.get(format!("{scheme}://b.test/"))).await, "GET / []");
        assert_eq!(
            gate.refusals(),
            format!(
                "awl could not reach b.test:{port}: it is not allowed; to allow it, add `b.test:{port}` to the list"
            )
        );
    }
}

#[tokio::test]
async fn other_spellings_of_a_target_are_refused() {
    let Site { http, .. } = site().await;
    let gate = gate(allowing(&format!("a.test:{http}"))).await;
    for (host, status) in [
        ("a.test", 200),
        ("ba.test", 403),
        ("a.test.b.test", 403),
        ("127.0.0.1", 403),
        ("2130706433", 403),
        ("[::ffff:7f00:1]", 403),
        ("x.a.test", 403),
        ("a.test@b.test", 400),
        ("*.a.test", 400),
    ] {
        for head in
            [format!("CONNECT {host}:{http} HTTP/1.1\r\n\r\n"), format!("GET http://{host}:{http}/ HTTP/1.1\r\n\r\n")]
        {
            assert_eq!(gate.ask(&head).await.0[9..12], status.to_string(), "{head}");
        }
    }
}

#[tokio::test]
async fn a_scheme_in_a_rule_binds_what_the_tunnel_carries() {
    let (site, port) = (site().await, echo("").await);
    let gate = gate(allowing(&format!("https://a.test:{port} http://a.test:{}", site.https))).await;
    assert_eq!(exchange(gate.tunnel(&format!("a.test:{port}")).await, "SSH-2.0-x\r\n").await, "");
    assert!(gate.refusals().ends_with("only HTTP and TLS pass on this port"));
    assert_eq!(gate.ask(&format!("GET http://a.test:{port}/ HTTP/1.1\r\n\r\n")).await.0[9..12], *"403");
    assert_eq!(text(gate.client(&site).get(format!("https://a.test:{}/", site.https))).await, "no answer");
}

#[tokio::test]
async fn each_request_in_a_plain_tunnel_must_name_its_target() {
    let Site { http, .. } = site().await;
    let gate = gate(allowing(&format!("http://a.test:{http}"))).await;
    let mut tunnel = gate.tunnel(&format!("a.test:{http}")).await;
    tunnel
        .write_all(b"GET / HTTP/1.1\r\nHost: a.test\r\n\r\nGET / HTTP/1.1\r\nHost: b.test\r\nConnection: close\r\n\r\n")
        .await
        .unwrap();
    let mut answers = String::new();
    tunnel.read_to_string(&mut answers).await.unwrap();
    assert_eq!(answers.split("HTTP/1.1 ").skip(1).map(|answer| &answer[..3]).collect::<Vec<_>>(), ["200", "403"]);
}

#[tokio::test]
async fn a_named_port_carries_any_protocol_whoever_speaks_first() {
    let (silent, greeting) = (echo("").await, echo("220 ready\n").await);
    let gate = gate(allowing(&format!("a.test:{silent} b.test:{greeting}"))).await;
    let mut tunnel = gate.tunnel(&format!("a.test:{silent}")).await;
    tunnel.write_all(b"P").await.unwrap();
    assert_eq!(tunnel.read_u8().await.unwrap(), b'P');
    let mut door = BufReader::new(TcpStream::connect(gate.door(&format!("127.0.1.3:{greeting}"))).await.unwrap());
    assert_eq!(door.fill_buf().await.unwrap(), b"220 ready\n");
    assert_eq!(exchange(door, "QUIT").await, "220 ready\nQUIT");
}

#[tokio::test]
async fn a_websocket_passes_but_no_other_upgrade() {
    let Site { http, .. } = site().await;
    let gate = gate(allowing(&format!("http://a.test:{http}"))).await;
    let upgrade =
        |to: &str| format!("GET http://a.test:{http}/ HTTP/1.1\r\nConnection: upgrade\r\nUpgrade: {to}\r\n\r\n");
    let (status, stream) = gate.ask(&upgrade("websocket")).await;
    assert_eq!(
        (status.as_str(), exchange(stream, "").await.as_str()),
        ("HTTP/1.1 101 Switching Protocols", "switched")
    );
    assert_eq!(gate.ask(&upgrade("h2c")).await.0, "HTTP/1.1 200 OK");
}

#[tokio::test]
async fn inspection_checks_the_path_and_the_inner_host() {
    let site @ Site { https, .. } = &site().await;
    let urls = vec![format!("https://a.test:{https}/docs/*").parse().unwrap()];
    let gate = gate(site.trusted(EgressRules { inspect: true, urls, ..allowing(&format!("b.test:{https}")) })).await;
    let client = gate.client(site);
    let get = |host: &str, path: &str| client.get(format!("https://{host}:{https}{path}"));
    assert_eq!(text(get("a.test", "/docs/a/b?c")).await, "GET /docs/a/b?c []");
    assert_eq!(text(get("b.test", "/any")).await, "GET /any []");
    for path in ["/", "/docs", "/other?/docs/", "/docs/..%2fother", "/docs/..;/other", "/docs/%252e%252e/other"] {
        assert_eq!(text(get("a.test", path)).await, "403", "{path}");
    }
    assert_eq!(text(get("b.test", "/").header("host", "a.test")).await, "403");
    assert_eq!(gate.ask(&format!("GET https://a.test:{https}/docs/../other HTTP/1.1\r\n\r\n")).await.0[9..12], *"403");
}

#[tokio::test]
async fn inspection_still_verifies_the_server() {
    let site = site().await;
    let gate = gate(EgressRules { inspect: true, ..allowing(&format!("a.test:{}", site.https)) }).await;
    assert_eq!(text(gate.client(&site).get(format!("https://a.test:{}/", site.https))).await, "502");
}

#[tokio::test]
async fn a_login_goes_only_with_reads_of_its_own_mirror_and_never_comes_back() {
    let site @ Site { https, .. } = &site().await;
    let target = Target { host: "a.test".parse().unwrap(), port: *https };
    let logins = vec![MirrorLogin {
        scheme: Scheme::Https,
        target,
        path: "/private/".into(),
        authorization: Secret::new("Bearer made-up-token"),
    }];
    let gate = gate(site.trusted(EgressRules { logins, ..allowing(&format!("a.test:{https} b.test:{https}")) })).await;
    let (client, url) = (gate.client(site), |host: &str, path: &str| format!("https://{host}:{https}{path}"));
    assert_eq!(
        text(client.get(url("a.test", "/private/p")).bearer_auth("placeholder")).await,
        "GET /private/p [Bearer ***]"
    );
    assert_eq!(text(client.put(url("a.test", "/private/p"))).await, "PUT /private/p []");
    assert_eq!(text(client.get(url("a.test", "/private-2/p"))).await, "GET /private-2/p []");
    assert_eq!(text(client.get(url("a.test", "/private/..%2fp"))).await, "GET /private/..%2fp []");
    assert_eq!(text(client.get(url("b.test", "/private/p"))).await, "GET /private/p []");
    assert_eq!(text(client.get(url("a.test", "/private/moved"))).await, "302");
}

#[tokio::test]
async fn a_company_proxy_carries_both_schemes_with_its_login() {
    let site @ Site { http, https, .. } = &site().await;
    let rules = allowing(&format!("http://a.test:{http} https://a.test:{https} b.test:{https}"));
    let company = gate(rules.clone()).await;
    // In front of the company's proxy: a check of the login that it is given.
    let ((listener, address), inner) = (listen().await, company.proxy());
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let mut client = BufReader::new(client);
            if String::from_utf8_lossy(client.fill_buf().await.unwrap()).contains("proxy-authorization: Basic dTpw") {
                tokio::spawn(async move {
                    tokio::io::copy_bidirectional(&mut client, &mut TcpStream::connect(inner).await?).await
                });
            }
        }
    });
    let proxy = format!("http://u:p@{address}");
    let upstream =
        Upstream::from_env(&Env::from_iter([("https_proxy", &*proxy), ("HTTP_PROXY", &proxy), ("NO_PROXY", "b.test")]))
            .unwrap();
    let client = gate(EgressRules { upstream, ..rules }).await.client(site);
    for url in
        [format!("http://a.test:{http}/"), format!("https://a.test:{https}/"), format!("https://b.test:{https}/")]
    {
        assert_eq!(text(client.get(&url)).await, "GET / []", "{url}");
    }
    let carried: Vec<_> = company.recorder.events().iter().filter_map(Event::line).collect();
    assert_eq!(carried, [http, https].map(|port| format!("network: allowed a.test:{port}")));
    assert!(Upstream::from_env(&Env::from_iter([("HTTPS_PROXY", "socks5://a.test")])).is_err());
}

#[tokio::test(flavor = "multi_thread")]
async fn every_decision_and_byte_is_counted() {
    let port = echo("").await;
    let gate = gate(allowing(&format!("a.test:{port}"))).await;
    let message = "0123456789".repeat(100_000);
    for _ in 0..3 {
        assert!(exchange(gate.tunnel(&format!("a.test:{port}")).await, &message).await == message);
        gate.ask("CONNECT b.test:443 HTTP/1.1\r\n\r\n").await;
    }
    gate.egress.close();
    let totals = gate.recorder.events().into_iter().filter_map(|event| match event {
        Event::Egress(EgressEvent::Total { access, count, sent, received }) => {
            Some((access.host, count, sent, received))
        }
        _ => None,
    });
    assert_eq!(Vec::from_iter(totals), [("a.test".into(), 3, 3_000_000, 3_000_000), ("b.test".into(), 3, 0, 0)]);
}
