//! From the caller's arrays to rows, and from answers back.

mod region;
mod rows;
mod system;
mod tiles;
mod transfer;

pub use region::Region;
pub use rows::{Entries, Form, Inputs};
pub use system::System;
pub use tiles::Tiles;
