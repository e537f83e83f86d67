//! The ways to solve rows that are already made: Thomas, pivoted LU, and repair.

mod band;
mod factors;
mod reduced_rows;
mod repair;
mod serial_lu;
mod shared;
mod stored_lu;
mod thomas;

pub use band::{Band, OPEN_WIDTH, PERIODIC_WIDTH, is_finite, powers_to_unit, substitute};
pub use factors::{CpuFactors, Kept, Slot, TileSlots, factor_matrix, substitute_alone};
pub use reduced_rows::{BackSubstitution, Equation, ReducedRows, negligible};
pub use repair::{DroppedRow, RowCorrection, denoised_diag};
pub use serial_lu::{SerialLu, serial_lu};
pub use shared::{SHARED_TILES, SharedMatrix};
pub use thomas::{
    EliminatedRow, eliminate_open, solve_open, solve_periodic, substitute_open, sweep_down, sweep_up,
};
