//! NVIDIA's libraries, and what belongs to a device whatever the stream: its limits and its compiled kernels.

mod card;
pub(crate) mod compile;
mod context;
pub(crate) mod cusparse;
mod error;
mod kernel;
mod launch;
pub(crate) mod library;
mod limits;
mod mailbox;
mod release;
mod stream;

pub(crate) use crate::mirrored::mirrored;
#[cfg(test)]
pub(crate) use compile::assert_compiles;
pub(crate) use compile::mirror::{holds, same_layout, same_value, same_values};
pub(crate) use compile::{Family, Source, cache_folder};
pub(crate) use context::Context;
pub(crate) use error::OrError;
pub(crate) use kernel::{Divisor, Kernel, LINE, SECTOR, VECTOR_BYTES, WARP};
pub(crate) use launch::Launch;
use library::{Library, Version};
pub(crate) use limits::Limits;
pub(crate) use mailbox::Mailbox;
pub(crate) use release::{OwnedSlice, make_current, release};
pub(crate) use stream::PrivateStream;
