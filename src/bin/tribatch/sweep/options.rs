//! Options that list sizes and types.

use std::hash::Hash;

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, RangedU64ValueParser, TypedValueParser};
use itertools::Itertools;
use tribatch::ElementType;
use tribatch::measure::routes::Width;

pub const TYPES: [ElementType; 2] = [ElementType::F32, ElementType::F64];

/// The longest list of sizes. Each is timed in several types and layouts, and against every size of another list.
const MOST_SIZES: usize = 256;

pub fn check_length<T>(option: &str, sizes: &[T]) -> Result<()> {
    ensure!(sizes.len() <= MOST_SIZES, "{option} takes at most {MOST_SIZES} sizes, not {}", sizes.len());
    Ok(())
}

pub fn size_parser() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..)
}

pub fn type_parser() -> impl TypedValueParser<Value = ElementType> {
    PossibleValuesParser::new(["f32", "f64"]).try_map(|name| name.parse::<ElementType>())
}

/// The user's list without repeats, or the default if there is none.
pub fn chosen<T: Copy + Eq + Hash>(given: &[T], default: &[T]) -> Vec<T> {
    (if given.is_empty() { default } else { given }).iter().copied().unique().collect()
}

/// Each size once, smallest first.
pub fn ascending(sizes: impl IntoIterator<Item = usize>) -> Vec<usize> {
    sizes.into_iter().sorted().dedup().collect()
}

#[derive(clap::Args)]
pub struct WidthOptions {
    /// Take systems of five diagonals
    #[arg(long, conflicts_with = "block")]
    pentadiagonal: bool,
    /// Take systems of M x M blocks, for M from 2 to 8; n then counts the rows of blocks
    #[arg(long, value_name = "M", value_parser = RangedU64ValueParser::<usize>::new().range(2..=8))]
    block: Option<usize>,
}

impl WidthOptions {
    pub fn width(&self) -> Width {
        self.block
            .map_or(if self.pentadiagonal { Width::Pentadiagonal } else { Width::Tridiagonal }, Width::Blocks)
    }
}
