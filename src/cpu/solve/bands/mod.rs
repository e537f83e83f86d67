//! Five diagonals and blocks. Both are solved as band matrices: in lanes without pivoting, and alone with it.

mod check;
mod lu;
mod repair;
mod shape;
mod tile;
mod worker;

pub use worker::BandWorker;
