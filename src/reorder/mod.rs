//! Changing an array's layout, type and values in one pass: the caller's description, the checked form
//! that backends work from, and the plan.

mod axes;
mod conversion;
mod description;
mod gain;
mod plan;
mod spec;

pub(crate) use axes::{Axis, Walk};
pub(crate) use conversion::Job;
pub use description::Reorder;
pub(crate) use gain::Gain;
pub use plan::ReorderPlan;
pub(crate) use spec::{Preprocessing, ReorderSpec};
