//! The tools against the twin.
#![cfg(test)]

mod endpoint;
mod integrity;
mod reads;

use std::sync::Arc;

use awl_gateway::Service;
use awl_github::{Client, Host};
use awl_policy::tools::GithubTools;
use awl_policy::{Reply, Toolset};
use awl_record::Recorder;
use awl_syntax::Config;
use awl_tools::{Caller, Filter, GithubReads, gh_proxy};
use awl_twin::{Twin, World};
use serde_json::Value;

struct Bench {
    twin: Twin,
    filter: Arc<Filter>,
    reads: GithubReads,
    recorder: Recorder,
}

impl Bench {
    /// Tools with `settings`, and a token that can see everything in `world`.
    async fn new(world: &str, settings: Value) -> Self {
        let twin = Twin::start(&World::parse(world).unwrap()).unwrap();
        let github = Client::new(Host::from_api_url(twin.url()).unwrap()).with_token(&twin.admin_token());
        let (settings, recorder) = (GithubTools::from_json(&settings).unwrap(), Recorder::default());
        let filter = Filter::new(github, settings.integrity.clone(), twin.repository(), None).await;
        let filter = Arc::new(filter.recording(recorder.clone()));
        Self { reads: GithubReads::new(&settings, filter.clone(), "Use get_issue."), twin, filter, recorder }
    }

    async fn call(&self, tool: &str, arguments: Value) -> Reply {
        self.reads.call(tool, arguments).await
    }

    async fn json(&self, tool: &str, arguments: Value) -> Value {
        let reply = self.call(tool, arguments).await;
        serde_json::from_str(&reply.text).unwrap_or_else(|_| panic!("{tool}: {}", reply.text))
    }

    fn proxy(&self, caller: Caller) -> Service {
        gh_proxy(self.filter.clone(), caller, |_| {})
    }
}

async fn send(service: &Service, method: &str, path: &str, headers: &[(&str, &str)], body: &Value) -> (u16, String) {
    let request = http::Request::builder().method(method).uri(path);
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    let response = service.call(request.body(body.to_string().into()).unwrap()).await;
    let status = response.status().as_u16();
    (status, String::from_utf8_lossy(&response.into_body().bytes(1 << 24).await.unwrap()).into_owned())
}
