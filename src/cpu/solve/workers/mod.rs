//! What a thread does with its panels. Every kind of worker gives a system the same bits.

mod choice;
pub mod long;
mod streaming;
mod whole;

pub use choice::{Purpose, choose_workers};
