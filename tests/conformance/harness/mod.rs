//! Runs cases on a device. Cases are run-time data, so that little is compiled for each device.

mod case;
#[cfg(feature = "cuda")]
pub mod host;
mod image;
mod outcome;
mod product;
mod target;

pub use case::{Arrangement, Case, Placement, Transpose};
pub use outcome::Outcome;
pub use product::check_product;
pub use target::Target;
