//! What answers are judged by. Nothing here calls a solver of the crate.

mod dense;
mod elimination;
mod residual;
mod system;

pub use dense::agrees_with_dense_lu;
pub use elimination::{answer_in_double, pivoted_elimination};
pub use residual::{LAPACK_LIMIT, Precision, ratio};
pub use system::{System, Value, values};
