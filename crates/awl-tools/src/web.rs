//! `web-fetch`: pages from the hosts that the agent may reach.

use awl_gateway::{Body, Egress, Response};
use awl_policy::{BoxFuture, Reply, Tool, Toolset};
use awl_syntax::Config;
use http::header::{ACCEPT, CONTENT_TYPE, HeaderName, LOCATION, USER_AGENT};
use serde_json::Value;
use url::Url;

use crate::github::page_of_text;

const NAME: &str = "web_fetch";
const MOST_BYTES: usize = 10 << 20;
/// Parsing deeply nested tags takes time by the square of their number.
const MOST_CONVERTED_BYTES: usize = 2 << 20;
const MOST_REDIRECTS: usize = 10;
/// Wide enough that no paragraph is wrapped.
const LINE_WIDTH: usize = 10_000;

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Fetches through the sandbox's own gateway, so each address, also after a redirect, meets the workflow's `network`.
pub struct WebFetch(pub Egress);

#[derive(Config)]
#[config(snake_case)]
struct Arguments {
    #[config(required)]
    url: String,
    /// Give HTML as it is, not as text.
    raw: bool,
    /// Which part of a long page.
    page: Option<u64>,
    /// Other agents' fetch tools take this, so models send it.
    #[config(hidden)]
    prompt: Option<String>,
}

impl WebFetch {
    async fn follow(&self, mut url: Url) -> Result<Response, Failure> {
        for _ in 0..=MOST_REDIRECTS {
            url.set_fragment(None);
            let request = http::Request::get(url.as_str())
                .header(USER_AGENT, concat!("awl/", env!("CARGO_PKG_VERSION")))
                .header(ACCEPT, "text/markdown, text/html;q=0.9, */*;q=0.8")
                .body(Body::empty())?;
            let response = self.0.fetch(request).await?;
            match header(&response, &LOCATION).filter(|_| response.status().is_redirection()) {
                Some(location) => url = url.join(location)?,
                None => return Ok(response),
            }
        }
        Err("the address redirects too often".into())
    }

    async fn fetch(&self, arguments: &Value) -> Result<Reply, Failure> {
        let Arguments { url, raw, page, .. } = Arguments::from_json(arguments)?;
        let url = Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let response = self.follow(url.ok_or("`url` must start with https:// or http://")?).await?;
        let (status, is_html) =
            (response.status(), header(&response, &CONTENT_TYPE).is_some_and(|kind| kind.contains("html")));
        let mut bytes = response.into_body().bytes(MOST_BYTES).await?;
        if is_html && !raw && bytes.len() <= MOST_CONVERTED_BYTES {
            let convert = move || {
                html2text::config::plain().raw_mode(true).allow_width_overflow().string_from_read(&*bytes, LINE_WIDTH)
            };
            bytes = tokio::task::spawn_blocking(convert).await??.into();
        }
        let text = page_of_text(&bytes, page.unwrap_or(1));
        Ok(if status.is_success() {
            Reply::ok(text)
        } else {
            Reply::error(format!("the server answered {status}\n{text}"))
        })
    }
}

fn header<'a>(response: &'a Response, name: &HeaderName) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

impl Toolset for WebFetch {
    fn tools(&self) -> Vec<Tool> {
        let description = "Fetches a web page as text. Only the hosts that this workflow allows can be reached.".into();
        vec![Tool { name: NAME.into(), description, schema: Arguments::schema() }]
    }

    fn call<'a>(&'a self, _: &'a str, arguments: Value) -> BoxFuture<'a, Reply> {
        Box::pin(async move { self.fetch(&arguments).await.unwrap_or_else(Reply::error) })
    }

    fn also_answers(&self, name: &str) -> bool {
        name == "web-fetch"
    }
}
