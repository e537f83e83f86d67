//! Batched tridiagonal solves on NVIDIA GPUs and on CPUs: checked answers at the speed of memory, in any layout.
//!
//! Say what the problem is and where its data lies, with a [`Problem`] and a [`Layout`]. For host data,
//! [`solve`] does the rest:
//!
//! ```
//! use tribatch::{Layout, Tridiagonal};
//!
//! let (lower, diag, upper) = ([0.0, 1.0, 2.0], [4.0, 5.0, 6.0], [3.0, 1.0, 0.0]);
//! let x = tribatch::solve(Tridiagonal::new(&lower, &diag, &upper), &[10.0f64, 14.0, 22.0], Layout::strided(3, 1))?;
//! assert!((x[2] - 3.0).abs() < 1e-14);
//! # Ok::<(), tribatch::Error>(())
//! ```
//!
//! To solve again and again, a [`Device`] makes a [`Plan`], which gives each system a [`Status`]. A [`Reorder`]
//! changes layout, type and values in one pass, and is planned in the same way. So is an [`ApplyPlan`], which
//! multiplies by the matrices. A problem can also be a whole [time step](Problem::with_step), whose rows are made as they are loaded.
//! The module [`ranks`] solves systems whose rows are split over processes or GPUs.
//!
//! | Feature | Adds |
//! |---|---|
//! | `cuda` (default) | `Gpu`, for data on the device or the host; `Tuner`; CUDA graphs and bare cuSPARSE. It needs no toolkit to build, and no GPU to run the rest. |
//! | `cli` | The `tribatch` command |
//! | `ndarray`, `nalgebra` | Their arrays and matrices as [`Buffer`]s |
//!
//! # Compatibility
//!
//! Everything documented here keeps working in later releases. Types of cudarc, half and num-complex are those of
//! the versions that this crate re-exports. These may change: which strategy or kernel shape is chosen, and so the
//! last bits of an answer; the wording of messages; and all that the feature `unstable-measure` opens, which is
//! for this package's own command and benchmarks.

mod apply;
mod arguments;
mod cpu;
#[cfg(feature = "cuda")]
pub mod cuda;
mod device;
mod element;
mod error;
mod error_bound;
mod factored;
mod layout;
#[cfg(feature = "cuda")]
mod links;
mod matrix;
#[cfg(feature = "unstable-measure")]
#[doc(hidden)]
pub mod measure;
#[cfg(all(feature = "cuda", not(feature = "unstable-measure")))]
mod measure;
mod mirrored;
mod one_call;
mod parse;
mod plan;
mod problem;
mod ragged;
pub mod ranks;
mod reorder;
mod status;
mod strategy;
#[cfg(feature = "cuda")]
pub mod tune;
mod view;

#[cfg(feature = "cuda")]
pub use cudarc;
pub use {half, num_complex};

pub use apply::ApplyPlan;
pub use arguments::Arguments;
pub use cpu::{Cpu, HostBuffer};
#[cfg(feature = "cuda")]
pub use cuda::Gpu;
pub use device::Device;
pub use element::{Element, ElementType, Scalar};
pub use error::{Error, Result};
pub use error_bound::ErrorBoundPlan;
pub use factored::Factored;
pub use layout::Layout;
pub use matrix::{Matrix, Pentadiagonal, Tridiagonal};
pub use one_call::{solve, solve_in_place};
pub use plan::Plan;
pub use problem::{Boundary, Operand, Problem, Stencil};
pub use ragged::RaggedPlan;
pub use reorder::{Reorder, ReorderPlan};
pub use status::{Status, Statuses};
pub use strategy::{Accuracy, Strategy};
#[cfg(feature = "cuda")]
pub use tune::Tuner;
pub use view::{Buffer, BufferMut, View, ViewMut};

#[cfg(all(doctest, feature = "cuda"))]
#[doc = include_str!("../docs/migrating.md")]
struct MigratingExamples;

#[cfg(all(doctest, feature = "cuda"))]
#[doc = include_str!("../docs/tuning.md")]
struct TuningExamples;

#[cfg(all(doctest, feature = "cuda"))]
#[doc = include_str!("../docs/embedding.md")]
struct EmbeddingExamples;

#[cfg(all(doctest, feature = "cuda"))]
#[doc = include_str!("../docs/running.md")]
struct RunningExamples;

#[cfg(doctest)]
#[doc = include_str!("../docs/bands.md")]
#[doc = include_str!("../docs/factoring.md")]
#[doc = include_str!("../docs/operators.md")]
#[doc = include_str!("../docs/ranges.md")]
#[doc = include_str!("../docs/steps.md")]
struct FormExamples;

#[cfg(all(doctest, feature = "ndarray"))]
#[doc = include_str!("../docs/layouts.md")]
struct LayoutExamples;

#[cfg(doctest)]
#[doc = include_str!("../docs/preprocessing.md")]
#[doc = include_str!("../docs/reordering.md")]
#[doc = include_str!("../docs/signals.md")]
struct ReorderingExamples;

#[cfg(all(doctest, feature = "cuda"))]
#[doc = include_str!("../README.md")]
struct ReadmeExamples;
