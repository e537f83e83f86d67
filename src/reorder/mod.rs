//! Changing an array's layout, type and values in one pass: the caller's description, the checked form
//! that backends work from, and the plan.

mod axes;
mod carrier;
mod conversion;
mod description;
mod frames;
mod gain;
mod mean;
mod plan;
mod preprocessing;
mod signal;
mod spec;
mod steps;

pub(crate) use axes::{Axis, Traversal};
pub(crate) use carrier::Carrier;
pub(crate) use conversion::Conversion;
pub use description::Reorder;
pub(crate) use gain::Gain;
pub(crate) use mean::{Fading, Mean, RunningMean};
pub use plan::ReorderPlan;
pub(crate) use preprocessing::Preprocessing;
pub(crate) use spec::ReorderSpec;
