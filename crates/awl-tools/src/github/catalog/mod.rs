//! Every GitHub tool. To add one, add its declaration to the list for its subject.

mod accounts;
mod actions;
mod code;
mod conversations;
mod security;

use super::read::Read;

const DIRECTIONS: &[&str] = &["asc", "desc"];

pub(super) fn all() -> impl Iterator<Item = Read> {
    [conversations::tools(), code::tools(), actions::tools(), accounts::tools(), security::tools()]
        .into_iter()
        .flatten()
}

/// What the search tools share.
fn search(read: Read, sorts: &'static [&'static str]) -> Read {
    read.text("query!", "In GitHub's search syntax")
        .choice("sort", sorts)
        .choice("order", DIRECTIONS)
        .paged()
        .selectable()
}

/// Narrows a search to one kind of result, unless it already is.
fn qualify(arguments: &mut super::call::Arguments, qualifier: &str) {
    let query = arguments.text("query").unwrap_or_default();
    if !query.split_whitespace().any(|word| word == qualifier) {
        arguments.set("query", format!("{qualifier} {query}"));
    }
}
