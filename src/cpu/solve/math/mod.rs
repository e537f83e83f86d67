//! Arithmetic on several systems at once, one in each lane.

mod lanes;
mod number;
mod row;
mod simd;

pub(crate) use lanes::vectorized;
pub use lanes::{Lanes, MOST_LANES, QUAD, Real, lanes_where};
pub use number::Number;
pub use row::{KeptRow, Row, Rows, Sides, Tile, wrapped_neighbours};
