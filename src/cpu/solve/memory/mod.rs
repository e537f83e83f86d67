//! From the caller's arrays to rows, and from answers back.

mod messages;
mod ranges;
mod region;
mod rows;
mod run;
mod stencil;
mod system;
mod tiles;
mod transfer;

pub use messages::{ReducedRecord, Sides};
pub use ranges::{check_ranges, range_of};
pub use region::Region;
pub use rows::{Entries, Form, Inputs, shifted};
pub use run::{LONGEST_RUN, Run, RunBuffer};
pub use stencil::pass_stencil;
pub use system::System;
pub use tiles::Tiles;
pub use transfer::Transfer;
