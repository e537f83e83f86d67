//! What is to be solved: the caller's description, and the checked form that backends work from.

mod bands;
mod batch_axes;
mod binding;
mod buffers;
mod capacity;
mod derived;
mod description;
mod form;
mod given;
mod matrices;
mod operand;
mod options;
mod short;
mod spec;
mod stencil;

pub(crate) use batch_axes::{BatchAxes, BatchAxis};
pub(crate) use binding::{Bound, Expected};
pub(crate) use capacity::{Capacity, LastRun};
pub use description::Problem;
pub use form::Boundary;
#[cfg(feature = "cuda")]
pub(crate) use form::MOST_SIDES;
pub(crate) use form::{Form, LARGEST_BLOCK};
pub(crate) use given::{Given, rounded_scalars};
pub(crate) use matrices::Matrices;
pub use operand::Operand;
pub(crate) use operand::Operands;
pub(crate) use short::Short;
#[cfg(feature = "cuda")]
pub(crate) use spec::ArraySpec;
pub(crate) use spec::{Ends, Spec};
pub use stencil::Stencil;
