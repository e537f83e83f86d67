//! The timing core that the tuner, the command line and the benchmarks share.
//!
//! **This module is no part of the stable API.** Only the feature `unstable-measure` makes it public, and it may
//! change in any release.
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

mod check;
mod cpu;
mod data;
mod floor;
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

pub use check::WORST_PASSING_RATIO;
pub use data::Data;
pub use floor::{Floor, Traffic};
pub use instruments::Measurable;
pub use timer::{Budget, Cache, Run, Timer};
pub use timing::{Stages, Timing};
pub use workload::{Arrays, Checked, Workload};
