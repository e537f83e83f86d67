//! What answers are judged by. Nothing here calls a solver of the crate.

mod elimination;
mod residual;
mod system;

pub use elimination::{answer_in_double, pivoted_elimination};
pub use residual::{LAPACK_LIMIT, Precision};
pub use system::{System, Value, values};
