//! The GPU backend. [`Gpu`] is the way in.

mod backend;
pub mod cusparse;
pub(crate) mod driver;
mod gpu;
mod graph;
mod host;
pub(crate) mod memory;
mod reorder;
pub(crate) mod solve;

pub(crate) use driver::Limits;
pub use driver::library::{Library, Version};
pub use gpu::Gpu;
pub use graph::{Graph, GraphBuilder};
pub use host::{HostPlan, PinnedArray, StagingBuffer};
pub use memory::{DeviceArray, ForeignBuffer, GraphBuffer, SharedArray};
pub use solve::{CompiledPlan, Workspace};
