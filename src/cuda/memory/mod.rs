//! Device memory: the caller's arrays, the checks that make them safe to launch on, and a plan's scratch.

mod access;
mod array;
mod buffer;
mod graph_buffer;
mod handle;
mod loan;
mod regions;
mod scratch;
mod shared;

pub(crate) use access::{Access, Located, Overlaps};
pub use array::DeviceArray;
pub use buffer::ForeignBuffer;
pub use graph_buffer::GraphBuffer;
pub(crate) use handle::{DeviceHandle, Memory, replaced};
pub(crate) use regions::{ALIGNMENT, Allocation, Block, Region, Regions};
pub(crate) use scratch::Scratch;
pub use shared::SharedArray;
