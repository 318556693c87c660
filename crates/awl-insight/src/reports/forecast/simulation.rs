//! Draws of a period's total from a workflow's past.
//!
//! Each draw allows for two things: that the future is random, and that the past is only a sample of it.

use crate::statistics::{Sampler, mean, variance};

/// Up to this many runs are drawn one by one; a larger total is drawn whole.
const MOST_SINGLE_DRAWS: usize = 200;

/// What a workflow did over some days.
#[derive(Default)]
pub(super) struct Past {
    pub(super) days: f64,
    pub(super) scheduled: Stream,
    pub(super) triggered: Stream,
    /// How many triggered runs each day had.
    pub(super) daily: Vec<f64>,
}

/// Runs of one kind: how many there were, and the costs of those that are known.
#[derive(Default)]
pub(super) struct Stream {
    pub(super) runs: usize,
    pub(super) credits: Costs,
    pub(super) minutes: Costs,
}

#[derive(Clone, Default)]
pub(super) struct Costs {
    values: Vec<f64>,
    mean: f64,
    variance: f64,
}

/// Runs, credits and minutes.
pub(super) type Draw = [f64; 3];

impl Past {
    pub(super) fn draws(&self, days: f64, trials: usize, sampler: &mut Sampler) -> Vec<Draw> {
        let (scale, burst) = (days / self.days, self.burstiness());
        let mut urn = Vec::new();
        let mut draw = || {
            // A schedule fires when it says. Events come at a rate that is itself uncertain, and perhaps in bursts.
            let scheduled = sampler.round(self.scheduled.runs as f64 * scale);
            let rate =
                if self.triggered.runs > 0 { sampler.gamma(self.triggered.runs as f64 / burst + 0.5) } else { 0.0 };
            let triggered = (sampler.poisson(rate * scale) * burst).round();
            let mut total = |costs: fn(&Stream) -> &Costs| {
                costs(&self.scheduled).total(scheduled, &mut urn, sampler)
                    + costs(&self.triggered).total(triggered, &mut urn, sampler)
            };
            [scheduled + triggered, total(|it| &it.credits), total(|it| &it.minutes)]
        };
        (0..trials).map(|_| draw()).collect()
    }

    /// How much more the daily counts vary than independent events would. It is 1 unless that is beyond doubt.
    fn burstiness(&self) -> f64 {
        let (ratio, days) = (variance(&self.daily) / mean(&self.daily), self.daily.len() as f64);
        if days > 2.0 && ratio > 1.0 + 2.0 * (2.0 / (days - 1.0)).sqrt() { ratio } else { 1.0 }
    }
}

impl Costs {
    pub(super) fn new(values: Vec<f64>) -> Self {
        Self { mean: mean(&values), variance: variance(&values), values }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// The sum of this many further costs, by the Bayesian bootstrap.
    fn total(&self, runs: f64, urn: &mut Vec<f64>, sampler: &mut Sampler) -> f64 {
        if self.is_empty() || runs == 0.0 {
            return 0.0;
        }
        let (known, expected) = (self.values.len() as f64, runs * self.mean);
        if self.variance == 0.0 || expected == 0.0 {
            return expected;
        }
        let drawn = if runs as usize <= MOST_SINGLE_DRAWS {
            // Pólya's urn: each cost that is drawn goes back twice.
            urn.clone_from(&self.values);
            (0..runs as usize).for_each(|_| urn.push(urn[sampler.below(urn.len())]));
            urn[self.values.len()..].iter().sum()
        } else {
            let spread = runs * self.variance * (known - 1.0) / known * (known + runs) / (known + 1.0);
            sampler.gamma(expected * expected / spread) * spread / expected
        };
        // The bootstrap takes the sample's spread for the truth. This widens it as Student's t widens the normal.
        let doubt = ((known + 1.0) / (2.0 * sampler.gamma((known - 1.0) / 2.0))).sqrt();
        (expected + (drawn - expected) * doubt).max(0.0)
    }
}
