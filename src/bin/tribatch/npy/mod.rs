//! NumPy's .npy and .npz files.

mod header;
mod number;
mod source;

pub use header::Header;
pub use number::Number;
pub(crate) use number::with_element;
pub use source::{Source, WideIntegers};
