//! Data that users really have, and that takes a solver off its fast path.

use std::str::FromStr;

use strum::VariantArray;

use crate::measure::data::{mix, uniform};
use crate::parse::parse_name;
use crate::{Error, Result, Status};

/// Beyond this, rounding a varying Poisson matrix to `f32` can cost it its answer.
const MOST_SURE_POISSON_ROWS: usize = 16384;

/// A kind of batch. U is uniform in (-1, 1), and a healthy system is (U, 3.5 + U, U).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Scenario {
    /// Healthy systems alone.
    Dominant,
    /// `(-k[i], k[i] + k[i+1], -k[i+1])` for k in (0.5, 1.5), formed in `f64`, with a right-hand side of 1.
    VaryingPoisson,
    /// (-1e7, 1 + 2e7, -1e7) with insulated ends. `f32` rounds the mass away, which leaves it singular.
    HugeStep,
    /// Every system is (-1, 2, -1), periodic or with Neumann ends, and its right-hand side sums to zero.
    Laplacian,
    /// The same with a right-hand side of 1, which has no solution.
    LaplacianSource,
    /// Healthy, except that the first system is as in `Laplacian`.
    ZeroMode,
    /// Healthy, except that the first system is as in `LaplacianSource`.
    ZeroModeSource,
    /// A scattered 30% of the systems are all zero.
    Land,
    /// Healthy down to a random depth, and identity rows below it, as under a sea floor.
    Masked,
    /// A scattered 30% of the systems are all NaN.
    NanLand,
    /// Everything is NaN.
    AllNan,
    /// (-1, d, -1), with a d in (0.4, 1.9) for each system.
    Helmholtz,
    /// (U, U, U).
    Random,
}

impl Scenario {
    /// Every scenario but `Dominant`, which they are compared with.
    pub const AWKWARD: &[Self] = Self::VARIANTS.split_at(1).1;

    /// What one system of such a batch is.
    fn of_system(self, system: usize) -> Self {
        let is_land = random(5, system, 0) < -0.4;
        match self {
            Self::ZeroMode if system == 0 => Self::Laplacian,
            Self::ZeroModeSource if system == 0 => Self::LaplacianSource,
            Self::Land if is_land => Self::Land,
            Self::NanLand if is_land => Self::AllNan,
            Self::ZeroMode | Self::ZeroModeSource | Self::Land | Self::NanLand => Self::Dominant,
            other => other,
        }
    }

    /// A row's lower, diag, upper and rhs.
    pub(super) fn row(self, system: usize, row: usize, n: usize, periodic: bool) -> [f64; 4] {
        let at = |stream| random(stream, system, row);
        // Face i lies between rows i - 1 and i. Nothing crosses an insulated end.
        let faces = |value: &dyn Fn(usize) -> f64| {
            [row, row + 1].map(|face| if periodic || face % n != 0 { value(face % n) } else { 0.0 })
        };
        let diffusion = |[left, right]: [f64; 2], mass: f64, rhs| [-left, mass + left + right, -right, rhs];
        match self.of_system(system) {
            Self::VaryingPoisson => {
                diffusion([row, row + 1].map(|face| 1.0 + 0.5 * random(0, system, face)), 0.0, 1.0)
            }
            Self::HugeStep => diffusion(faces(&|_| 1e7), 1.0, 1.0),
            Self::Laplacian => {
                let [inflow, outflow] = faces(&|face| random(3, system, face));
                diffusion(faces(&|_| 1.0), 0.0, inflow - outflow)
            }
            Self::LaplacianSource => diffusion(faces(&|_| 1.0), 0.0, 1.0),
            Self::Land => [0.0; 4],
            Self::Masked => match ((1.0 + random(5, system, 0)) * 0.5 * n as f64) as usize {
                depth if row > depth => [0.0, 1.0, 0.0, 0.0],
                depth => [at(0), 3.5 + at(1), if row < depth { at(2) } else { 0.0 }, at(3)],
            },
            Self::AllNan => [f64::NAN; 4],
            Self::Helmholtz => [-1.0, 1.15 + 0.75 * random(4, system, 0), -1.0, at(3)],
            Self::Random => [0, 1, 2, 3].map(at),
            _ => [at(0), 3.5 + at(1), at(2), at(3)],
        }
    }

    /// Whether a verified solve may give this status to a system of `n` rows. `HugeStep` is taken to be in `f32`.
    pub(super) fn allows(self, system: usize, n: usize, status: Status) -> bool {
        match self.of_system(system) {
            Self::VaryingPoisson if n > MOST_SURE_POISSON_ROWS => status != Status::NonFinite,
            Self::HugeStep | Self::LaplacianSource | Self::Land => status == Status::Singular,
            Self::AllNan => status == Status::NonFinite,
            _ => status == Status::Solved,
        }
    }
}

fn random(stream: u64, system: usize, row: usize) -> f64 {
    uniform(mix(mix(mix(stream).wrapping_add(system as u64)).wrapping_add(row as u64)))
}

impl FromStr for Scenario {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        parse_name(name, "a case", Self::AWKWARD)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_laplacian_has_rows_and_a_right_hand_side_that_sum_to_zero() {
        for periodic in [false, true] {
            let rows: Vec<_> = (0..9).map(|row| Scenario::Laplacian.row(3, row, 9, periodic)).collect();
            assert!(rows.iter().all(|[lower, diag, upper, rhs]| lower + diag + upper == 0.0 && *rhs != 0.0));
            assert!(rows.iter().map(|row| row[3]).sum::<f64>().abs() < 1e-14);
            assert_eq!(
                [rows[0][1], rows[4][1], rows[8][1]],
                if periodic { [2.0; 3] } else { [1.0, 2.0, 1.0] }
            );
        }
    }

    #[test]
    fn three_systems_in_ten_are_land() {
        let land = (0..10_000).filter(|&system| Scenario::Land.row(system, 1, 4, false) == [0.0; 4]).count();
        assert!((2850..3150).contains(&land), "{land}");
    }
}
