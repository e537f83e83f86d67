//! NVIDIA's libraries, and what belongs to a device whatever the stream: its limits and its compiled kernels.

mod card;
pub(crate) mod compile;
pub(crate) mod context;
pub(crate) mod cusparse;
pub(crate) mod error;
pub(crate) mod kernel;
mod launch;
pub(crate) mod library;
pub(crate) mod limits;
pub(crate) mod release;

use library::{Library, Version};
use limits::Limits;
