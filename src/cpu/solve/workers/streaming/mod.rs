//! Interleaved systems that are solved straight from the caller's arrays.

mod steps;
mod worker;

pub use worker::{StreamingWorker, suits};
