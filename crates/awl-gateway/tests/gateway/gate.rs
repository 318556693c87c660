//! A gateway with its doors on free ports, and clients for it.

use std::net::{Ipv4Addr, SocketAddr};

use awl_gateway::egress::{EgressRules, PROXY};
use awl_gateway::{Egress, Request, Response, Service, text_response};
use awl_policy::Stage;
use awl_policy::network::HostSet;
use awl_record::Recorder;
use http::StatusCode;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

pub(crate) async fn listen() -> (TcpListener, SocketAddr) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    (socket.listen(1024).unwrap(), address)
}

/// A web server for `a.test` and `b.test` that answers with what it was asked.
pub(crate) struct Site {
    pub http: u16,
    pub https: u16,
    pub authority: String,
}

pub(crate) async fn site() -> Site {
    let describe = |mut request: Request| async move {
        if request.headers().contains_key("upgrade") {
            let upgrade = hyper::upgrade::on(&mut request);
            tokio::spawn(async { hyper_util::rt::TokioIo::new(upgrade.await.unwrap()).write_all(b"switched").await });
            let switching =
                http::Response::builder().status(101).header("connection", "upgrade").header("upgrade", "websocket");
            return switching.body(Default::default()).unwrap();
        }
        let (head, body) = request.into_parts();
        let logins =
            ["authorization", "proxy-authorization"].iter().filter_map(|name| head.headers.get(*name)?.to_str().ok());
        let body = String::from_utf8(body.bytes(100).await.unwrap().into()).unwrap();
        let mut response: Response = text_response(
            StatusCode::OK,
            format!("{} {} [{}] {body}", head.method, head.uri, logins.collect::<String>()),
        );
        if head.uri.path() == "/private/moved" {
            *response.status_mut() = StatusCode::FOUND;
            response.headers_mut().insert("location", "https://b.test/".parse().unwrap());
        }
        response
    };
    let ((plain, http), (secure, https)) = (listen().await, listen().await);
    tokio::spawn(Service::new(describe).serve(plain));
    Site {
        http: http.port(),
        https: https.port(),
        authority: crate::origin::add_tls(secure, &["a.test", "b.test"], http).unwrap(),
    }
}

/// A server that says `greeting` and then repeats all that it hears.
pub(crate) async fn echo(greeting: &'static str) -> u16 {
    let (listener, address) = listen().await;
    tokio::spawn(async move {
        while let Ok((mut stream, _)) = listener.accept().await {
            tokio::spawn(async move {
                let (mut from, mut to) = stream.split();
                to.write_all(greeting.as_bytes()).await?;
                tokio::io::copy(&mut from, &mut to).await
            });
        }
    });
    address.port()
}

pub(crate) fn allowing(patterns: &str) -> EgressRules {
    EgressRules {
        hosts: HostSet {
            allowed: patterns.split_whitespace().map(|pattern| pattern.parse().unwrap()).collect(),
            blocked: Vec::new(),
        },
        addresses: ["a.test", "b.test", "x.a.test"].map(|name| (name.to_owned(), Ipv4Addr::LOCALHOST.into())).into(),
        setting: "the list",
        ..EgressRules::default()
    }
}

impl Site {
    pub(crate) fn trusted(&self, mut rules: EgressRules) -> EgressRules {
        rules.upstream.trust("the site's", self.authority.as_bytes()).unwrap();
        rules
    }
}

pub(crate) struct Gate {
    pub egress: Egress,
    pub recorder: Recorder,
    /// Where each door would be inside a sandbox, and where it is here.
    doors: Vec<(SocketAddr, SocketAddr)>,
    _record: tempfile::TempDir,
}

pub(crate) async fn gate(rules: EgressRules) -> Gate {
    let record = tempfile::tempdir().unwrap();
    let recorder = Recorder::create(record.path(), Stage::Agent).unwrap();
    let (egress, mut doors) = (Egress::new(|| rules, recorder.clone()), Vec::new());
    for door in egress.doors() {
        let (listener, address) = listen().await;
        doors.push((door.address, address));
        tokio::spawn(egress.clone().serve(door, listener));
    }
    Gate { egress, recorder, doors, _record: record }
}

impl Gate {
    pub(crate) fn door(&self, inside: &str) -> SocketAddr {
        self.doors.iter().find(|(address, _)| address.to_string() == inside).unwrap().1
    }

    pub(crate) fn proxy(&self) -> SocketAddr {
        self.door(&PROXY.to_string())
    }

    /// A client that trusts only the site and this gateway.
    pub(crate) fn builder(&self, site: &Site) -> reqwest::ClientBuilder {
        let trusted = [Some(site.authority.as_str()), self.egress.authority().unwrap()];
        let trusted = trusted.into_iter().flatten().map(|pem| reqwest::Certificate::from_pem(pem.as_bytes()).unwrap());
        reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).tls_certs_only(trusted)
    }

    pub(crate) fn client(&self, site: &Site) -> reqwest::Client {
        self.builder(site)
            .proxy(reqwest::Proxy::all(format!("http://agent:made-up@{}", self.proxy())).unwrap())
            .build()
            .unwrap()
    }

    /// Sends `head` to the proxy, and gives the status line.
    pub(crate) async fn ask(&self, head: &str) -> (String, BufReader<TcpStream>) {
        let mut stream = BufReader::new(TcpStream::connect(self.proxy()).await.unwrap());
        stream.write_all(head.as_bytes()).await.unwrap();
        let mut answer = String::new();
        while !answer.ends_with("\r\n\r\n") && stream.read_line(&mut answer).await.unwrap() > 0 {}
        (answer.lines().next().unwrap_or_default().to_owned(), stream)
    }

    pub(crate) async fn tunnel(&self, target: &str) -> BufReader<TcpStream> {
        let (status, stream) = self.ask(&format!("CONNECT {target} HTTP/1.1\r\n\r\n")).await;
        assert_eq!(status, "HTTP/1.1 200 OK");
        stream
    }

    pub(crate) fn refusals(&self) -> String {
        self.egress.take_refusals().join("\n")
    }
}

pub(crate) async fn text(request: reqwest::RequestBuilder) -> String {
    match request.send().await {
        Ok(response) if response.status().is_success() => response.text().await.unwrap().trim().to_owned(),
        Ok(response) => response.status().as_u16().to_string(),
        Err(_) => "no answer".into(),
    }
}

pub(crate) async fn exchange(mut stream: impl AsyncReadExt + AsyncWriteExt + Unpin, message: &str) -> String {
    stream.write_all(message.as_bytes()).await.unwrap();
    stream.shutdown().await.unwrap();
    let mut answer = String::new();
    let _ = stream.read_to_string(&mut answer).await;
    answer
}
