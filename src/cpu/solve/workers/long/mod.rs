//! Systems that are too long to copy.

mod interval;
mod pivoted;
mod sweeps;
mod worker;

#[cfg(test)]
pub use interval::PARTITION_ROWS;
pub use worker::LongWorker;
