//! Whether each workflow works, and whether it is worth its cost.

use std::collections::{HashMap, HashSet};

use awl_record::events::outputs::{Judgement, Status};
use serde::Serialize;

use super::logs::{Totals, daily_charts};
use super::outcomes::{Fate, Outcomes, Tally};
use super::{by_workflow, namer, note_gaps};
use crate::Summary;
use crate::document::{Block, Document, Tone, cell, known, words};
use crate::statistics::fisher;

/// A change in the success rate is called a trend if chance would give it less often than this.
const TREND_CHANCE: f64 = 0.1;

#[derive(Serialize)]
pub struct Health<'a> {
    /// The share of runs that a workflow must get right to be healthy.
    pub threshold: f64,
    pub healthy: bool,
    pub workflows: Vec<WorkflowHealth>,
    #[serde(skip)]
    runs: &'a [Summary],
}

#[derive(Serialize)]
pub struct WorkflowHealth {
    pub repository: String,
    pub workflow: String,
    #[serde(flatten)]
    pub totals: Totals,
    /// Of the runs that succeeded or failed.
    pub success_rate: Option<f64>,
    pub trend: Trend,
    pub healthy: bool,
    /// Runs in which the detector gave no verdict.
    pub detector_failures: usize,
    /// Runs in which it, or a fixed check, found something.
    pub threats: usize,
    pub blocked_outputs: usize,
    /// Outputs that were in place already, or that opened what an earlier run had opened under the same title.
    pub duplicate_outputs: usize,
    /// The most frequent reason for failing, and how often it was given.
    pub commonest_failure: Option<(String, usize)>,
    pub outcomes: Option<Tally>,
}

/// The newer half of the runs against the older half.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Trend {
    Improving,
    Steady,
    Worsening,
    TooFewRuns,
}

impl Trend {
    fn of(newest_first: &[f64]) -> Self {
        if newest_first.len() < 6 {
            return Self::TooFewRuns;
        }
        let (newer, older) = newest_first.split_at(newest_first.len() / 2);
        match fisher(older, newer, TREND_CHANCE) {
            change if change.p > TREND_CHANCE + 1e-9 => Self::Steady,
            change if change.difference > 0.0 => Self::Improving,
            _ => Self::Worsening,
        }
    }
}

impl<'a> Health<'a> {
    /// `runs` are newest first.
    pub fn new(runs: &'a [Summary], outcomes: Option<&Outcomes>, threshold: f64) -> Self {
        let mut fates: HashMap<(&str, &str), Vec<&Fate>> = HashMap::new();
        for fate in outcomes.iter().flat_map(|all| &all.outputs) {
            fates.entry((&fate.repository, &fate.workflow)).or_default().push(fate);
        }
        let each = by_workflow(runs).into_iter().map(|((repository, workflow), runs)| {
            let own_fates = fates.get(&(repository, workflow)).into_iter().flatten().copied();
            let verdicts = |wanted: &[Judgement]| {
                runs.iter().filter_map(|run| run.activity.as_ref()?.verdict).filter(|it| wanted.contains(it)).count()
            };
            let results: Vec<f64> = runs.iter().filter_map(|run| run.succeeded()).map(f64::from).collect();
            let success_rate = (!results.is_empty()).then(|| crate::statistics::mean(&results));
            WorkflowHealth {
                repository: repository.to_owned(),
                workflow: workflow.to_owned(),
                totals: Totals::of(runs.iter().copied()),
                success_rate,
                trend: Trend::of(&results),
                healthy: success_rate.is_none_or(|rate| rate >= threshold),
                detector_failures: verdicts(&[Judgement::Broken]),
                threats: verdicts(&[Judgement::Threat, Judgement::Forbidden]),
                blocked_outputs: runs
                    .iter()
                    .flat_map(|run| run.outputs())
                    .filter(|it| it.status == Status::Blocked)
                    .count(),
                duplicate_outputs: duplicates(&runs),
                commonest_failure: commonest_failure(&runs),
                outcomes: outcomes.map(|_| Tally::of(own_fates, runs.iter().copied())),
            }
        });
        let mut workflows: Vec<_> = each.collect();
        workflows.sort_by(|a, b| a.success_rate.unwrap_or(2.0).total_cmp(&b.success_rate.unwrap_or(2.0)));
        Self { threshold, healthy: workflows.iter().all(|it| it.healthy), workflows, runs }
    }

    pub fn document(&self) -> Document {
        let (all, threshold) = (words::count(self.workflows.len(), "workflow"), words::percent(self.threshold));
        let mut document = match self.workflows.iter().filter(|it| !it.healthy).count() {
            _ if self.workflows.is_empty() => return Document::new("No runs match.", Tone::Plain),
            0 => Document::new(format_args!("Of {all}, none is below {threshold} success"), Tone::Good),
            ill => Document::new(
                format_args!("Of {all}, {ill} {} below {threshold} success", if ill == 1 { "is" } else { "are" }),
                Tone::Bad,
            ),
        };
        daily_charts(self.runs).into_iter().for_each(|chart| document.push(Block::Chart(chart)));
        let name = namer(self.workflows.iter().map(|it| it.repository.as_str()));
        let dearest = self.workflows.iter().filter_map(|it| it.totals.credits).fold(0.0, f64::max);
        let rows = self.workflows.iter().map(|it| {
            let trend = match it.trend {
                Trend::Improving => cell("improving").tone(Tone::Good),
                Trend::Steady => cell("steady"),
                Trend::Worsening => cell("worsening").tone(Tone::Bad),
                Trend::TooFewRuns => cell("too few runs").tone(Tone::Quiet),
            };
            let rate = known(it.success_rate, words::percent).tone(if it.healthy { Tone::Plain } else { Tone::Bad });
            let counts = [it.detector_failures, it.threats, it.blocked_outputs, it.duplicate_outputs];
            let counts = counts.map(|count| cell(count).tone(if count > 0 { Tone::Warning } else { Tone::Quiet }));
            let credits = known(it.totals.credits, words::amount).share(it.totals.credits.unwrap_or_default(), dearest);
            [name(&it.repository, &it.workflow), cell(it.totals.runs), rate, trend]
                .into_iter()
                .chain(counts)
                .chain([credits])
                .collect()
        });
        let columns = &[
            "Workflow",
            ">Runs",
            ">Success",
            "Trend",
            ">No verdict",
            ">Threats",
            ">Blocked",
            ">Duplicates",
            ">Credits",
        ];
        document.table("Runs", columns, rows);

        let rows = self.workflows.iter().filter_map(|it| {
            let tally = it.outcomes.as_ref()?;
            let counts =
                [tally.accepted, tally.rejected, tally.ignored, tally.pending, tally.lifecycle + tally.unknown]
                    .map(cell);
            let none = |value: Option<String>| value.map_or(cell("none").tone(Tone::Quiet), cell);
            let costs = [
                none(tally.median_wait_seconds.map(words::duration)),
                none(tally.credits_per_accepted.map(words::amount)),
            ];
            Some([name(&it.repository, &it.workflow)].into_iter().chain(counts).chain(costs).collect())
        });
        let columns = &[
            "Workflow",
            ">Accepted",
            ">Rejected",
            ">Ignored",
            ">Pending",
            ">Other",
            ">Median wait",
            ">Credits per accepted",
        ];
        document.table("What people did with the outputs", columns, rows);

        let rows = self.workflows.iter().filter_map(|it| {
            let (reason, times) = it.commonest_failure.as_ref()?;
            Some(vec![name(&it.repository, &it.workflow), cell(times), cell(reason)])
        });
        document.table("Commonest failures", &["Workflow", ">Times", "Reason"], rows);
        note_gaps(&mut document, self.runs);
        document
    }
}

fn duplicates(runs: &[&Summary]) -> usize {
    let mut opened = HashSet::new();
    let outputs = runs.iter().flat_map(|run| run.outputs());
    let repeats = outputs.filter(|output| match output.status {
        Status::InPlace => true,
        Status::Applied => output.tool.starts_with("create_") && !opened.insert((&output.tool, &output.summary)),
        _ => false,
    });
    repeats.count()
}

fn commonest_failure(runs: &[&Summary]) -> Option<(String, usize)> {
    let mut reasons: Vec<&String> =
        runs.iter().filter(|run| run.succeeded() == Some(false)).filter_map(|run| run.reason.as_ref()).collect();
    // Reasons that differ only in their numbers are one reason.
    let shape = |reason: &String| reason.replace(|c: char| c.is_ascii_digit(), "");
    reasons.sort_by_cached_key(|reason| shape(reason));
    let commonest = reasons.chunk_by(|a, b| shape(a) == shape(b)).max_by_key(|same| same.len())?;
    Some((commonest[0].clone(), commonest.len()))
}
