//! How a batch is shared between threads.

mod call;
mod one_pass;
mod panels;
mod pool;
mod records;

pub use call::{Call, Panel, Task};
pub use one_pass::OnePass;
pub use panels::{Panels, are_long, are_worth_lanes, pivoted_rows};
pub use pool::{Worker, WorkerKind, WorkerPool};
pub use records::Records;
