//! The driver's functions. Their callers keep the promises that NVIDIA's manual asks of them.
//!
//! There is one device, with one context. Work is done as it is queued, so every stream is always idle.

mod context;
mod device;
mod error;
mod graph;
mod handles;
mod launch;
mod memory;
mod module;
mod stream;
mod transfer;

pub use error::{Code, Status};
pub use handles::{Handle, Handles};
pub use launch::Launch;
pub use memory::{Allocation, allocations};
pub use module::Module;
pub use stream::submit;
pub use transfer::hold;
