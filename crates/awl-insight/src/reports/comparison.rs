//! How one run differs from another.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Value, json};

use super::audit::Audit;
use crate::document::{Cell, Document, Tone, cell, words};

#[derive(Serialize)]
pub struct Comparison {
    pub before: u64,
    pub after: u64,
    /// Only what differs. A figure that is unknown is null.
    pub differences: Vec<Difference>,
    /// The lines that only one prompt has, marked `-` or `+`.
    pub prompt: Vec<String>,
}

#[derive(Serialize)]
pub struct Difference {
    pub what: String,
    pub before: Value,
    pub after: Value,
}

impl Comparison {
    pub fn new(before: &Audit, after: &Audit) -> Self {
        let mut differences = Vec::new();
        let mut note = |what: String, before: Value, after: Value| {
            differences.extend((before != after).then_some(Difference { what, before, after }));
        };
        for ((what, old), (_, new)) in figures(before).into_iter().zip(figures(after)) {
            note(what.into(), old, new);
        }
        let (old, new) = (counts(before), counts(after));
        for what in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
            let count = |counts: &BTreeMap<String, u64>, audit: &Audit| {
                json!(counts.get(what).copied().or(audit.summary.activity.as_ref().map(|_| 0)))
            };
            note(what.clone(), count(&old, before), count(&new, after));
        }
        let prompt = before
            .prompt
            .as_deref()
            .zip(after.prompt.as_deref())
            .map(|(old, new)| only_in('-', old, new).chain(only_in('+', new, old)).collect());
        Self {
            before: before.summary.listing.id,
            after: after.summary.listing.id,
            differences,
            prompt: prompt.unwrap_or_default(),
        }
    }

    pub fn document(&self) -> Document {
        let found = words::count(self.differences.len() + usize::from(!self.prompt.is_empty()), "difference");
        let mut document =
            Document::new(format_args!("From run {} to run {}: {found}", self.before, self.after), Tone::Plain);
        let rows = self.differences.iter().map(|Difference { what, before, after }| {
            let change = before.as_f64().zip(after.as_f64()).map(|(old, new)| match old {
                0.0 => "new".into(),
                _ => format!("{:+.0}%", (new / old - 1.0) * 100.0),
            });
            vec![cell(what), value(before), value(after), cell(change.unwrap_or_default())]
        });
        document.table("", &["", "Before", "After", ">Change"], rows);
        if !self.prompt.is_empty() {
            document.verbatim(cell("Prompt"), &self.prompt.join("\n"));
        }
        document
    }
}

fn value(value: &Value) -> Cell {
    match value {
        Value::Null => cell("unknown").tone(Tone::Quiet),
        Value::String(text) => cell(text),
        _ => cell(words::figure(value.as_f64().unwrap_or_default())),
    }
}

fn only_in<'a>(mark: char, text: &'a str, other: &'a str) -> impl Iterator<Item = String> {
    let shared: BTreeSet<&str> = other.lines().collect();
    text.lines().filter(move |line| !shared.contains(line)).map(move |line| format!("{mark} {line}"))
}

fn figures(audit: &Audit) -> [(&'static str, Value); 13] {
    let (run, activity) = (&audit.summary, audit.summary.activity.as_deref());
    let named = |name: Option<&str>| json!(activity.map(|_| name.unwrap_or("none")));
    [
        ("workflow", json!(run.listing.workflow)),
        ("event", json!(run.listing.event)),
        ("outcome", json!(run.result())),
        ("reason", json!(run.reason)),
        ("engine", named(activity.and_then(|it| it.engine.as_deref()))),
        ("model", named(activity.and_then(|it| it.model.as_deref()))),
        ("verdict", named(activity.and_then(|it| Some(it.verdict?.word())))),
        ("seconds", json!(run.listing.duration_seconds)),
        ("billed minutes", json!(run.billed_minutes)),
        ("turns", json!(run.spend.map(|it| it.turns))),
        ("tokens", json!(run.spend.map(|it| it.tokens))),
        ("credits", json!(run.credits())),
        ("items withheld", json!(activity.map(|it| it.withheld))),
    ]
}

fn counts(audit: &Audit) -> BTreeMap<String, u64> {
    let calls = audit
        .calls
        .iter()
        .map(|it| format!("{}calls of {}", if it.ok == Some(true) { "" } else { "failed " }, it.tool));
    let hosts = audit.hosts.iter().map(|it| &it.access);
    let hosts =
        hosts.map(|it| format!("host {} {}", if it.refused.is_some() { "blocked:" } else { "reached:" }, it.host));
    let outputs = audit.summary.outputs().iter().map(|it| format!("output {}: {}", it.status.word(), it.tool));
    let variants = audit
        .summary
        .activity
        .iter()
        .flat_map(|it| &it.variants)
        .map(|(name, variant)| format!("variant {name}: {variant}"));
    let mut counts = BTreeMap::new();
    calls
        .chain(hosts.collect::<BTreeSet<_>>())
        .chain(outputs)
        .chain(variants)
        .for_each(|what| *counts.entry(what).or_default() += 1);
    counts
}
