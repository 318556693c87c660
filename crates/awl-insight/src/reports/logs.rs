//! Runs, and their totals.

use std::collections::BTreeMap;
use std::io;

use jiff::tz::TimeZone;
use serde::Serialize;

use super::{by_workflow, namer, note_gaps, tone_of};
use crate::Summary;
use crate::document::{Block, Cell, Chart, Document, Tone, cell, known, visible, words};

#[derive(Serialize)]
pub struct Logs {
    pub totals: Totals,
    pub workflows: Vec<WorkflowTotals>,
    pub runs: Vec<Summary>,
}

/// Each sum is over the runs for which that figure is known.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Totals {
    pub runs: usize,
    pub succeeded: usize,
    pub failed: usize,
    /// Runs whose turns, tokens and credits are unknown.
    pub unknown: usize,
    pub duration_seconds: Option<f64>,
    pub billed_minutes: Option<u64>,
    pub turns: Option<u64>,
    pub tokens: Option<u64>,
    pub credits: Option<f64>,
    pub detection_credits: Option<f64>,
}

#[derive(Serialize)]
pub struct WorkflowTotals {
    pub repository: String,
    pub workflow: String,
    #[serde(flatten)]
    pub totals: Totals,
}

impl Totals {
    pub(crate) fn of<'a>(runs: impl IntoIterator<Item = &'a Summary>) -> Self {
        fn add(sum: &mut Option<f64>, value: Option<f64>) {
            *sum = value.map(|value| sum.unwrap_or_default() + value).or(*sum);
        }
        fn count(sum: &mut Option<u64>, value: Option<u64>) {
            *sum = value.map(|value| sum.unwrap_or_default().saturating_add(value)).or(*sum);
        }
        let mut totals = Self::default();
        for run in runs {
            totals.runs += 1;
            totals.succeeded += usize::from(run.succeeded() == Some(true));
            totals.failed += usize::from(run.succeeded() == Some(false));
            totals.unknown += usize::from(run.spend.is_none());
            add(&mut totals.duration_seconds, run.listing.duration_seconds);
            count(&mut totals.billed_minutes, run.billed_minutes);
            count(&mut totals.turns, run.spend.map(|spend| spend.turns));
            count(&mut totals.tokens, run.spend.map(|spend| spend.tokens));
            add(&mut totals.credits, run.credits());
            add(&mut totals.detection_credits, run.spend.map(|spend| spend.detection_credits));
        }
        totals
    }

    fn cells(&self, most_credits: f64) -> [Cell; 5] {
        [
            known(self.duration_seconds, words::duration),
            known(self.turns, words::whole),
            known(self.tokens, words::whole),
            known(self.credits, words::amount).share(self.credits.unwrap_or_default(), most_credits),
            known(self.billed_minutes, words::whole),
        ]
    }
}

impl Logs {
    pub fn new(runs: Vec<Summary>) -> Self {
        let workflows = by_workflow(&runs).into_iter().map(|((repository, workflow), runs)| WorkflowTotals {
            repository: repository.to_owned(),
            workflow: workflow.to_owned(),
            totals: Totals::of(runs),
        });
        let mut workflows: Vec<_> = workflows.collect();
        workflows.sort_by(|a, b| b.totals.credits.unwrap_or(-1.0).total_cmp(&a.totals.credits.unwrap_or(-1.0)));
        Self { totals: Totals::of(&runs), workflows, runs }
    }

    pub fn document(&self) -> Document {
        let Totals { runs, succeeded, failed, credits, billed_minutes, .. } = self.totals;
        if runs == 0 {
            return Document::new("No runs match.", Tone::Plain);
        }
        let spent = credits.map_or("unknown credits".into(), |credits| {
            format!("{} credits ({})", words::amount(credits), words::dollars(credits))
        });
        let minutes =
            billed_minutes.map(|minutes| format!(", {}", words::count(minutes, "billed minute"))).unwrap_or_default();
        let headline =
            format!("{}: {succeeded} succeeded, {failed} failed; {spent}{minutes}", words::count(runs, "run"));
        let mut document = Document::new(headline, Tone::Plain);
        daily_charts(&self.runs).into_iter().for_each(|chart| document.push(Block::Chart(chart)));

        let name = namer(self.workflows.iter().map(|it| it.repository.as_str()));
        let dearest = self.workflows.first().and_then(|it| it.totals.credits).unwrap_or_default();
        let rows = self.workflows.iter().map(|WorkflowTotals { repository, workflow, totals }| {
            let failed = cell(totals.failed).tone(if totals.failed > 0 { Tone::Bad } else { Tone::Plain });
            [name(repository, workflow), cell(totals.runs), failed].into_iter().chain(totals.cells(dearest)).collect()
        });
        document.table(
            "By workflow",
            &["Workflow", ">Runs", ">Failed", ">Duration", ">Turns", ">Tokens", ">Credits", ">Minutes"],
            rows,
        );

        let dearest = self.runs.iter().filter_map(Summary::credits).fold(0.0, f64::max);
        let rows = self.runs.iter().map(|run| {
            let listing = &run.listing;
            let (id, started) = (cell(listing.id).link(&listing.url), cell(words::moment(listing.created_at)));
            let lead =
                [id, name(&listing.repository, &listing.workflow), started, cell(run.result()).tone(tone_of(run))];
            lead.into_iter().chain(Totals::of([run]).cells(dearest)).collect()
        });
        let columns =
            &["Run", "Workflow", "Started (UTC)", "Outcome", ">Duration", ">Turns", ">Tokens", ">Credits", ">Minutes"];
        document.table("Runs", columns, rows);
        note_gaps(&mut document, &self.runs);
        document
    }

    /// A row for each run. What is unknown is an empty cell.
    pub fn write_csv(&self, output: impl io::Write) -> io::Result<()> {
        const COLUMNS: &str = "repository workflow run attempt created_at event actor branch conclusion outcome engine \
            model duration_seconds billed_minutes turns tokens credits detection_credits outputs reason gaps url";
        fn number(value: Option<impl ToString>) -> String {
            value.map(|value| value.to_string()).unwrap_or_default()
        }
        let mut csv = csv::Writer::from_writer(output);
        csv.write_record(COLUMNS.split(' '))?;
        for run @ Summary { listing, spend, activity, .. } in &self.runs {
            let optional = |value: Option<&String>| value.map(|value| spreadsheet_text(value)).unwrap_or_default();
            csv.write_record([
                spreadsheet_text(&listing.repository),
                spreadsheet_text(&listing.workflow),
                listing.id.to_string(),
                listing.attempt.to_string(),
                listing.created_at.to_string(),
                spreadsheet_text(&listing.event),
                spreadsheet_text(&listing.actor),
                spreadsheet_text(&listing.branch),
                optional(listing.conclusion.as_ref()),
                number(run.outcome),
                optional(activity.as_ref().and_then(|it| it.engine.as_ref())),
                optional(activity.as_ref().and_then(|it| it.model.as_ref())),
                number(listing.duration_seconds),
                number(run.billed_minutes),
                number(spend.map(|it| it.turns)),
                number(spend.map(|it| it.tokens)),
                number(spend.map(|it| it.credits)),
                number(spend.map(|it| it.detection_credits)),
                number(activity.as_ref().map(|it| it.outputs.len())),
                optional(run.reason.as_ref()),
                spreadsheet_text(&run.gaps.join("; ")),
                spreadsheet_text(&listing.url),
            ])?;
        }
        csv.flush()
    }
}

/// A spreadsheet takes a cell as a formula by its first character. Some also start a cell at a semicolon or a tab.
fn spreadsheet_text(text: &str) -> String {
    let starts_a_formula =
        |part: &str| part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    let parts = visible(text).replace(['\n', '\t'], " ");
    let parts = parts.split(';').map(|part| if starts_a_formula(part) { format!("'{part}") } else { part.to_owned() });
    parts.collect::<Vec<_>>().join(";")
}

/// Runs and credits by day, or by longer steps if there would be too many days. One day makes no chart.
pub(super) fn daily_charts(runs: &[Summary]) -> Vec<Chart> {
    const MOST_COLUMNS: i64 = 90;
    const DAY: i64 = 86_400;
    let day_of = |run: &Summary| run.listing.created_at.as_second().div_euclid(DAY);
    let (Some(first), Some(last)) = (runs.iter().map(day_of).min(), runs.iter().map(day_of).max()) else {
        return Vec::new();
    };
    let step = (last - first) / MOST_COLUMNS + 1;
    let mut steps: BTreeMap<i64, Vec<&Summary>> = (0..=(last - first) / step).map(|at| (at, Vec::new())).collect();
    runs.iter().for_each(|run| steps.entry((day_of(run) - first) / step).or_default().push(run));
    let columns = |values: fn(Totals) -> Vec<f64>| {
        let date = |at: i64| {
            TimeZone::UTC
                .to_datetime(jiff::Timestamp::from_second((first + at * step) * DAY).unwrap_or_default())
                .date()
        };
        steps.iter().map(|(at, runs)| (date(*at).to_string(), values(Totals::of(runs.iter().copied())))).collect()
    };
    let runs = Chart {
        title: "Runs",
        series: vec![("succeeded", Tone::Good), ("failed", Tone::Bad), ("other", Tone::Quiet)],
        columns: columns(|it| {
            [it.succeeded, it.failed, it.runs - it.succeeded - it.failed].map(|runs| runs as f64).into()
        }),
    };
    let credits = Chart {
        title: "Known credits",
        series: vec![("agent", Tone::Plain), ("detection", Tone::Warning)],
        columns: columns(|it| {
            let detection = it.detection_credits.unwrap_or_default();
            vec![it.credits.unwrap_or_default() - detection, detection]
        }),
    };
    if last > first { vec![runs, credits] } else { Vec::new() }
}
