//! The ways in which ordinary tools write a secret down.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// Masking anything shorter would shred ordinary text and give the value away by its context.
const SHORTEST_SECRET: usize = 6;
/// A line of a longer secret counts alone from this length.
const SHORTEST_LINE: usize = 20;

const URL_COMPONENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const URL_PATH: &AsciiSet = &URL_COMPONENT.remove(b'/');
const JAVASCRIPT_COMPONENT: &AsciiSet =
    &URL_COMPONENT.remove(b'!').remove(b'*').remove(b'\'').remove(b'(').remove(b')');

/// Every spelling of `secret` that is looked for. Letter case is left to the search.
pub(super) fn spellings(secret: &str) -> Vec<String> {
    let secret = secret.trim();
    if secret.len() < SHORTEST_SECRET {
        return Vec::new();
    }
    let mut found = vec![secret.to_owned(), hex::encode(secret), json_escaped(secret)];
    for set in [NON_ALPHANUMERIC, URL_COMPONENT, URL_PATH, JAVASCRIPT_COMPONENT] {
        let encoded = utf8_percent_encode(secret, set).to_string();
        found.extend([encoded.replace("%20", "+"), encoded]);
    }
    for offset in 0..3 {
        let encoded = base64_at(secret, offset);
        found.extend([encoded.replace('+', "-").replace('/', "_"), encoded]);
    }
    let lines = secret.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_LINE && !line.contains(' '));
    found.extend(lines.map(str::to_owned));
    found
}

/// The base64 digits that `secret` alone decides when it starts `offset` bytes into a group of three.
fn base64_at(secret: &str, offset: usize) -> String {
    let padded = [&[0; 2][..offset], secret.as_bytes()].concat();
    STANDARD_NO_PAD.encode(&padded)[(offset * 8).div_ceil(6)..padded.len() * 8 / 6].to_owned()
}

fn json_escaped(secret: &str) -> String {
    secret.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n").replace('\r', r"\r").replace('\t', r"\t")
}
