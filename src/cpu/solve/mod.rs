//! The CPU solver. Threads take panels of systems, and solve them side by side in the lanes of vectors.
//!
//! Imports point one way: `solver`, `ranks`, `apply` and `error_bound`, `workers`, `bands`, `memory`, `schedule`, `methods`, `check`, `math`. See docs/cpu.md.

mod apply;
mod bands;
mod check;
mod error_bound;
mod math;
mod memory;
mod methods;
mod ranks;
mod schedule;
mod solver;
#[cfg(test)]
mod tests;
mod workers;

pub(super) use apply::CpuMultiplier;
pub(super) use error_bound::CpuEstimator;
#[cfg(feature = "cuda")]
pub(crate) use memory::check_ranges;
pub(super) use ranks::CpuRank;
pub(super) use solver::CpuSolver;
pub(crate) use workers::solve_short;
