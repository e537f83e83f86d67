//! Diffusion matrices, built from conductances as a user's program would.

use super::Random;
use crate::oracle::{Precision, System, Value};

/// What lies beyond the first and the last row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ends {
    /// Dirichlet: the unknowns there are zero.
    Fixed,
    /// Neumann: nothing flows through either end.
    Insulated,
    Periodic,
}

/// The conductances on either side of each of `n` cells.
#[derive(Clone)]
pub struct Conductances(pub Vec<f64>);

impl Conductances {
    pub fn constant(n: usize, value: f64, ends: Ends) -> Self {
        Self(vec![value; n + 1]).with_ends(ends)
    }

    /// Uniform between 0.5 and 1.5.
    pub fn varying(n: usize, seed: u64, ends: Ends) -> Self {
        let mut random = Random::new(seed);
        Self((0..=n).map(|_| 1.0 + random.uniform() / 2.0).collect()).with_ends(ends)
    }

    pub fn with_ends(mut self, ends: Ends) -> Self {
        let n = self.0.len() - 1;
        match ends {
            Ends::Fixed => {}
            Ends::Insulated => (self.0[0], self.0[n]) = (0.0, 0.0),
            Ends::Periodic => self.0[n] = self.0[0],
        }
        self
    }

    /// Rows `(-k[i], mass + k[i] + k[i+1], -k[i+1])` with a right-hand side of ones, computed in `precision`.
    pub fn system(&self, mass: f64, precision: Precision) -> System {
        let round = |value: f64| if precision == Precision::SINGLE { f64::from(value as f32) } else { value };
        System::from_rows(self.0.len() - 1, |i| {
            let (before, after) = (round(self.0[i]), round(self.0[i + 1]));
            [-before, round(round(mass + before) + after), -after, 1.0]
        })
    }
}

impl System {
    /// Makes row `i` say that its unknown is `value`. Its neighbours stay coupled to it.
    pub fn with_identity_row(mut self, i: usize, value: f64) -> Self {
        (self.lower[i], self.diag[i], self.upper[i]) = (Value::ZERO, Value::ONE, Value::ZERO);
        self.rhs[i] = value.into();
        self
    }

    /// Makes row `i` an identity row that holds a fill value, and that no neighbour is coupled to.
    pub fn with_masked_row(self, i: usize, fill: f64) -> Self {
        self.with_column_scaled(i, 0.0).with_identity_row(i, fill)
    }

    /// Replaces the right-hand side with zeros and these sources.
    pub fn with_sources(mut self, sources: &[(usize, f64)]) -> Self {
        self.rhs.fill(Value::ZERO);
        sources.iter().for_each(|&(i, source)| self.rhs[i] += source);
        self
    }
}
