//! Experiments and evals.

use awl_syntax::{Config, Map, Node, Reader};

use crate::sandbox::NoEffect;
use crate::tools::marks::{check_name, span_of};
use crate::{Level, Permissions, Scope};

#[derive(Clone, Debug, Config)]
#[config(check = check_names)]
pub struct Experiments {
    /// Where assignments are counted.
    pub storage: Storage,
    #[config(hidden, rename = "run-evals")]
    pub evals: Evals,
    #[config(rest)]
    pub by_name: Map<Experiment>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Config)]
pub enum Storage {
    /// In `state.json` on the branch `experiments/WORKFLOW`.
    #[default]
    Repo,
    /// In the Actions cache.
    Cache,
}

#[derive(Clone, Debug, Config)]
#[config(snake_case, check = check)]
pub struct Experiment {
    /// At least two values. The first is the control.
    #[config(required, shorthand)]
    pub variants: Vec<String>,
    /// A weight for each variant. Without them, each run takes the least used.
    pub weight: Vec<u32>,
    /// Its first day, in UTC. Outside its dates, runs get the control and are not counted.
    pub start_date: Option<Day>,
    /// Its last day.
    pub end_date: Option<Day>,
    /// Give the second variant to a share of runs that grows in steps.
    pub continual: Option<Continual>,
    /// How many runs of each variant a comparison needs.
    #[config(default = 20)]
    pub min_samples: u64,
    pub description: Option<String>,
    pub hypothesis: Option<String>,
    /// What to compare the variants by, such as `eval:ID`.
    pub metric: Option<String>,
    pub secondary_metrics: Vec<String>,
    /// Limits that every variant must keep.
    pub guardrail_metrics: Vec<Guardrail>,
    /// The statistical test to compare them with.
    pub analysis_type: Option<Analysis>,
    /// The effect and confidence that a decision needs.
    pub decision: Option<Decision>,
    #[config(hidden)]
    outcome_window: NoEffect,
    /// The issue that tracks it.
    pub issue: Option<u64>,
    pub tags: Vec<String>,
    #[config(hidden)]
    notify: NoEffect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Config)]
#[config(from_str)]
pub struct Day(pub jiff::civil::Date);

impl std::str::FromStr for Day {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self).map_err(|_| "a day is written `2027-01-31`")
    }
}

impl std::fmt::Display for Day {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Debug, Config)]
pub struct Continual {
    /// Makes the assignment of a run repeatable.
    #[config(required)]
    pub seed: String,
    /// Percentages of runs. The next applies after each `min_samples` runs of the second variant.
    #[config(required)]
    pub ramp: Vec<u8>,
}

#[derive(Clone, Debug, Config)]
pub struct Guardrail {
    #[config(required)]
    pub name: String,
    /// A comparison such as `>=0.95`, or a number with a `direction`.
    #[config(required)]
    pub threshold: String,
    pub direction: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Config)]
#[config(snake_case)]
pub enum Analysis {
    #[config(rename = "t_test")]
    TTest,
    MannWhitney,
    ProportionTest,
    BayesianAb,
}

#[derive(Clone, Debug, Config)]
#[config(snake_case)]
pub struct Decision {
    pub minimum_effect: f64,
    pub regression_tolerance: Option<f64>,
    #[config(default = 0.95)]
    pub confidence: f64,
}

#[derive(Clone, Debug, Config)]
#[config(check = check_evals)]
pub struct Evals {
    #[config(shorthand)]
    pub questions: Vec<Question>,
    /// The model that answers; a small one unless set.
    pub model: Option<String>,
    #[config(hidden)]
    runs_on: NoEffect,
}

#[derive(Clone, Debug, Config)]
pub struct Question {
    #[config(required)]
    pub id: String,
    /// A question that yes or no answers.
    #[config(required)]
    pub question: String,
}

impl Experiments {
    /// The name under which assignments are kept in the Actions cache, if they are.
    pub fn cache_slot(&self) -> Option<&'static str> {
        (!self.by_name.is_empty() && self.storage == Storage::Cache).then_some("experiments")
    }

    /// What activation needs at [`Level::Read`], and the last job at [`Level::Write`].
    pub fn permissions(&self, level: Level) -> Permissions {
        let mut permissions = Permissions::default();
        if !self.by_name.is_empty() && self.storage == Storage::Repo {
            permissions.grant(Scope::Contents, level, "experiments");
        }
        permissions
    }
}

fn check_names(experiments: &Experiments, node: &Node, reader: &mut Reader<'_>) {
    for name in experiments.by_name.keys() {
        let is_word = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if !is_word || !name.starts_with(|c: char| !c.is_ascii_digit()) {
            let problem = format_args!("has an experiment named `{name}`, which no expression could name");
            reader.invalid(span_of(node, name), problem).help("use letters, digits and `_`, and start with a letter");
        }
    }
}

fn check(experiment: &Experiment, node: &Node, reader: &mut Reader<'_>) {
    let Experiment { variants, weight, start_date, end_date, continual, .. } = experiment;
    if variants.len() < 2 || variants.iter().enumerate().any(|(index, variant)| variants[..index].contains(variant)) {
        reader.invalid(span_of(node, "variants"), "needs at least two variants, each named once");
    }
    if !weight.is_empty() && weight.len() != variants.len() {
        reader.invalid(span_of(node, "weight"), "needs one weight for each variant");
    }
    if start_date.zip(*end_date).is_some_and(|(start, end)| end < start) {
        reader.invalid(span_of(node, "end_date"), "ends before it starts");
    }
    if let Some(Continual { ramp, .. }) = continual
        && (variants.len() != 2 || !weight.is_empty() || ramp.is_empty() || ramp.iter().any(|&share| share > 100))
    {
        reader.invalid(span_of(node, "continual"), "needs two variants, no weights and a `ramp` of percentages");
    }
}

fn check_evals(evals: &Evals, node: &Node, reader: &mut Reader<'_>) {
    for (index, Question { id, .. }) in evals.questions.iter().enumerate() {
        check_name(id, node.span, reader);
        if evals.questions[..index].iter().any(|earlier| earlier.id == *id) {
            reader.invalid(node.span, format_args!("has two questions named `{id}`"));
        }
    }
}
