//! A sweep times a grid of sizes. `crossover` and `bench` share its options, progress, results on disk and plots.

mod journal;
mod options;
pub mod plot;
mod progress;
pub mod results;

pub use journal::Journal;
pub use options::{TYPES, WidthOptions, ascending, check_length, chosen, size_parser, type_parser};
pub use progress::{Progress, compile};
