//! Strongly dominant systems that are long or share their matrix, in one pass over memory.

mod seams;
mod span;
mod stage;
mod worker;

pub use worker::OnePassWorker;
