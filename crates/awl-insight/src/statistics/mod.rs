//! Descriptive statistics, distributions and tests.

mod compare;
mod distributions;
mod sampling;

pub(crate) use self::compare::{Test, bayesian, fisher, mann_whitney, welch};
pub(crate) use self::sampling::Sampler;

pub(crate) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The unbiased estimate; nothing for a single value.
pub(crate) fn variance(values: &[f64]) -> f64 {
    let centre = mean(values);
    values.iter().map(|value| (value - centre).powi(2)).sum::<f64>() / (values.len() as f64 - 1.0).max(1.0)
}

/// The value at each share of the way through, interpolated; `None` if there are no values.
pub(crate) fn quantiles<const N: usize>(mut values: Vec<f64>, shares: [f64; N]) -> Option<[f64; N]> {
    let last = values.len().checked_sub(1)?;
    values.sort_by(f64::total_cmp);
    Some(shares.map(|share| {
        let place = share * last as f64;
        let (below, above) = (values[place.floor() as usize], values[place.ceil() as usize]);
        below + (above - below) * place.fract()
    }))
}

pub(crate) fn median(values: Vec<f64>) -> Option<f64> {
    quantiles(values, [0.5]).map(|[median]| median)
}
