//! Changing an array's layout, type and values in one pass: the caller's description, the checked form
//! that backends work from, and the plan.

mod axes;
mod conversion;
mod description;
mod gain;
mod plan;
mod spec;

pub(crate) use axes::{Axis, Traversal};
pub(crate) use conversion::Conversion;
pub use description::Reorder;
pub(crate) use gain::Gain;
pub use plan::ReorderPlan;
pub(crate) use spec::{Preprocessing, ReorderSpec};
