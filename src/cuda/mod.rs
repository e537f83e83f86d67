//! The GPU backend. [`Gpu`] is the way in.

mod array;
mod buffer;
mod compile;
mod error;
mod gpu;
mod kernel;
mod library;
mod limits;
mod scratch;
mod solve;

pub use array::DeviceArray;
pub use buffer::ForeignBuffer;
pub use gpu::Gpu;
pub use library::{Library, Version};
pub(crate) use limits::Limits;
