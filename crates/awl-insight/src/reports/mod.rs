//! The reports. Each is a value for `--json`, and has a `document` for people.

pub mod audit;
pub mod comparison;
pub mod experiments;
pub mod forecast;
pub mod health;
pub mod logs;
pub mod outcomes;

use std::collections::BTreeMap;

use awl_record::Outcome;

use crate::Summary;
use crate::document::{Cell, Document, Tone, cell, words};

/// Runs by repository and workflow.
fn by_workflow(runs: &[Summary]) -> BTreeMap<(&str, &str), Vec<&Summary>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for run in runs {
        groups.entry((run.listing.repository.as_str(), run.listing.workflow.as_str())).or_default().push(run);
    }
    groups
}

/// Names workflows, with their repository only if these are of several.
fn namer<'a>(mut repositories: impl Iterator<Item = &'a str>) -> impl Fn(&str, &str) -> Cell {
    let first = repositories.next();
    let several = repositories.any(|other| Some(other) != first);
    move |repository, workflow| if several { cell(format_args!("{repository}: {workflow}")) } else { cell(workflow) }
}

fn tone_of(run: &Summary) -> Tone {
    match (run.outcome, run.succeeded()) {
        (Some(Outcome::Blocked), _) => Tone::Warning,
        (_, Some(true)) => Tone::Good,
        (_, Some(false)) => Tone::Bad,
        (_, None) => Tone::Quiet,
    }
}

/// Names the runs that could not be read in full, and says what that does to the totals.
fn note_gaps(document: &mut Document, runs: &[Summary]) {
    const MOST_NAMED: usize = 20;
    let incomplete: Vec<_> = runs.iter().filter(|run| !run.gaps.is_empty()).collect();
    let rows = incomplete.iter().take(MOST_NAMED);
    let rows = rows.map(|run| vec![cell(run.listing.id).link(&run.listing.url), cell(run.gaps.join("; "))]);
    document.table("Not fully known", &["Run", "Why"], rows);
    if incomplete.len() > MOST_NAMED {
        document.text(format_args!("--json names all {}.", incomplete.len()), Tone::Quiet);
    }
    let unknown = runs.iter().filter(|run| run.spend.is_none()).count();
    if unknown > 0 {
        document.text(
            format_args!("The totals leave out what {} spent, which is unknown.", words::count(unknown, "run")),
            Tone::Warning,
        );
    }
}
