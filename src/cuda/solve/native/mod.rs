//! This crate's own kernels, as kernels/solve has them.

mod apply;
mod config;
mod error_bound;
mod factors;
mod partition;
mod pivot;
mod probe;
mod ranks;
mod solver;
mod systems;
#[cfg(test)]
mod tests;
mod traits;
mod walk;

pub use apply::GpuMultiplier;
pub use error_bound::GpuEstimator;
pub use factors::GpuFactors;
pub(crate) use partition::shapes::ranked;
pub use ranks::GpuRank;
pub(super) use solver::Native;
pub(super) use systems::Dense;
pub(super) use traits::needs_backup;
