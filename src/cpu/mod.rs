//! The CPU backend.

mod backend;
mod buffer;
mod convert;
mod device;
#[cfg(any(feature = "ndarray", feature = "nalgebra"))]
mod interop;
mod prefetch;
pub(crate) mod reorder;
mod solve;

pub use buffer::HostBuffer;
#[cfg(feature = "cuda")]
pub(crate) use buffer::HostPointer;
pub use device::Cpu;
#[cfg(feature = "cuda")]
pub(crate) use solve::check_ranges;
pub(crate) use solve::solve_short;
