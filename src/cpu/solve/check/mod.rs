//! The residual check, in three levels, and the verdicts that follow from it.

mod across_ranks;
mod full;
mod norms;
mod part;
mod quick;
mod reduction;
mod standard;
mod statuses;
mod verdict;

pub use across_ranks::{Couplings, Margins, RankNorms, RankResidual};
pub use full::FullCheck;
pub use norms::ResidualNorms;
pub use part::Part;
pub use quick::{Dominance, QuickCheck, QuickNorms, is_weak};
pub(super) use reduction::reduction;
pub use reduction::{BLOCK_ROWS, Reduction, wrapped};
#[cfg(test)]
pub use standard::Traits;
pub use standard::{RowCheck, StandardCheck, check_pivoted_tile, check_tile};
pub use statuses::{Tally, TileStatuses};
pub use verdict::{Method, Repair, Verdict, check_residual};
