//! What is to be solved: the caller's description, and the checked form that backends work from.

mod batch_axes;
mod binding;
mod buffers;
mod capacity;
mod description;
mod matrices;
mod operand;
mod spec;

pub(crate) use batch_axes::{BatchAxes, BatchAxis};
pub(crate) use binding::{Bound, Expected};
pub(crate) use capacity::{Capacity, LastRun};
pub use description::Problem;
pub(crate) use matrices::Matrices;
pub use operand::Operand;
pub(crate) use operand::Operands;
#[cfg(feature = "cuda")]
pub(crate) use spec::ArraySpec;
pub(crate) use spec::{Ends, Spec};
