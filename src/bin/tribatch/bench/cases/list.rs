//! The shapes of each case.

use tribatch::ElementType::{self, F32, F64};
use tribatch::measure::routes::Scenario::{self, *};
use tribatch::measure::routes::Situation::{self, Interleaved, Strided};
use tribatch::measure::routes::{Case, Trial};

/// The rows of a system that is timed alone.
const LONG: usize = 1 << 20;

/// A type, a layout, n, and whether the systems are periodic.
type Shape = (ElementType, Situation, usize, bool);

const fn strided(n: usize) -> Shape {
    (F32, Strided, n, false)
}

const fn interleaved(n: usize) -> Shape {
    (F32, Interleaved, n, false)
}

const fn periodic(n: usize) -> Shape {
    (F32, Strided, n, true)
}

fn shapes(scenario: Scenario) -> Vec<Shape> {
    match scenario {
        Dominant => vec![],
        VaryingPoisson => vec![strided(LONG), strided(16384)],
        HugeStep => vec![strided(LONG), strided(256)],
        Laplacian | LaplacianSource => {
            vec![periodic(LONG), periodic(512), interleaved(64), strided(16384), (F64, Strided, LONG, false)]
        }
        ZeroMode | ZeroModeSource => vec![strided(256), interleaved(1024), (F64, Strided, 4096, false)],
        Land => vec![strided(256), interleaved(1024), strided(16384)],
        Masked => vec![strided(256), interleaved(64)],
        NanLand | AllNan => vec![interleaved(1024)],
        Helmholtz => vec![interleaved(1024), periodic(512)],
        Random => vec![strided(LONG), strided(256), strided(16384), interleaved(1024)],
    }
}

/// The shapes of a case, none with more than `unknowns` rows in all.
pub fn trials(scenario: Scenario, unknowns: usize) -> impl Iterator<Item = Trial> {
    shapes(scenario).into_iter().map(move |(element, situation, n, periodic)| {
        let batch = if n == LONG { 1 } else { (unknowns / n).max(1) };
        Trial { case: Case::new(situation, element, n.min(unknowns), batch), periodic }
    })
}
