//! Reordering on the host, tile by tile, through buffers that stay in cache.

mod block;
mod convert;
mod convolve;
mod copy;
mod engine;
mod filter;
mod means;
mod overflows;
mod read;
mod transpose;
mod window;

#[cfg(feature = "cuda")]
pub(crate) use copy::copy_along;
pub(super) use engine::CpuReorder;
