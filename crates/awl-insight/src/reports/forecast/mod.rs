//! What the workflows are likely to cost.

mod simulation;

use std::collections::BTreeMap;

use awl_policy::budget::{Budget, Credits};
use awl_syntax::Setting;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use self::simulation::{Costs, Draw, Past, Stream};
use super::{by_workflow, namer};
use crate::Summary;
use crate::document::{Cell, Document, Tone, cell, known, words};
use crate::statistics::{Sampler, mean, quantiles};

const DAY: f64 = 86_400.0;
/// With fewer costs than this, the range is itself very uncertain.
const FEW_RUNS: usize = 10;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Settings {
    pub as_of: Timestamp,
    /// How far back to learn from.
    pub history_days: u32,
    /// How far ahead to look.
    pub period_days: u32,
    pub seed: u64,
    pub trials: usize,
    /// Forecast the period that has just ended, from the days before it, and compare.
    pub eval: bool,
}

/// What is known of a workflow besides its runs.
#[derive(Clone, Debug, Default)]
pub struct Outlook {
    /// When it was added. The days before that are not days without runs.
    pub created_at: Option<Timestamp>,
    pub disabled: bool,
    pub limits: Option<Limits>,
}

/// What its source allows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Limits {
    scheduled_runs_per_day: f64,
    /// Whether anything but its schedule and a person's dispatch starts it.
    has_events: bool,
    run_credits: Option<f64>,
    daily_credits: Option<f64>,
}

#[derive(Serialize)]
pub struct Forecast {
    #[serde(flatten)]
    pub settings: Settings,
    /// Of the workflows that have a history.
    pub total: Option<Projection>,
    pub workflows: Vec<WorkflowForecast>,
}

#[derive(Serialize)]
pub struct WorkflowForecast {
    pub repository: String,
    pub workflow: String,
    /// In the days that were learnt from, failed ones included.
    pub observed_runs: usize,
    /// Those of them whose cost is known.
    pub sampled_runs: usize,
    pub projection: Option<Projection>,
    /// The most credits that its schedule and caps allow in the period; `None` if nothing bounds them.
    pub ceiling_credits: Option<f64>,
    pub note: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Projection {
    pub runs: Range,
    /// With detection and failed runs.
    pub credits: Range,
    pub billed_minutes: Option<Range>,
    /// With `eval`, the credits that the period really took, if all of its runs are known.
    pub actual_credits: Option<f64>,
    pub within_range: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Range {
    pub p10: f64,
    pub p50: f64,
    pub p90: f64,
    pub mean: f64,
}

impl Settings {
    /// The oldest run that is needed.
    pub fn since(&self) -> Timestamp {
        before(self.start(), self.history_days)
    }

    /// When the period that is forecast begins.
    fn start(&self) -> Timestamp {
        before(self.as_of, if self.eval { self.period_days } else { 0 })
    }
}

fn before(time: Timestamp, days: u32) -> Timestamp {
    time.checked_sub(SignedDuration::from_hours(24 * i64::from(days))).unwrap_or_default()
}

impl Limits {
    /// A cap that an expression gives is taken at its default.
    pub fn new(budget: &Budget, scheduled_runs_per_day: f64, has_events: bool) -> Self {
        let cap = |cap: &Option<Setting<Credits>>, default| {
            cap.as_ref().and_then(Setting::known).map_or(default, |cap| cap.limit())
        };
        let run_credits = cap(&budget.max_ai_credits, Budget::default().run_credits());
        let daily_credits = cap(&budget.max_daily_ai_credits.value, Budget::default().daily_credits());
        Self { scheduled_runs_per_day, has_events, run_credits, daily_credits }
    }

    fn ceiling(&self, days: f64) -> Option<f64> {
        // The daily cap stops the next run from starting, so the one that crosses it may spend its whole cap too.
        let by_day = self.daily_credits.zip(self.run_credits).map(|(daily, run)| (daily + run) * days);
        let is_only_scheduled = !self.has_events && self.scheduled_runs_per_day > 0.0;
        let by_schedule =
            self.run_credits.filter(|_| is_only_scheduled).map(|cap| (self.scheduled_runs_per_day * days).ceil() * cap);
        by_day.into_iter().chain(by_schedule).reduce(f64::min)
    }
}

impl Projection {
    fn of(draws: &[Draw], has_minutes: bool, actual_credits: Option<f64>) -> Self {
        let [runs, credits, minutes] = [0, 1, 2].map(|at| {
            let values: Vec<f64> = draws.iter().map(|draw| draw[at]).collect();
            let mean = mean(&values);
            quantiles(values, [0.1, 0.5, 0.9]).map(|[p10, p50, p90]| Range { p10, p50, p90, mean }).unwrap_or_default()
        });
        let within_range = actual_credits.map(|actual| (credits.p10 - 1e-9..=credits.p90 + 1e-9).contains(&actual));
        Self { runs, credits, billed_minutes: has_minutes.then_some(minutes), actual_credits, within_range }
    }
}

impl Forecast {
    /// `outlooks` is by repository and workflow.
    pub fn new(runs: &[Summary], outlooks: &BTreeMap<(String, String), Outlook>, settings: Settings) -> Self {
        let mut groups = by_workflow(runs);
        outlooks.keys().for_each(|(repository, workflow)| _ = groups.entry((repository, workflow)).or_default());
        let (mut sum, mut workflows) = (vec![Draw::default(); settings.trials], Vec::new());
        for ((repository, workflow), runs) in groups {
            let outlook = outlooks.get(&(repository.to_owned(), workflow.to_owned())).cloned().unwrap_or_default();
            let in_window =
                runs.iter().filter(|run| (settings.since()..=settings.as_of).contains(&run.listing.created_at));
            let (earlier, later): (Vec<&Summary>, Vec<_>) =
                in_window.partition(|run| run.listing.created_at <= settings.start());
            let sampled_runs = earlier.iter().filter(|run| run.spend.is_some()).count();
            let is_off = outlook.disabled && !settings.eval;
            let projection = (sampled_runs > 0 && !is_off).then(|| {
                // Each workflow has a generator of its own, so that adding one does not change the others' figures.
                let seed = [repository, workflow]
                    .concat()
                    .bytes()
                    .fold(settings.seed, |seed, byte| seed.wrapping_mul(31).wrapping_add(byte.into()));
                let past = past(&earlier, &outlook, &settings);
                let draws = past.draws(settings.period_days.into(), settings.trials, &mut Sampler::new(seed));
                sum.iter_mut().flatten().zip(draws.iter().flatten()).for_each(|(sum, value)| *sum += value);
                let actual = later.iter().map(|run| run.credits()).sum::<Option<f64>>().filter(|_| settings.eval);
                Projection::of(&draws, earlier.iter().any(|run| run.billed_minutes.is_some()), actual)
            });
            let note = match sampled_runs {
                _ if is_off => Some("it is disabled"),
                0 if earlier.is_empty() => Some("it has no runs to learn from"),
                0 => Some("the cost of its runs is unknown"),
                1..FEW_RUNS => Some("it has few runs to learn from, so the range is rough"),
                _ => None,
            };
            workflows.push(WorkflowForecast {
                repository: repository.to_owned(),
                workflow: workflow.to_owned(),
                observed_runs: earlier.len(),
                sampled_runs,
                projection,
                ceiling_credits: outlook.limits.and_then(|limits| limits.ceiling(settings.period_days.into())),
                note,
            });
        }
        let projected: Vec<&Projection> = workflows.iter().filter_map(|it| it.projection.as_ref()).collect();
        let has_minutes = projected.iter().all(|it| it.billed_minutes.is_some());
        let total = (!projected.is_empty())
            .then(|| Projection::of(&sum, has_minutes, projected.iter().map(|it| it.actual_credits).sum()));
        let median = |it: &WorkflowForecast| it.projection.map_or(-1.0, |it| it.credits.p50);
        workflows.sort_by(|a, b| median(b).total_cmp(&median(a)));
        Self { settings, total, workflows }
    }

    pub fn document(&self) -> Document {
        let Settings { period_days, history_days, eval, .. } = self.settings;
        let period = format!("{} {period_days} days", if eval { "The last" } else { "The next" });
        let headline = match self.total.map(|it| it.credits) {
            Some(Range { p10, p50, p90, .. }) => {
                let [low, high] = [p10, p90].map(words::amount);
                format!(
                    "{period}: about {} credits ({}), and four times in five from {low} to {high}",
                    words::amount(p50),
                    words::dollars(p50)
                )
            }
            None => format!("{period}: there is no history to learn from"),
        };
        let mut document = Document::new(headline, Tone::Plain);
        let name = namer(self.workflows.iter().map(|it| it.repository.as_str()));
        let projected = self
            .workflows
            .iter()
            .filter_map(|it| Some((name(&it.repository, &it.workflow), it.observed_runs, it.projection?)));
        let mut projected: Vec<_> = projected.collect();
        let observed = projected.iter().map(|(_, runs, _)| runs).sum();
        projected.extend(self.total.filter(|_| projected.len() > 1).map(|total| (cell("all"), observed, total)));

        let rows = projected.iter().map(|(name, observed, it)| {
            let credits = [it.credits.p10, it.credits.p50, it.credits.p90].map(|credits| cell(words::amount(credits)));
            let minutes =
                known(it.billed_minutes, |it| [it.p10, it.p50, it.p90].map(|it| words::figure(it.round())).join(" / "));
            [name.clone(), cell(observed), cell(words::figure(it.runs.p50.round()))]
                .into_iter()
                .chain(credits)
                .chain([minutes])
                .collect()
        });
        let columns = &["Workflow", ">Past runs", ">Runs", ">P10", ">P50", ">P90", ">Minutes P10 / P50 / P90"];
        document.table(&format!("Credits, from the {history_days} days before"), columns, rows);
        if eval {
            let rows = projected
                .iter()
                .map(|(name, _, it)| vec![name.clone(), known(it.actual_credits, words::amount), hit(it)]);
            document.table("What they really spent", &["Workflow", ">Credits", "From P10 to P90"], rows);
        }
        let rows = self.workflows.iter().filter_map(|it| {
            let ceiling = it
                .ceiling_credits
                .map_or(cell("unknown or none").tone(Tone::Quiet), |it| cell(words::credits_and_dollars(it)));
            Some(vec![name(&it.repository, &it.workflow), ceiling, cell(it.note?)])
        });
        document.table(
            "The most that the schedule and the caps allow",
            &["Workflow", ">Credits", "Shown because"],
            rows,
        );
        document
    }
}

fn hit(projection: &Projection) -> Cell {
    match projection.within_range {
        Some(true) => cell("inside").tone(Tone::Good),
        Some(false) => cell("outside").tone(Tone::Bad),
        None => cell("unknown").tone(Tone::Quiet),
    }
}

fn past(runs: &[&Summary], outlook: &Outlook, settings: &Settings) -> Past {
    let first_run = runs.iter().map(|run| run.listing.created_at).min();
    let since = settings.since().max(outlook.created_at.min(first_run).unwrap_or_default());
    let days = (settings.start().duration_since(since).as_secs_f64() / DAY).max(1.0);
    let (scheduled, triggered): (Vec<&Summary>, Vec<_>) = runs.iter().partition(|run| run.listing.event == "schedule");
    let mut daily = vec![0.0; days as usize];
    for run in &triggered {
        let age = settings.start().duration_since(run.listing.created_at).as_secs_f64() / DAY;
        daily.get_mut(age as usize).into_iter().for_each(|count| *count += 1.0);
    }
    // A kind of run with too few known costs of its own borrows those of all runs.
    let costs = |own: &[&Summary], cost: fn(&Summary) -> Option<f64>| {
        let known = |runs: &[&Summary]| runs.iter().filter_map(|run| cost(run)).collect::<Vec<_>>();
        Costs::new(Some(known(own)).filter(|costs| costs.len() >= 3).unwrap_or_else(|| known(runs)))
    };
    let stream = |own: &[&Summary]| Stream {
        runs: own.len(),
        credits: costs(own, Summary::credits),
        minutes: costs(own, |run| run.billed_minutes.map(|minutes| minutes as f64)),
    };
    Past { days, scheduled: stream(&scheduled), triggered: stream(&triggered), daily }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The share of simulated months whose total lies from P10 to P90 of a forecast from the month before.
    fn coverage(
        scheduled: bool,
        runs_in_a_day: impl Fn(&mut Sampler) -> f64,
        cost: impl Fn(&mut Sampler) -> f64,
    ) -> f64 {
        const HISTORIES: usize = 600;
        let mut sampler = Sampler::new(7);
        let mut is_covered = || {
            let mut month = || {
                let daily: Vec<f64> = (0..30).map(|_| runs_in_a_day(&mut sampler)).collect();
                ((0..daily.iter().sum::<f64>() as usize).map(|_| cost(&mut sampler)).collect::<Vec<_>>(), daily)
            };
            let ((costs, daily), (future, _)) = (month(), month());
            let sample = costs.iter().copied().take(100).collect();
            let stream = Stream { runs: costs.len(), credits: Costs::new(sample), ..Stream::default() };
            let past = match scheduled {
                true => Past { days: 30.0, scheduled: stream, ..Past::default() },
                false => Past { days: 30.0, triggered: stream, daily, ..Past::default() },
            };
            Projection::of(&past.draws(30.0, 300, &mut sampler), false, Some(future.iter().sum())).within_range
                == Some(true)
        };
        (0..HISTORIES).filter(|_| is_covered()).count() as f64 / HISTORIES as f64
    }

    #[track_caller]
    fn assert_calibrated(coverage: f64) {
        assert!((0.75..=0.85).contains(&coverage), "{coverage}");
    }

    fn lognormal(sampler: &mut Sampler) -> f64 {
        (3.0 + 0.6 * sampler.normal()).exp()
    }

    #[test]
    fn the_range_covers_four_months_in_five_on_a_schedule() {
        assert_calibrated(coverage(true, |_| 1.0, lognormal));
    }

    #[test]
    fn the_range_covers_four_months_in_five_with_rare_events() {
        assert_calibrated(coverage(false, |sampler| sampler.poisson(0.4), lognormal));
    }

    #[test]
    fn the_range_covers_four_months_in_five_with_many_events_and_cheap_failures() {
        let cost = |sampler: &mut Sampler| if sampler.uniform() < 0.2 { 1.0 } else { lognormal(sampler) };
        assert_calibrated(coverage(false, |sampler| sampler.poisson(12.0), cost));
    }

    #[test]
    fn the_range_covers_four_months_in_five_with_bursts() {
        let bursts = |sampler: &mut Sampler| {
            let rate = 10.0 * sampler.gamma(1.0);
            sampler.poisson(rate)
        };
        assert_calibrated(coverage(false, bursts, lognormal));
    }

    #[test]
    fn the_ceiling_is_the_tighter_of_schedule_and_daily_cap() {
        let daily = Limits {
            scheduled_runs_per_day: 1.0,
            has_events: false,
            run_credits: Some(100.0),
            daily_credits: Some(500.0),
        };
        let others = [
            Limits { has_events: true, ..daily },
            Limits { scheduled_runs_per_day: 24.0, ..daily },
            Limits { run_credits: None, ..daily },
        ];
        assert_eq!(
            (daily.ceiling(30.0), others.map(|it| it.ceiling(30.0))),
            (Some(3000.0), [Some(18_000.0), Some(18_000.0), None])
        );
    }
}
