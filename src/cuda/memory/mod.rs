//! Device memory: the caller's arrays, the checks that make them safe to launch on, and a plan's scratch.

pub(crate) mod access;
pub(crate) mod array;
pub(crate) mod buffer;
pub(crate) mod graph_buffer;
pub(crate) mod handle;
mod loan;
pub(crate) mod regions;
pub(crate) mod scratch;
