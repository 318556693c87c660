//! Seeded random draws.

pub(crate) struct Sampler(fastrand::Rng);

impl Sampler {
    pub(crate) fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    /// Above 0 and up to 1, so that its logarithm is finite.
    pub(crate) fn uniform(&mut self) -> f64 {
        1.0 - self.0.f64()
    }

    /// The same on 32-bit and 64-bit machines.
    pub(crate) fn below(&mut self, bound: usize) -> usize {
        self.0.u64(..bound as u64) as usize
    }

    pub(crate) fn normal(&mut self) -> f64 {
        (-2.0 * self.uniform().ln()).sqrt() * (std::f64::consts::TAU * self.uniform()).cos()
    }

    /// With scale 1, by Marsaglia and Tsang's method.
    pub(crate) fn gamma(&mut self, shape: f64) -> f64 {
        if shape < 1.0 {
            return self.gamma(shape + 1.0) * self.uniform().powf(1.0 / shape);
        }
        let d = shape - 1.0 / 3.0;
        loop {
            let x = self.normal();
            let v = (1.0 + x / (9.0 * d).sqrt()).powi(3);
            if v > 0.0 && self.uniform().ln() < x * x / 2.0 + d - d * v + d * v.ln() {
                return d * v;
            }
        }
    }

    pub(crate) fn beta(&mut self, a: f64, b: f64) -> f64 {
        let x = self.gamma(a);
        x / (x + self.gamma(b))
    }

    /// Exact for a small mean, and normal for a large one.
    pub(crate) fn poisson(&mut self, mean: f64) -> f64 {
        if mean > 30.0 {
            return (mean + mean.sqrt() * self.normal()).round().max(0.0);
        }
        let (mut count, mut chance) = (0.0, (-mean).exp());
        let mut left = self.uniform() - chance;
        while left > 0.0 && chance > 0.0 {
            count += 1.0;
            chance *= mean / count;
            left -= chance;
        }
        count
    }

    /// Rounds up with the chance of the fraction, so that the mean is kept.
    pub(crate) fn round(&mut self, value: f64) -> f64 {
        (value + self.0.f64()).floor()
    }
}
