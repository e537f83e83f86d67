//! The partition method, which is the fast method on the GPU. Mirrors kernels/solve/partition.

mod estimate;
mod launches;
mod levels;
pub(super) mod recipe;
pub(super) mod shapes;
mod sources;
mod staging;
mod tile_shape;
mod tile_state;
mod tiling;

pub(super) use launches::Fast;
