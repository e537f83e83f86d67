//! Systems that are too long to copy.

pub mod interval;
mod pivoted;
mod sweeps;
mod worker;

pub use worker::LongWorker;
