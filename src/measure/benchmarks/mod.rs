//! What benchmarks need beyond the tuner: the CPU's instruments, the floor, and work other than a plan.

mod arrays;
mod cpu;
mod floor;
#[cfg(feature = "cuda")]
mod gpu;
mod ratio;
mod timer;

pub use arrays::Arrays;
pub use floor::{Floor, HasFloor, Traffic};
