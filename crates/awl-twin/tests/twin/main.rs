//! The twin, driven by the real client and the real git.

mod access;
mod client;
mod events;
mod git;
mod graphql;
mod model;

use std::time::Duration;

use awl_github::{Client, Host, Patience};
use awl_twin::{Grant, Twin, World};

const REPO: &str = "octo/demo";

#[track_caller]
fn start(world: &str) -> Twin {
    match World::parse(world).and_then(|world| Twin::start(&world)) {
        Ok(twin) => twin,
        Err(error) => panic!("{error}"),
    }
}

fn client(twin: &Twin, grant: Grant) -> Client {
    let host = Host::from_api_url(twin.url()).expect("the twin has an address");
    let patience = Patience { backoff: Duration::from_millis(1), ..Patience::default() };
    Client::new(host).with_token(&twin.token(grant)).with_patience(patience)
}

fn job(twin: &Twin, permissions: &[(&str, &str)]) -> Client {
    client(twin, Grant::job(REPO, permissions))
}
