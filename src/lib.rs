//! Batched tridiagonal solves on NVIDIA GPUs and on CPUs.

mod cpu;
#[cfg(feature = "cuda")]
pub mod cuda;
mod device;
mod element;
mod error;
mod factored;
mod layout;
#[doc(hidden)]
pub mod measure;
mod one_call;
mod plan;
mod problem;
mod reorder;
mod status;
mod strategy;
#[cfg(feature = "cuda")]
pub mod tune;
mod view;

#[cfg(feature = "cuda")]
pub use cudarc;
pub use {half, num_complex};

pub use cpu::Cpu;
#[cfg(feature = "cuda")]
pub use cuda::Gpu;
pub use device::Device;
pub use element::{Element, ElementType, Scalar};
pub use error::{Error, Result};
pub use factored::Factored;
pub use layout::Layout;
pub use one_call::{HostBuffer, solve, solve_in_place};
pub use plan::{Plan, Tridiagonal};
pub use problem::{Operand, Problem};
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

#[cfg(doctest)]
#[doc = include_str!("../docs/factoring.md")]
struct FactoringExamples;
