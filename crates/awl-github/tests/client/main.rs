//! What needs servers that are not GitHub. Paging, retries and rate limits are tested against the twin, in its crate.

use std::sync::{Arc, Mutex};

use awl_github::{App, Client, Error, Host, Route, find_token, route};
use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::{KeyPair as _, RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};

/// The address and the `Authorization` header of each request.
type Seen = Arc<Mutex<Vec<(String, String)>>>;

async fn serve(answer: impl Fn(&str) -> Response + Clone + Send + Sync + 'static) -> (String, Seen) {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.expect("a port");
    let (url, seen) = (format!("http://{}", listener.local_addr().expect("an address")), Seen::default());
    let log = Arc::clone(&seen);
    let router = Router::new().fallback(move |request: Request| async move {
        let token = request.headers().get("authorization").and_then(|value| value.to_str().ok()).unwrap_or_default();
        log.lock().expect("a log").push((request.uri().to_string(), token.to_owned()));
        answer(&request.uri().to_string())
    });
    tokio::spawn(axum::serve(listener, router).into_future());
    (url, seen)
}

fn client(url: &str) -> Client {
    Client::new(Host::from_api_url(url).expect("an address")).with_token("secret")
}

#[tokio::test]
async fn the_token_and_writes_never_follow_to_another_server() {
    let (storage, stored) = serve(|_| "bytes".into_response()).await;
    let (api, asked) = serve(move |path| match path {
        "/renamed" => (StatusCode::MOVED_PERMANENTLY, [("location", "/file".to_owned())]).into_response(),
        "/list?per_page=100" => ([("link", format!("<{storage}/other?page=2>; rel=\"next\""))], "[1]").into_response(),
        "/list?page=2" => "[2]".into_response(),
        _ => (StatusCode::TEMPORARY_REDIRECT, [("location", format!("{storage}/blob"))]).into_response(),
    })
    .await;
    let github = client(&api);
    assert_eq!(github.get(route!("/renamed")).bytes().await.unwrap(), "bytes");
    assert_eq!(github.post(route!("/file")).send().await.unwrap_err().status().unwrap(), 307);
    assert_eq!(github.get(route!("/list")).all::<u8>().await.unwrap(), [1, 2]);
    assert!(asked.lock().unwrap().iter().all(|(_, token)| token == "Bearer secret"));
    assert_eq!(*stored.lock().unwrap(), [("/blob".to_owned(), String::new())]);
}

#[tokio::test]
async fn a_write_whose_reply_makes_no_sense_may_have_happened() {
    let (api, _) = serve(|path| match path {
        "/graphql" => {
            Json(json!({"errors": [{"message": "Something went wrong while executing your query."}]})).into_response()
        }
        _ => "<html>".into_response(),
    })
    .await;
    let github = client(&api);
    assert!(github.post(Route::encoded("/issues")).json::<Value>().await.unwrap_err().may_have_happened());
    assert!(github.mutate::<Value>("mutation { x }", ()).await.unwrap_err().may_have_happened());
    assert!(!github.get(Route::encoded("/issues")).json::<Value>().await.unwrap_err().may_have_happened());
}

#[tokio::test]
async fn an_app_signs_for_its_token_with_a_key_whose_lines_were_joined() {
    let key = KeyPair::generate(KeySize::Rsa2048).unwrap();
    let label = "PRIVATE KEY";
    let pem = format!(
        "-----BEGIN {label}-----\\n{}\\n-----END {label}-----",
        BASE64_STANDARD.encode(key.as_der().unwrap().as_ref())
    );
    let (api, seen) = serve(|_| Json(json!({"id": 5, "app_slug": "triage", "token": "issued"})).into_response()).await;
    let issued = App::new("12", &pem).unwrap().token(&client(&api), "octo", &["octo/demo".into()], &[]).await.unwrap();
    assert_eq!([issued.token, issued.login], ["issued", "triage[bot]"]);

    let (paths, tokens): (Vec<_>, Vec<_>) = seen.lock().unwrap().iter().cloned().unzip();
    assert_eq!(paths, ["/repos/octo/demo/installation", "/app/installations/5/access_tokens"]);
    let (signed, signature) = tokens[0].strip_prefix("Bearer ").unwrap().rsplit_once('.').unwrap();
    let public = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, key.public_key());
    public.verify(signed.as_bytes(), &BASE64_URL_SAFE_NO_PAD.decode(signature).unwrap()).unwrap();
    assert!(matches!(App::new("12", "a password"), Err(Error::AppKey(_))));
}

#[tokio::test]
async fn an_enterprise_token_is_used_only_on_an_enterprise_server() {
    let variable = |name: &str| name.ends_with("_TOKEN").then(|| format!("{name}\n"));
    assert_eq!(find_token(&Host::default(), variable).await.unwrap(), "GH_TOKEN");
    assert_eq!(find_token(&Host::from_server("git.example").unwrap(), variable).await.unwrap(), "GH_ENTERPRISE_TOKEN");
    let no_gh = |name: &str| (name == "GH_PATH").then(|| "/nonexistent/gh".to_owned());
    assert!(matches!(Client::login(Host::default(), no_gh).await, Err(Error::NoLogin { .. })));
}
