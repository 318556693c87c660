//! Diagnostics as data, for scripts and code scanning.

use std::collections::BTreeSet;

use awl_syntax::{Diagnostic, Position, Severity, Sources};
use serde::Serialize;
use serde_json::{Value as Json, json};

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub severity: Severity,
    pub id: &'static str,
    pub message: String,
    pub help: Option<String>,
    #[serde(flatten)]
    pub place: Option<Place>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Place {
    pub file: String,
    #[serde(flatten)]
    pub start: Position,
    pub end: Position,
}

impl Finding {
    pub fn new(diagnostic: &Diagnostic, sources: &Sources) -> Self {
        let Diagnostic { severity, id, span, message, help } = diagnostic.clone();
        let place = sources.locate(span).map(|(source, start, end)| Place { file: source.path.clone(), start, end });
        Self { severity, id, message, help, place }
    }
}

/// A SARIF 2.1.0 log. Each finding comes with the file to show it on if it has no place of its own.
pub fn sarif<'a>(findings: impl IntoIterator<Item = (&'a Finding, &'a str)>) -> Json {
    let mut ids = BTreeSet::new();
    let result = |(finding, file): (&Finding, &str)| {
        ids.insert(finding.id);
        let file = finding.place.as_ref().map_or(file, |place| &place.file);
        let uri = percent_encoding::utf8_percent_encode(file, NOT_IN_PATHS).to_string();
        let mut location = json!({ "artifactLocation": { "uri": uri } });
        if let Some(Place { start, end, .. }) = &finding.place {
            location["region"] = json!({
                "startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column,
            });
        }
        let text = finding.help.iter().fold(finding.message.clone(), |message, help| format!("{message}; {help}"));
        json!({
            "ruleId": finding.id,
            "level": finding.severity,
            "message": { "text": text },
            "locations": [{ "physicalLocation": location }],
        })
    };
    let results: Json = findings.into_iter().map(result).collect();
    let rules: Json = ids.into_iter().map(|id| json!({ "id": id })).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "awl", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "columnKind": "unicodeCodePoints",
            "results": results,
        }],
    })
}

const NOT_IN_PATHS: &percent_encoding::AsciiSet =
    &percent_encoding::NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
