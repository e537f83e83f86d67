//! What must hold. Each public function is listed in `main.rs`, which makes tests of it.
//!
//! On a GPU each new mix of types, layouts, options and size class costs a kernel compile, so loops here
//! vary several things at once and come back to the same few sizes.

pub mod apply;
pub mod bands;
pub mod bands_misuse;
#[cfg(feature = "cuda")]
pub mod bands_shapes;
pub mod bands_traps;
pub mod capacity;
pub mod channels;
pub mod combinations;
pub mod composed;
pub mod diffusion;
pub mod error_bounds;
pub mod factored;
pub mod floating;
pub mod forms;
pub mod hard;
pub mod large;
pub mod masks;
pub mod misuse;
pub mod options;
pub mod ragged;
pub mod random;
pub mod ranks;
pub mod ranks_calls;
pub mod reported;
pub mod sanitize;
pub mod scales;
#[cfg(feature = "cuda")]
pub mod seams;
#[cfg(feature = "cuda")]
pub mod shapes;
pub mod shared;
pub mod shifts;
pub mod sizes;
pub mod statuses;
pub mod steps;

use tribatch::{Accuracy, Device};

use crate::harness::{Case, Outcome, Target};
use crate::matrices::Kind;

/// Sizes that fit one thread, one block, and no block of the GPU's kernels.
const TINY: usize = 5;
const SHORT: usize = 100;
const LONG: usize = 20_011;
/// For this many unknowns, the GPU compiles a kernel for the very size and alignment of a problem.
const LARGE: usize = 1 << 20;

/// A batch that fills no warp or vector evenly, and is smaller where systems are long.
fn batch_for(n: usize) -> usize {
    match n {
        ..=1100 => 37,
        1101..=9000 => 17,
        9001..=25_000 => 7,
        _ => 5,
    }
}

/// The case, unless the strategy refuses it, and the same through `Plan::factor` if the strategy can factor.
fn with_and_without_factors<D: Device>(target: &Target<D>, case: &Case) -> Vec<Case> {
    let factored = target.can_factor().then(|| case.clone().factored());
    [case.clone()].into_iter().chain(factored).filter(|case| !target.refuses(case)).collect()
}

/// The case at each accuracy that has statuses, with and without factors.
fn checked_ways<D: Device>(target: &Target<D>, case: &Case) -> Vec<Case> {
    let ways = |accuracy| with_and_without_factors(target, &case.clone().with_accuracy(accuracy));
    [Accuracy::Verified, Accuracy::Pivoted].into_iter().flat_map(ways).collect()
}

/// Dominant systems are all solved, and the native method needs no repair for them.
fn solve_dominant<D: Device>(target: &Target<D>, case: &Case) {
    let outcome = target.solve(case, |index| Kind::Dominant.system(case, index));
    outcome.assert_solved();
    if target.is_native() && case.accuracy == Accuracy::Verified {
        outcome.assert_repaired(0);
    }
}

/// Each system of a batch of every [`Kind`] gets its status. No operand may be shared.
fn solve_mixed<D: Device>(target: &Target<D>, case: &Case) -> Outcome {
    let outcome = target.solve(case, |index| Kind::mixed(index).system(case, index));
    outcome.assert_statuses(|index| Kind::mixed(index).status());
    outcome
}

/// Both the fast path and repair, unless the strategy has to refuse the case.
fn solve_both<D: Device>(target: &Target<D>, case: &Case) {
    if !target.refuses(case) {
        solve_dominant(target, case);
        solve_mixed(target, case);
    }
}
