//! Runs cases on a device. Cases are run-time data, so that little is compiled for each device.

mod case;
mod composed;
mod composition;
#[cfg(feature = "cuda")]
pub mod host;
mod image;
mod outcome;
mod product;
mod ranks;
mod target;
mod wide;
mod wide_scene;

pub use case::{Arrangement, Case, Placement, Transpose};
pub use composed::{Data, Scene};
pub use composition::{Composition, Taps};
pub use outcome::Outcome;
pub use product::check_product;
pub use ranks::Split;
pub use target::Target;
pub use wide::{Sharing, Storage, Wide};
pub use wide_scene::{Entry, WideOutcome};
