//! Tests of whether two samples differ.

use super::distributions::{NORMAL, critical, ln_choose, two_sided};
use super::{Sampler, mean, quantiles, variance};

/// Takes the control, the candidate, and the chance that the interval may miss.
pub(crate) type Test = fn(&[f64], &[f64], f64) -> Comparison;

/// How a candidate differs from the control.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Comparison {
    pub(crate) difference: f64,
    /// An interval for the difference, at the confidence that was asked for.
    pub(crate) interval: [f64; 2],
    /// The two-sided p-value; for the Bayesian test, twice the posterior chance of the less likely sign.
    pub(crate) p: f64,
}

/// Welch's t-test of the means, which does not assume equal variances.
pub(crate) fn welch(control: &[f64], candidate: &[f64], alpha: f64) -> Comparison {
    let difference = mean(candidate) - mean(control);
    let [a, b] = [control, candidate].map(|values| (variance(values) / values.len() as f64, values.len() as f64 - 1.0));
    let error = (a.0 + b.0).sqrt();
    if error == 0.0 {
        return Comparison { difference, interval: [difference; 2], p: f64::from(difference == 0.0) };
    }
    let freedom = (error.powi(4) / (a.0.powi(2) / a.1.max(1.0) + b.0.powi(2) / b.1.max(1.0))).min(NORMAL);
    let margin = critical(alpha, freedom) * error;
    Comparison {
        difference,
        interval: [difference - margin, difference + margin],
        p: two_sided(difference / error, freedom),
    }
}

/// The Mann-Whitney test with the correction for ties, and the Hodges-Lehmann estimate of the shift.
pub(crate) fn mann_whitney(control: &[f64], candidate: &[f64], alpha: f64) -> Comparison {
    let shifts = Shifts::new(control, candidate);
    let (pairs, count) = ((control.len() * candidate.len()) as f64, (control.len() + candidate.len()) as f64);
    let lead = (pairs - shifts.up_to(0.0) as f64 - shifts.up_to(0f64.next_down()) as f64) / 2.0;
    let mut all = [control, candidate].concat();
    all.sort_by(f64::total_cmp);
    let ties: f64 = all.chunk_by(|a, b| a == b).map(|tied| (tied.len() as f64).powi(3) - tied.len() as f64).sum();
    let spread = (pairs / 12.0 * (count + 1.0 - ties / (count * (count - 1.0)))).max(0.0).sqrt();
    let p = if spread > 0.0 { two_sided((lead.abs() - 0.5).max(0.0) / spread, NORMAL) } else { 1.0 };
    let reach = (critical(alpha, NORMAL) * spread / pairs).min(0.5);
    let [low, difference, high] = [0.5 - reach, 0.5, 0.5 + reach].map(|share| shifts.quantile(share));
    Comparison { difference, interval: [low, high], p }
}

/// Every difference of a candidate's value from one of the control's. There are too many to list.
struct Shifts {
    control: Vec<f64>,
    candidate: Vec<f64>,
}

impl Shifts {
    fn new(control: &[f64], candidate: &[f64]) -> Self {
        let [mut control, mut candidate] = [control, candidate].map(<[f64]>::to_vec);
        control.sort_by(f64::total_cmp);
        candidate.sort_by(f64::total_cmp);
        Self { control, candidate }
    }

    /// How many are at most `limit`.
    fn up_to(&self, limit: f64) -> usize {
        self.control.iter().map(|old| self.candidate.partition_point(|new| new - old <= limit)).sum()
    }

    /// The one that has `rank` others before it, by bisection.
    fn ranked(&self, rank: usize) -> f64 {
        let span = self.control.iter().chain(&self.candidate).fold(0.0, |most, value| value.abs().max(most));
        let (mut low, mut high) = (-2.0 * span - 1.0, 2.0 * span);
        for _ in 0..64 {
            let middle = f64::midpoint(low, high);
            *(if self.up_to(middle) > rank { &mut high } else { &mut low }) = middle;
        }
        let largest =
            |old: &f64| Some(self.candidate[..self.candidate.partition_point(|new| new - old <= high)].last()? - old);
        self.control.iter().filter_map(largest).reduce(f64::max).unwrap_or_default()
    }

    fn quantile(&self, share: f64) -> f64 {
        let place = share * (self.control.len() * self.candidate.len()).saturating_sub(1) as f64;
        let (below, above) = (self.ranked(place.floor() as usize), self.ranked(place.ceil() as usize));
        below + (above - below) * place.fract()
    }
}

/// Fisher's exact test of two shares of ones, with Newcombe's interval. It holds for samples of any size.
pub(crate) fn fisher(control: &[f64], candidate: &[f64], alpha: f64) -> Comparison {
    let [(hits_a, a), (hits_b, b)] =
        [control, candidate].map(|values| (values.iter().sum::<f64>(), values.len() as f64));
    let hits = hits_a + hits_b;
    let chance = |of_a: f64| (ln_choose(a, of_a) + ln_choose(b, hits - of_a) - ln_choose(a + b, hits)).exp();
    let tables = ((hits - b).max(0.0) as u64..=hits.min(a) as u64).map(|of_a| chance(of_a as f64));
    let p = tables.filter(|other| *other <= chance(hits_a) * (1.0 + 1e-7)).sum::<f64>().min(1.0);

    let z = critical(alpha, NORMAL);
    let wilson = |hits: f64, count: f64| {
        let (centre, margin) = (hits + z * z / 2.0, z * (hits * (count - hits) / count + z * z / 4.0).sqrt());
        let share = hits / count;
        (share, share - (centre - margin) / (count + z * z), (centre + margin) / (count + z * z) - share)
    };
    let ((old, old_down, old_up), (new, new_down, new_up)) = (wilson(hits_a, a), wilson(hits_b, b));
    let difference = new - old;
    Comparison { difference, interval: [difference - new_down.hypot(old_up), difference + new_up.hypot(old_down)], p }
}

/// Two shares of ones under uniform priors, by seeded simulation.
pub(crate) fn bayesian(control: &[f64], candidate: &[f64], alpha: f64) -> Comparison {
    const DRAWS: usize = 20_000;
    let mut sampler = Sampler::new(0);
    let mut share = |values: &[f64], hits: f64| sampler.beta(hits + 1.0, values.len() as f64 - hits + 1.0);
    let (old, new) = (control.iter().sum(), candidate.iter().sum());
    let draws: Vec<f64> = (0..DRAWS).map(|_| share(candidate, new) - share(control, old)).collect();
    let higher = draws.iter().filter(|draw| **draw > 0.0).count() as f64 / DRAWS as f64;
    let [low, difference, high] = quantiles(draws, [alpha / 2.0, 0.5, 1.0 - alpha / 2.0]).unwrap_or_default();
    Comparison { difference, interval: [low, high], p: 2.0 * higher.min(1.0 - higher) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quantiles_of_shifts_are_those_of_their_whole_list() {
        let (control, candidate) = ([3.0, -1.5, 8.0, 3.0, 0.0], [2.0, 3.0, 11.25, 0.0]);
        let listed = candidate.iter().flat_map(|new| control.iter().map(move |old| new - old)).collect();
        let (shares, shifts) = ([0.0, 0.1, 0.5, 0.77, 1.0], Shifts::new(&control, &candidate));
        assert_eq!(Some(shares.map(|share| shifts.quantile(share))), quantiles(listed, shares));
    }

    const OLD: [f64; 8] = [12.0, 15.5, 9.0, 14.0, 22.0, 12.0, 11.0, 17.0];
    const NEW: [f64; 7] = [8.0, 10.0, 7.5, 12.0, 9.0, 6.0, 13.0];

    fn shares(hits: usize, count: usize) -> Vec<f64> {
        (0..count).map(|at| f64::from(at < hits)).collect()
    }

    /// The expected figures are SciPy's and statsmodels' for the same samples.
    #[test]
    fn tests_agree_with_reference_implementations() {
        let (t, u) = (welch(&OLD, &NEW, 0.05), mann_whitney(&OLD, &NEW, 0.05));
        let exact = fisher(&shares(9, 20), &shares(17, 21), 0.05);
        let found = [t.p, t.interval[0], t.interval[1], u.p, exact.p, exact.interval[0], exact.interval[1]];
        let expected = [0.01877, -8.47751, -0.93320, 0.02720, 0.02469, 0.06434, 0.58255];
        assert!(found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-4), "{found:?}");
    }

    #[test]
    fn samples_with_no_spread_are_compared_too() {
        for test in [welch, mann_whitney, fisher, bayesian] {
            assert!(test(&[1.0; 20], &[1.0; 20], 0.05).p > 0.9);
            assert!(test(&[0.0; 20], &[1.0; 20], 0.05).p < 0.001);
        }
    }
}
