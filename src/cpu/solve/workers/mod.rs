//! What a thread does with its panels. Every kind of worker gives a system the same bits.

mod choice;
mod composed;
pub mod long;
mod one_pass;
mod small;
mod streaming;
mod whole;

pub use choice::{Purpose, choose_workers};
pub use small::solve_if_small;
