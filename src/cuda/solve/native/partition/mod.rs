//! The partition method, which is the fast method on the GPU. Mirrors kernels/solve/partition and kernels/solve/bands.

mod bands;
mod candidates;
mod channels;
mod estimate;
mod launches;
mod levels;
pub(super) mod recipe;
pub(super) mod shapes;
mod sources;
mod staging;
#[cfg(test)]
mod tests;
mod tile_order;
mod tile_shape;
mod tile_state;
mod tiling;

pub(super) use channels::bundled;
pub(super) use launches::Fast;
pub(super) use sources::with_sizes;
pub(super) use tile_state::MessageBuffers;
