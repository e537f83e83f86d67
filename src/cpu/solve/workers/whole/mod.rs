//! Systems that are copied whole into tiles.

mod factored;
mod tile;
mod worker;

pub use tile::WholeWorker;
