//! The timing core that the tuner, the command line and the benchmarks share.
//!
//! **This module is no part of the stable API.** Only the feature `unstable-measure` makes it public, and it may
//! change in any release. The tuner needs the files of this folder and `gpu`. `benchmarks` and `routes` are
//! compiled only with the feature.
//!
//! ```no_run
//! use tribatch::measure::{Data, Floor, Timer, Workload};
//! use tribatch::{Cpu, Device, Layout, Problem};
//!
//! let device = Cpu::new(); // or a `Gpu`
//! let (mut timer, mut floor) = (Timer::new(&device)?, Floor::new(&device)?);
//! let mut workload = Workload::new(&device)?;
//! for n in [64, 100, 256] {
//!     let problem = Problem::<f32>::new(Layout::strided(n, 4096));
//!     workload.load(&problem, Data::Dominant, 1)?;
//!     let solve = workload.time_plan(&mut timer, &mut device.plan(&problem)?)?;
//!     assert!(solve.is_right());
//!     let least = floor.time(&mut timer, workload.traffic())?;
//!     println!("{n}: {}, {:.2} of the floor", solve.timing, least.median_us / solve.timing.median_us);
//! }
//! # Ok::<(), tribatch::Error>(())
//! ```

#[cfg(feature = "cuda")]
mod bare;
#[cfg(feature = "cuda")]
mod bare_timing;
#[cfg(feature = "unstable-measure")]
mod benchmarks;
mod check;
mod data;
#[cfg(feature = "cuda")]
mod gpu;
mod instruments;
#[cfg(all(feature = "cuda", feature = "unstable-measure"))]
pub mod routes;
#[cfg(test)]
mod tests;
mod timer;
mod timing;
mod workload;

#[cfg(all(feature = "cuda", feature = "unstable-measure"))]
pub use crate::cuda::solve::estimate::blended_us;
#[cfg(feature = "cuda")]
pub(crate) use bare::BareProblem;
pub use check::WORST_PASSING_RATIO;
pub use data::Data;
pub use timer::{Budget, Timer};
pub use workload::{Checked, Workload};
#[cfg(feature = "unstable-measure")]
pub use {benchmarks::*, instruments::Measurable, timer::Run, timing::Timing};
