//! The compiler's messages, placed in the document that the editor shows.

use std::collections::BTreeMap;

use awl_compile::files::Overlay;
use awl_compile::{Compiler, Options};
use awl_syntax::{Diagnostic, Severity, Sources};
use serde_json::{Value as Json, json};

use super::document::Document;

pub(super) fn diagnostics<'a>(document: &Document, open: impl Iterator<Item = &'a Document>) -> Vec<Json> {
    if !document.is_ours() {
        return Vec::new();
    }
    let beside = open.filter(|other| other.disk.root() == document.disk.root());
    let unsaved: BTreeMap<_, _> = beside.map(|other| (other.path.clone(), other.text.clone())).collect();
    let files = Overlay(unsaved, &document.disk);
    // Naming a repository saves asking git for one, and only moves schedules.
    let options = Options { repository: Some("a/b".to_owned()), allow_action_refs: true, ..Options::default() };
    match Compiler::new(&files, options) {
        Ok(compiler) => {
            let compiled = compiler.compile(&document.path);
            compiled.diagnostics.iter().map(|diagnostic| placed(document, diagnostic, &compiled.sources)).collect()
        }
        Err(error) => {
            let cause = std::error::Error::source(&error).map_or(String::new(), |cause| format!(": {cause}"));
            vec![
                json!({"range": document.range(document.line_at(0)), "severity": 1, "source": "awl", "message": format!("{error}{cause}")}),
            ]
        }
    }
}

fn placed(document: &Document, diagnostic: &Diagnostic, sources: &Sources) -> Json {
    let severity = match diagnostic.severity {
        Severity::Error => 1,
        Severity::Warning => 2,
        Severity::Note => 3,
    };
    let message = diagnostic.help.iter().fold(diagnostic.message.clone(), |message, help| format!("{message}\n{help}"));
    let mut placed = json!({
        "range": document.range(document.line_at(0)),
        "severity": severity,
        "code": diagnostic.id,
        "source": "awl",
        "message": message,
    });
    match sources.locate(diagnostic.span) {
        Some((source, ..)) if source.path == document.path => {
            placed["range"] = document.range(diagnostic.span.range());
            let guess =
                diagnostic.help.as_deref().and_then(|help| help.strip_prefix("did you mean `")?.strip_suffix("`?"));
            // Only where the range is the misspelt word alone.
            let is_word = document
                .text
                .get(diagnostic.span.range())
                .is_some_and(|text| text.chars().all(|c| c.is_alphanumeric() || "-_".contains(c)));
            placed["data"] = guess.filter(|_| is_word).into();
        }
        // A mistake in an import is shown where it is imported.
        Some((source, start, _)) => {
            let name = source.path.rsplit('/').next().unwrap_or_default();
            if let Some(at) = document.text.find(name) {
                placed["range"] =
                    document.range(document.word_at(at, |c| !c.is_whitespace() && !",[]{}\"'".contains(c)));
            }
            placed["message"] = format!("in {}:{}: {message}", source.path, start.line).into();
            let line = json!({"line": start.line - 1, "character": 0});
            let location = json!({"uri": document.uri_of(&source.path), "range": {"start": line, "end": line}});
            placed["relatedInformation"] = json!([{"location": location, "message": diagnostic.message}]);
        }
        None => {}
    }
    placed
}

/// An edit for each of our diagnostics that guessed the word that was meant.
pub(super) fn fixes(params: &Json) -> Option<Json> {
    let uri = params["textDocument"]["uri"].as_str()?;
    let fix = |diagnostic: &Json| {
        let word = diagnostic["data"].as_str().filter(|_| diagnostic["source"] == "awl")?;
        let edit = json!({"changes": {uri: [{"range": diagnostic["range"], "newText": word}]}});
        Some(
            json!({"title": format!("Change to `{word}`"), "kind": "quickfix", "isPreferred": true, "diagnostics": [diagnostic], "edit": edit}),
        )
    };
    Some(params["context"]["diagnostics"].as_array()?.iter().filter_map(fix).collect())
}
