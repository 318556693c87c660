//! A local GitHub and a scripted model, for `awl try`, `awl test` and tests of awl itself.
//!
//! Each runs on a loopback port and a thread of its own, so blocking and async code can both use it.
//!
//! ```ignore
//! let twin = Twin::start(&World::parse("issues: [{number: 7, title: Crash}]")?)?;
//! let token = twin.job_token(&permissions);
//! // Point a client at `twin.url()`, then look at what it did:
//! assert_eq!(twin.writes()[0].path, "/repos/octo/demo/issues/7/labels");
//! assert_eq!(twin.get("/repos/octo/demo/issues/7")?["labels"][0]["name"], "bug");
//! ```

// The larger `json!` literals expand deeply.
#![recursion_limit = "256"]

mod access;
mod event;
mod front;
mod git;
mod graphql;
mod model;
mod refusal;
mod rest;
mod server;
mod smart_http;
mod state;
mod traffic;
mod twin;
pub mod world;

pub use access::Grant;
pub use event::{Delivery, Event, Remark};
pub use model::{Detector, ModelRequest, Protocol, Purpose, Script, ScriptedModel, ToolResult, Turn, Usage};
pub use refusal::Refusal;
pub use traffic::{Exchange, Fault, RateLimits, Write};
pub use twin::{Options, Twin};
pub use world::World;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot listen on a loopback port: {0}")]
    Listen(std::io::Error),
    #[error("cannot read {path} as a repository: {cause}")]
    Source { path: std::path::PathBuf, cause: std::io::Error },
    /// A mistake in a scenario's `github` or `event`.
    #[error("{0}")]
    Scenario(String),
    #[error(transparent)]
    Refused(#[from] Refusal),
}
