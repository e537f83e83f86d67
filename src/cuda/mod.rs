//! The GPU backend. [`Gpu`] is the way in.

mod access;
mod array;
mod buffer;
mod card;
mod clusters;
pub(crate) mod compile;
pub mod cusparse;
pub(crate) mod error;
mod gpu;
mod graph;
mod host;
pub(crate) mod kernel;
mod launch;
mod library;
mod limits;
mod loan;
mod release;
mod reorder;
pub(crate) mod scratch;
pub(crate) mod solve;

pub use array::DeviceArray;
pub use buffer::ForeignBuffer;
pub use gpu::Gpu;
pub use graph::{Graph, GraphBuffer, GraphBuilder};
pub use host::{HostPlan, PinnedArray};
pub use library::{Library, Version};
pub(crate) use limits::Limits;
