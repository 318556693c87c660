//! The sanitizer, judged by examples and by a second Markdown renderer.

#![cfg(test)]

mod examples;
mod page;
mod properties;

use awl_text::{HostRule, Rules, Sanitizer};

const HOST: &str = "docs.example.com";

fn rules() -> Rules {
    Rules { allow_host: HostRule::domains([HOST]), ..Rules::default() }
}

fn sanitize(text: &str) -> String {
    Sanitizer::new(rules()).sanitize(text).into_string()
}
