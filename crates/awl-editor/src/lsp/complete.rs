//! Completion of keys, values, imports, and the prompt's expressions and directives.

use std::ops::Range;

use awl_compile::WORKFLOWS_FOLDER;
use awl_syntax::template::COMMON_VALUES;
use serde_json::{Value as Json, json};

use super::cursor::Cursor;
use super::document::Document;
use crate::schema::Shapes;

/// The protocol's numbers for kinds of item.
#[derive(Clone, Copy)]
enum Kind {
    Variable = 6,
    Property = 10,
    Value = 12,
    Keyword = 14,
    File = 17,
}

struct Offer {
    label: String,
    kind: Kind,
    /// What is typed after the label.
    then: &'static str,
    help: String,
}

fn offers(kind: Kind, labels: impl IntoIterator<Item = impl Into<String>>) -> Vec<Offer> {
    labels.into_iter().map(|label| Offer { label: label.into(), kind, then: "", help: String::new() }).collect()
}

pub(super) fn completions(document: &Document, offset: usize) -> Option<Json> {
    let (word, offers) = match Cursor::at(document, offset) {
        Some(cursor) => (cursor.word.clone(), in_frontmatter(document, &cursor)),
        None => in_prompt(document, offset)?,
    };
    let range = document.range(word);
    let item = |Offer { label, kind, then, help }| {
        let edit = json!({"range": range, "newText": format!("{label}{then}")});
        json!({"label": label, "kind": kind as u8, "textEdit": edit, "documentation": {"kind": "markdown", "value": help}})
    };
    Some(offers.into_iter().map(item).collect())
}

fn in_frontmatter(document: &Document, cursor: &Cursor<'_>) -> Vec<Offer> {
    let shapes = Shapes::at(&cursor.path);
    let mut found = Vec::new();
    if cursor.takes_value {
        let names_a_file = matches!(cursor.path[..], ["imports"] | ["imports", "uses" | "path"]);
        found = if names_a_file { shared_files(document) } else { offers(Kind::Value, shapes.words()) };
    }
    let then = if document.text[cursor.word.end..].starts_with(':') { "" } else { ": " };
    let keys = shapes.keys().into_iter().filter(|(key, _)| cursor.takes_key && !cursor.siblings.contains(key));
    found.extend(keys.map(|(key, under)| Offer {
        label: key.to_owned(),
        kind: Kind::Property,
        then,
        help: under.help(),
    }));
    found
}

fn in_prompt(document: &Document, offset: usize) -> Option<(Range<usize>, Vec<Offer>)> {
    let body = awl_syntax::split_frontmatter(&document.text).ok()?.body;
    let line = document.line_at(offset);
    let (before, inside) =
        document.text[line.start..offset].rsplit_once("{{").filter(|(_, inside)| !inside.contains("}}"))?;
    let found = match inside.trim_start().split_once(' ').map(|(directive, _)| directive.trim_end_matches('?')) {
        _ if offset < body.start || !document.is_ours() => return None,
        _ if before.ends_with('$') => offers(Kind::Variable, COMMON_VALUES.iter().copied()),
        Some("#if" | "#elseif") => offers(Kind::Variable, COMMON_VALUES.iter().copied()),
        Some("#runtime-import") => shared_files(document),
        Some(_) => return None,
        None => offers(Kind::Keyword, ["#if", "#elseif", "#else", "/if", "#runtime-import", "#runtime-import?"]),
    };
    Some((document.word_at(offset, |c| c.is_alphanumeric() || "._-/#?".contains(c)), found))
}

fn shared_files(document: &Document) -> Vec<Offer> {
    let paths = document.disk.markdown_below(WORKFLOWS_FOLDER).into_iter().filter(|path| *path != document.path);
    let folder = format!("{}/", document.path.rsplit_once('/').map_or("", |(folder, _)| folder));
    offers(Kind::File, paths.map(|path| path.strip_prefix(&folder).unwrap_or(&path).to_owned()))
}
