//! Tools for files, trees and commits, whose replies need more than trimming.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::call::Call;
use super::trim::Answer;
use crate::ReadError;
use crate::filter::Content;

pub(super) async fn contents(call: &Call<'_>) -> Result<Answer, ReadError> {
    const ADDRESS: &str = "/repos/{owner}/{repo}/contents/{path*}?ref";
    let path = call.arguments.text("path").unwrap_or_default();
    let mut call = call.with("path", path.trim_start_matches("./").trim_matches('/'));
    if let Some(commit) = call.arguments.text("sha") {
        call.arguments.set("ref", commit);
    }
    let mut answer = call.get(ADDRESS, None).await?;
    let found = answer.take_json();
    match (found["encoding"].as_str(), found["content"].as_str()) {
        (Some("base64"), Some(encoded)) => {
            let bytes = BASE64_STANDARD.decode(encoded.replace('\n', ""));
            answer.content = Content::Bytes(bytes.map_err(|error| ReadError::Invalid(error.to_string()))?.into());
            Ok(answer)
        }
        // Above a megabyte, GitHub sends a file only by itself.
        (Some("none"), _) => call.get(ADDRESS, Some("application/vnd.github.raw")).await,
        _ => Ok(answer.with_json(found)),
    }
}

pub(super) async fn tree(call: &Call<'_>) -> Result<Answer, ReadError> {
    let mut call = call.clone();
    call.arguments.set_default("tree_sha", "HEAD");
    // GitHub takes any value to mean yes.
    if call.arguments.is("recursive", false) {
        call.arguments.0.remove("recursive");
    }
    let mut answer = call.get("/repos/{owner}/{repo}/git/trees/{tree_sha*}?recursive", None).await?;
    let (found, prefix) = (answer.take_json(), call.arguments.text("path_filter").unwrap_or_default());
    let mut listing = String::new();
    for entry in found["tree"].as_array().into_iter().flatten() {
        if let Some(path) = entry["path"].as_str().filter(|path| path.starts_with(&prefix)) {
            listing.extend([path, if entry["type"] == "tree" { "/\n" } else { "\n" }]);
        }
    }
    if found["truncated"] == true {
        listing += "[GitHub cut this tree short]\n";
    }
    Ok(answer.with_text(listing))
}

pub(super) async fn commit(call: &Call<'_>) -> Result<Answer, ReadError> {
    let mut answer = call.get("/repos/{owner}/{repo}/commits/{sha*}", None).await?;
    let mut commit = answer.take_json();
    if call.arguments.is("detail", "none") || call.arguments.is("include_diff", false) {
        commit["files"] = Value::Null;
    } else if call.arguments.is("detail", "stats") {
        commit["files"].as_array_mut().into_iter().flatten().for_each(|file| file["patch"] = Value::Null);
    }
    Ok(answer.with_json(commit))
}

/// GitHub gives a whole file's blame at once, so the window and the pages are cut here.
pub(super) async fn blame(call: &Call<'_>, query: &str) -> Result<Answer, ReadError> {
    let mut answer = call.graphql(query, "/repository/object/blame/ranges").await?;
    let number = |name, default| call.arguments.number(name).unwrap_or(default);
    let (first, last) = (number("start_line", 1), number("end_line", u64::MAX));
    let (skipped, size) = (number("after", 0) as usize, number("perPage", 100).clamp(1, 100) as usize);
    let Value::Array(mut ranges) = answer.take_json() else { return Ok(answer) };
    ranges.retain(|range| range["endingLine"].as_u64() >= Some(first) && range["startingLine"].as_u64() <= Some(last));
    let next = (ranges.len().saturating_sub(skipped) > size).then(|| json!({ "after": skipped + size }));
    Ok(answer
        .with_json(json!({ "items": ranges.into_iter().skip(skipped).take(size).collect::<Value>(), "next": next })))
}

/// A tag, with its message if it has one.
pub(super) async fn tag(call: &Call<'_>) -> Result<Answer, ReadError> {
    let mut answer = call.get("/repos/{owner}/{repo}/git/ref/tags/{tag*}", None).await?;
    let found = answer.take_json();
    if found["object"]["type"] == "tag" {
        return call.with("id", found["object"]["sha"].clone()).get("/repos/{owner}/{repo}/git/tags/{id}", None).await;
    }
    Ok(answer.with_json(json!({ "tag": call.arguments.text("tag"), "object": found["object"] })))
}
