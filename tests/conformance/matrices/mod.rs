//! The systems that the checks solve. Whatever is random comes from a fixed seed.

mod conditioned;
pub mod diffusion;
pub mod hard;
pub mod wide;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use tribatch::{ElementType, Status};

use crate::harness::Case;
use crate::oracle::{System, Value};

/// What a well-scaled system asks of a solver.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Diagonally dominant by rows and by columns, even when its diagonals are mixed with those of others.
    Dominant,
    /// Well conditioned, with zeros on the diagonal if n > 1.
    NeedsPivoting,
    /// One row and one column are zero.
    Singular,
    /// One entry of the right-hand side is NaN.
    Poisoned,
}

impl Kind {
    /// The kind of each system in a batch that has them all. The period is odd, to fall on every lane.
    pub fn mixed(index: usize) -> Self {
        use Kind::*;
        [Dominant, NeedsPivoting, Singular, Dominant, Poisoned, Dominant, NeedsPivoting][index % 7]
    }

    pub fn status(self) -> Status {
        match self {
            Self::Dominant | Self::NeedsPivoting => Status::Solved,
            Self::Singular => Status::Singular,
            Self::Poisoned => Status::NonFinite,
        }
    }

    /// System `index` of a case. Entries are large enough to survive as integers, and fit every type.
    pub fn system(self, case: &Case, index: usize) -> System {
        let n = case.n();
        let mut random = Random::new((n as u64) << 32 | index as u64);
        let mut system = System::from_rows(n, |i| {
            let strong = match self {
                Self::NeedsPivoting if i % 2 == 1 => 0,
                Self::NeedsPivoting if i + 1 < n => 2,
                _ => 1,
            };
            let mut row = [(); 4].map(|()| random.value(case.arithmetic) * 16.0);
            row[1] = Value::ZERO;
            row[strong] = random.value(case.arithmetic) * 16.0;
            row[strong].re += 80f64.copysign(row[strong].re);
            row
        });
        match self {
            Self::Dominant | Self::NeedsPivoting => {}
            Self::Singular => {
                let row = random.below(n);
                system = system.with_column_scaled(row, 0.0);
                (system.lower[row], system.upper[row]) = (Value::ZERO, Value::ZERO);
            }
            Self::Poisoned => system.rhs[random.below(n)] = f64::NAN.into(),
        }
        system
    }
}

pub struct Random(SmallRng);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(SmallRng::seed_from_u64(seed))
    }

    /// Uniform between -1 and 1.
    pub fn uniform(&mut self) -> f64 {
        2.0 * self.0.random::<f64>() - 1.0
    }

    /// Standard normal, by the Box-Muller transform.
    pub fn normal(&mut self) -> f64 {
        (-2.0 * (1.0 - self.0.random::<f64>()).ln()).sqrt() * (std::f64::consts::PI * self.uniform()).cos()
    }

    /// Uniform in each part that `element` has.
    pub fn value(&mut self, element: ElementType) -> Value {
        Value::new(self.uniform(), if element.is_complex() { self.uniform() } else { 0.0 })
    }

    pub fn below(&mut self, end: usize) -> usize {
        self.0.random_range(0..end)
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// An open system of independent uniform entries.
    pub fn system(&mut self, n: usize) -> System {
        System::from_rows(n, |_| [(); 4].map(|()| self.uniform())).without_corners()
    }

    /// A known answer: normal with mean 3.
    pub fn answer(&mut self, n: usize) -> Vec<Value> {
        (0..n).map(|_| Value::from(3.0 + self.normal())).collect()
    }
}
