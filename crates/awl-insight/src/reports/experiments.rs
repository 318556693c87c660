//! Whether one variant of a workflow does better than another.

use std::collections::HashMap;

use awl_policy::experiments::{Analysis, Experiment, Guardrail};
use serde::Serialize;

use super::outcomes::{Fate, Outcomes, State};
use crate::Summary;
use crate::document::{Document, Tone, cell, known, words};
use crate::statistics::{Test, bayesian, fisher, mann_whitney, mean, welch};

const DEFAULT_METRIC: &str = "success_rate";
const METRICS: &str = "success_rate, credits, tokens, turns, tool_calls, duration, billed_minutes, empty_output_rate, \
    eval:ID, outcome:accepted and outcome:zero_touch";

#[derive(Serialize)]
pub struct Analyzed {
    pub workflow: String,
    pub experiment: String,
    pub hypothesis: Option<String>,
    pub decision: Decision,
    pub because: String,
    pub min_samples: u64,
    /// The first decides. The others are for information, and are not corrected for being several.
    pub metrics: Vec<Measured>,
    /// Guardrails that a variant breaks, and metrics that awl does not know.
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Decision {
    /// There are too few runs to say.
    Extend,
    Promote,
    Reject,
    Inconclusive,
}

#[derive(Serialize)]
pub struct Measured {
    pub metric: String,
    pub test: &'static str,
    pub higher_is_better: bool,
    /// The first is the control.
    pub variants: Vec<Variant>,
}

#[derive(Serialize)]
pub struct Variant {
    pub name: String,
    /// Runs for which the metric is known.
    pub runs: usize,
    pub mean: Option<f64>,
    /// From the control, once both have enough runs.
    pub difference: Option<f64>,
    pub interval: Option<[f64; 2]>,
    pub p: Option<f64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Metric<'a> {
    Success,
    EmptyOutput,
    Eval(&'a str),
    Accepted,
    ZeroTouch,
    Cost(Cost),
}

#[derive(Clone, Copy, PartialEq)]
enum Cost {
    Credits,
    Tokens,
    Turns,
    ToolCalls,
    Seconds,
    Milliseconds,
    Minutes,
}

impl<'a> Metric<'a> {
    fn named(name: &'a str) -> Option<Self> {
        Some(match name {
            "success_rate" | "run_success_rate" | "success" => Self::Success,
            "empty_output_rate" => Self::EmptyOutput,
            "outcome:accepted" => Self::Accepted,
            "outcome:zero_touch" => Self::ZeroTouch,
            "credits" | "ai_credits" | "aic" | "cost" => Self::Cost(Cost::Credits),
            "tokens" | "token_count" | "total_tokens" | "effective_tokens" => Self::Cost(Cost::Tokens),
            "turns" | "turn_count" => Self::Cost(Cost::Turns),
            "tool_calls" => Self::Cost(Cost::ToolCalls),
            "duration" | "duration_seconds" | "run_duration" | "run_duration_seconds" => Self::Cost(Cost::Seconds),
            "duration_ms" | "run_duration_ms" => Self::Cost(Cost::Milliseconds),
            "billed_minutes" => Self::Cost(Cost::Minutes),
            _ => Self::Eval(name.strip_prefix("eval:")?),
        })
    }

    fn of(self, run: &Summary, fates: &[&Fate]) -> Option<f64> {
        let activity = run.activity.as_deref()?;
        // A run counts once people have settled something of it.
        let settled = |wanted: fn(&Fate) -> bool| {
            let decided: Vec<_> =
                fates.iter().copied().filter(|fate| !matches!(fate.state, State::Pending | State::Unknown)).collect();
            (!decided.is_empty()).then(|| f64::from(decided.into_iter().any(wanted)))
        };
        match self {
            Self::Success => run.succeeded().map(f64::from),
            Self::EmptyOutput => Some(f64::from(activity.outputs.iter().all(|output| output.tool == "noop"))),
            Self::Eval(id) => activity.evals.get(id).copied().map(f64::from),
            Self::Accepted => settled(|fate| fate.state == State::Accepted),
            Self::ZeroTouch => settled(|fate| fate.zero_touch),
            Self::Cost(Cost::Credits) => run.credits(),
            Self::Cost(Cost::Tokens) => Some(run.spend?.tokens as f64),
            Self::Cost(Cost::Turns) => Some(run.spend?.turns as f64),
            Self::Cost(Cost::ToolCalls) => Some(activity.tool_calls as f64),
            Self::Cost(Cost::Seconds) => run.listing.duration_seconds,
            Self::Cost(Cost::Milliseconds) => Some(run.listing.duration_seconds? * 1000.0),
            Self::Cost(Cost::Minutes) => Some(run.billed_minutes? as f64),
        }
    }
}

/// Whether judging this experiment needs [`Outcomes`].
pub fn needs_outcomes(experiment: &Experiment) -> bool {
    let guardrails = experiment.guardrail_metrics.iter().map(|guardrail| &guardrail.name);
    experiment
        .metric
        .iter()
        .chain(&experiment.secondary_metrics)
        .chain(guardrails)
        .any(|name| name.starts_with("outcome:"))
}

/// An experiment with the runs of its workflow.
pub struct Trial<'a> {
    pub workflow: &'a str,
    pub name: &'a str,
    pub experiment: &'a Experiment,
    pub runs: &'a [Summary],
    pub outcomes: Option<&'a Outcomes>,
}

impl Trial<'_> {
    fn values(&self, metric: Metric, variant: &str) -> Vec<f64> {
        let had_it = |run: &&Summary| {
            let assigned = run.activity.as_ref().and_then(|it| it.variants.get(self.name));
            run.listing.workflow == self.workflow && assigned.is_some_and(|assigned| assigned == variant)
        };
        let mut fates: HashMap<u64, Vec<&Fate>> = HashMap::new();
        self.outcomes
            .iter()
            .flat_map(|all| &all.outputs)
            .for_each(|fate| fates.entry(fate.run).or_default().push(fate));
        let of_run = |run: &Summary| metric.of(run, fates.get(&run.listing.id).map_or(&[], Vec::as_slice));
        self.runs.iter().filter(had_it).filter_map(of_run).collect()
    }

    /// The chance of a false finding for one candidate. The candidates share what the confidence leaves.
    fn alpha(&self) -> f64 {
        let confidence = self.experiment.decision.as_ref().map_or(0.95, |decision| decision.confidence);
        (1.0 - confidence) / (self.experiment.variants.len() as f64 - 1.0).max(1.0)
    }

    fn enough(&self) -> usize {
        usize::try_from(self.experiment.min_samples).unwrap_or(usize::MAX).max(2)
    }

    fn measure(&self, name: &str) -> Option<Measured> {
        let metric = Metric::named(name)?;
        let (test, compare): (_, Test) = match (metric, self.experiment.analysis_type) {
            (Metric::Cost(_), Some(Analysis::MannWhitney)) => ("Mann-Whitney test", mann_whitney),
            (Metric::Cost(_), _) => ("Welch's t-test", welch),
            (_, Some(Analysis::BayesianAb)) => ("Bayesian comparison", bayesian),
            _ => ("Fisher's exact test", fisher),
        };
        let control = self.values(metric, self.experiment.variants.first()?);
        let variants = self.experiment.variants.iter().enumerate().map(|(at, name)| {
            let values = self.values(metric, name);
            // Testing before the agreed number of runs, again and again, would find differences that are not there.
            let found = (at > 0 && values.len().min(control.len()) >= self.enough())
                .then(|| compare(&control, &values, self.alpha()));
            Variant {
                name: name.clone(),
                runs: values.len(),
                mean: (!values.is_empty()).then(|| mean(&values)),
                difference: found.map(|it| it.difference),
                interval: found.map(|it| it.interval),
                p: found.map(|it| it.p),
            }
        });
        let higher_is_better = !matches!(metric, Metric::Cost(_) | Metric::EmptyOutput);
        Some(Measured { metric: name.to_owned(), test, higher_is_better, variants: variants.collect() })
    }

    /// Whether a variant keeps a guardrail; `None` if that cannot be told.
    fn keeps(&self, guardrail: &Guardrail, variant: &str) -> Option<bool> {
        let values = Some(self.values(Metric::named(&guardrail.name)?, variant)).filter(|values| !values.is_empty())?;
        let number = guardrail.threshold.trim_start_matches(['<', '>', '=', ' ']);
        let (found, limit) = (mean(&values), number.trim().parse::<f64>().ok()?);
        Some(
            match (
                guardrail.threshold[..guardrail.threshold.len() - number.len()].trim(),
                guardrail.direction.as_deref(),
            ) {
                (">", _) => found > limit,
                ("<", _) => found < limit,
                ("==" | "=", _) => found == limit,
                // `min` says that less is better, so the threshold is the most that is allowed.
                ("<=", _) | ("", Some("min")) => found <= limit,
                _ => found >= limit,
            },
        )
    }

    pub fn analyze(&self) -> Analyzed {
        let Experiment { variants, metric, secondary_metrics, guardrail_metrics, .. } = self.experiment;
        let primary = metric.as_deref().unwrap_or(DEFAULT_METRIC);
        let names: Vec<&str> = [primary].into_iter().chain(secondary_metrics.iter().map(String::as_str)).collect();
        let all_names = names.iter().copied().chain(guardrail_metrics.iter().map(|guardrail| guardrail.name.as_str()));
        let unknown = all_names.filter(|name| Metric::named(name).is_none());
        let mut warnings: Vec<_> =
            unknown.map(|name| format!("awl cannot measure `{name}`; it knows {METRICS}")).collect();

        let (mut broken, mut unchecked) = (Vec::new(), Vec::new());
        for (variant, guardrail) in
            variants.iter().flat_map(|variant| guardrail_metrics.iter().map(move |it| (variant, it)))
        {
            match self.keeps(guardrail, variant) {
                Some(true) => {}
                None => unchecked.push(variant),
                Some(false) => {
                    warnings
                        .push(format!("`{variant}` breaks the guardrail {} {}", guardrail.name, guardrail.threshold));
                    broken.push(variant);
                }
            }
        }
        let metrics: Vec<Measured> = names.iter().filter_map(|name| self.measure(name)).collect();
        let (decision, because) = match metrics.first().filter(|first| first.metric == primary) {
            Some(measured) => self.decide(measured, &broken, &unchecked),
            None => (Decision::Inconclusive, format!("its metric `{primary}` cannot be measured")),
        };
        Analyzed {
            workflow: self.workflow.to_owned(),
            experiment: self.name.to_owned(),
            hypothesis: self.experiment.hypothesis.clone(),
            decision,
            because,
            min_samples: self.experiment.min_samples,
            metrics,
            warnings,
        }
    }

    fn decide(&self, measured: &Measured, broken: &[&String], unchecked: &[&String]) -> (Decision, String) {
        let lacking = measured.variants.iter().filter(|variant| variant.runs < self.enough());
        let lacking: Vec<_> = lacking.map(|it| format!("`{}` has {} of {}", it.name, it.runs, self.enough())).collect();
        if !lacking.is_empty() {
            return (Decision::Extend, format!("there are too few runs: {}", lacking.join(", ")));
        }
        let rule = self.experiment.decision.as_ref();
        let least = rule.map_or(0.0, |rule| rule.minimum_effect);
        let tolerance = rule.and_then(|rule| rule.regression_tolerance).unwrap_or(least);
        let gain = |variant: &Variant| {
            let difference = variant.difference.filter(|_| variant.p.is_some_and(|p| p < self.alpha()))?;
            Some(if measured.higher_is_better { difference } else { -difference })
        };
        let (control, candidates) = (&measured.variants[0].name, &measured.variants[1..]);
        let allowed = || candidates.iter().filter(|variant| !broken.contains(&&variant.name));
        let better =
            allowed().filter_map(|it| Some((gain(it).filter(|gain| *gain > 0.0 && *gain >= least)?, &it.name)));
        match better.max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((_, best)) if unchecked.contains(&best) => (
                Decision::Inconclusive,
                format!("`{best}` does better than `{control}`, but a guardrail cannot be checked"),
            ),
            Some((_, best)) => {
                (Decision::Promote, format!("`{best}` does better than `{control}` on {}", measured.metric))
            }
            None if allowed().next().is_none() => (Decision::Reject, "every candidate breaks a guardrail".into()),
            None if allowed().all(|it| gain(it).is_some_and(|gain| gain < -tolerance)) => {
                (Decision::Reject, format!("`{control}` does better on {}", measured.metric))
            }
            None => (Decision::Inconclusive, "no difference is both large enough and beyond chance".into()),
        }
    }
}

impl Decision {
    fn label(self) -> (&'static str, Tone) {
        match self {
            Self::Extend => ("extend", Tone::Plain),
            Self::Promote => ("promote", Tone::Good),
            Self::Reject => ("reject", Tone::Bad),
            Self::Inconclusive => ("inconclusive", Tone::Warning),
        }
    }
}

impl Analyzed {
    pub fn overview(all: &[Self]) -> Document {
        let mut document = Document::new(words::count(all.len(), "experiment"), Tone::Plain);
        let rows = all.iter().map(|it| {
            let variants = it.metrics.iter().take(1).flat_map(|measured| &measured.variants);
            let runs: Vec<_> = variants.map(|variant| format!("{} {}", variant.name, variant.runs)).collect();
            let (word, tone) = it.decision.label();
            vec![cell(&it.workflow), cell(&it.experiment), cell(runs.join(", ")), cell(word).tone(tone)]
        });
        document.table("", &["Workflow", "Experiment", "Runs", "Decision"], rows);
        document
    }

    pub fn document(&self) -> Document {
        let (word, tone) = self.decision.label();
        let mut document =
            Document::new(format_args!("{} in {}: {word}, as {}", self.experiment, self.workflow, self.because), tone);
        self.hypothesis.iter().for_each(|text| document.text(format_args!("Hypothesis: {text}"), Tone::Quiet));
        self.warnings.iter().for_each(|warning| document.text(warning, Tone::Warning));
        for Measured { metric, test, higher_is_better, variants } in &self.metrics {
            let rows = variants.iter().map(|it| {
                let interval = it.interval.map(|ends| ends.map(words::amount).join(" to "));
                let p = it.p.map(|p| if p < 0.001 { "< 0.001".into() } else { format!("{p:.3}") });
                let compared =
                    [it.difference.map(words::amount), interval, p].map(|text| cell(text.unwrap_or_default()));
                [cell(&it.name), cell(it.runs), known(it.mean, words::amount)].into_iter().chain(compared).collect()
            });
            let heading =
                format!("{metric} ({} is better; {test})", if *higher_is_better { "higher" } else { "lower" });
            document.table(&heading, &["Variant", ">Runs", ">Mean", ">Difference", ">Interval", ">p"], rows);
        }
        document
    }
}
