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

pub use driver::library::{Library, Version};
pub(crate) use driver::limits::Limits;
pub use gpu::Gpu;
pub use graph::{Graph, GraphBuilder};
pub use host::{HostPlan, PinnedArray};
pub use memory::array::DeviceArray;
pub use memory::buffer::ForeignBuffer;
pub use memory::graph_buffer::GraphBuffer;
pub use solve::{CompiledPlan, Workspace};
