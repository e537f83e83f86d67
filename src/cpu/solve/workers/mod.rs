//! What a thread does with its panels. Every kind of worker gives a system the same bits.

mod choice;
mod composed;
pub mod long;
mod one_pass;
mod rank;
mod short;
mod streaming;
mod whole;

pub use choice::{Purpose, choose_workers};
pub use short::solve_short;
