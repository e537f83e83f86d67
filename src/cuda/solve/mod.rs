//! Solving on the GPU. An `Engine` has a strategy's kernels. A `GpuSolver` adds a stream and memory of its own, and
//! a `CompiledPlan` borrows them for each call.

mod call;
mod compiled;
mod cusparse;
mod engine;
pub(crate) mod estimate;
mod native;
mod solver;
mod statuses;
mod summary;

pub(super) use call::Call;
pub use compiled::{CompiledPlan, Workspace};
pub(crate) use native::{GpuEstimator, GpuMultiplier, GpuRank};
pub(crate) use solver::GpuSolver;
use statuses::StatusBuffers;
