//! The kernels of a recipe, each with the constants that specialise it.

use super::bands::SLOTS_TO_A_LINE;
use super::launches::{ReducedParameters, TileParameters};
use super::recipe::{Answers, Recipe, Scope};
use super::staging::LoadAlgorithm;
use super::tile_shape::REACH;
use super::tiling::{LEFT_OPEN, Sizes, Tiling};
use super::{levels, tile_state};
use crate::Operand;
use crate::cuda::driver::{Family, Limits, Source, holds, same_layout, same_values};
use crate::cuda::solve::native::config::{self, Method};
use crate::cuda::solve::native::systems::{self, OPERANDS};
use crate::cuda::solve::native::traits::{is_worth_fixing, shares_kernel_with_neighbours};
use crate::problem::Spec;

static TILE_SOLVE: Family = Family { file: "solve/partition/tile_solve.cu", mirrors: tridiagonal_mirrors };
static SOLVE_REDUCED: Family = Family { file: "solve/partition/solve_reduced.cu", mirrors: level_mirrors };
static CHECK_RESIDUAL: Family = Family { file: "solve/partition/check_residual.cu", mirrors: level_mirrors };
static PENTADIAGONAL_SOLVE: Family =
    Family { file: "solve/bands/pentadiagonal_solve.cu", mirrors: tile_mirrors };
static BLOCK_TRIDIAGONAL_SOLVE: Family =
    Family { file: "solve/bands/block_tridiagonal_solve.cu", mirrors: tile_mirrors };
static SOLVE_INTERFACES: Family = Family { file: "solve/bands/solve_interfaces.cu", mirrors: level_mirrors };
static CHECK_SEAMS: Family = Family { file: "solve/bands/check_seams.cu", mirrors: level_mirrors };
static RANK_TILE: Family = Family { file: "solve/ranks/rank_tile.cu", mirrors: tridiagonal_mirrors };
static RANK_REDUCED: Family = Family { file: "solve/ranks/rank_reduced.cu", mirrors: level_mirrors };
static RANK_RESIDUAL: Family = Family { file: "solve/ranks/rank_residual.cu", mirrors: level_mirrors };

/// Those of the tiles, of the levels between the passes, and of the levels after them.
fn families(spec: &Spec) -> [&'static Family; 3] {
    match (spec.form.is_wide(), spec.form.is_pentadiagonal()) {
        _ if spec.form.is_of_rank() => [&RANK_TILE, &RANK_REDUCED, &RANK_RESIDUAL],
        (false, _) => [&TILE_SOLVE, &SOLVE_REDUCED, &CHECK_RESIDUAL],
        (true, true) => [&PENTADIAGONAL_SOLVE, &SOLVE_INTERFACES, &CHECK_SEAMS],
        (true, false) => [&BLOCK_TRIDIAGONAL_SOLVE, &SOLVE_INTERFACES, &CHECK_SEAMS],
    }
}

fn tridiagonal_mirrors() -> String {
    tile_mirrors() + &same_values(&[("Block::LARGEST_CLUSTER", Limits::LARGEST_CLUSTER)])
}

fn tile_mirrors() -> String {
    let constants = same_values(&[
        ("WHOLE", Scope::Whole as usize),
        ("CLUSTER", Scope::Cluster as usize),
        ("FIRST_PASS", Scope::FirstPass as usize),
        ("SECOND_PASS", Scope::SecondPass as usize),
        ("OVERLAPPED", Scope::Overlapped as usize),
        ("SWEEPS", Scope::Sweeps as usize),
        ("DIRECT", LoadAlgorithm::Direct as usize),
        ("CONSTANT", LoadAlgorithm::Constant as usize),
        ("RUNS_OF_ROWS", LoadAlgorithm::RunsOfRows as usize),
        ("RUNS_OF_BUNDLES", LoadAlgorithm::RunsOfBundles as usize),
        ("RUNS_OF_SYSTEMS", LoadAlgorithm::RunsOfSystems as usize),
        ("ELEMENTS", LoadAlgorithm::Elements as usize),
        ("ELEMENTS_OF_ROWS", LoadAlgorithm::ElementsOfRows as usize),
    ]);
    let sizes = holds("sizeof(MatrixTable::Strip) == Config::TABLE_STRIP_BYTES")
        + &holds(
            "(1 + IS_STEP) * sizeof(MatrixTable::Entries) + sizeof(MatrixTable::Multipliers) == Config::TABLE_ROW_BYTES",
        );
    partition_mirrors() + &same_layout::<TileParameters>("Parameters") + &constants + &sizes
}

fn level_mirrors() -> String {
    partition_mirrors() + &same_layout::<ReducedParameters>("Parameters")
}

fn partition_mirrors() -> String {
    config::mirrors() + &tile_state::mirrors() + &holds("sizeof(ResidualNorms) == Config::NORMS_BYTES")
}

/// Adds the sizes that the kernels assert of their structs.
pub fn with_sizes(source: Source, spec: &Spec) -> Source {
    let sizes = Sizes::of(spec);
    source
        .constant("REDUCED_BYTES", sizes.reduced)
        .constant("FRONT_BYTES", sizes.front)
        .constant("NORMS_BYTES", sizes.norms)
        .constant("SLOT_BYTES", sizes.slot)
        .constant("SLOTS_TO_A_LINE", SLOTS_TO_A_LINE)
        .constant("PARTIAL_BYTES", sizes.partial)
        .constant("INTERFACES_BYTES", sizes.interfaces)
}

impl Recipe {
    /// One for each tiling of each scope, and then those of `solving` and of `checking`, where they have any launches.
    pub fn sources(&self, spec: &Spec) -> Vec<Source> {
        let of_tiles = self.scopes.iter().flat_map(|&scope| {
            let tilings = self.tilings.iter().enumerate();
            tilings.map(move |(index, tiling)| {
                self.tile_source(spec, scope, tiling, index == 0 && is_worth_fixing(spec))
            })
        });
        let [_, solving, checking] = families(spec);
        let of_levels = [(solving, &self.solving), (checking, &self.checking)]
            .into_iter()
            .filter(|(_, levels)| !levels.is_empty())
            .map(|(family, _)| {
                self.source(family, spec, false).constant("MOST_THREADS", levels::MOST_THREADS)
            });
        of_tiles.chain(of_levels).collect()
    }

    fn source(&self, family: &'static Family, spec: &Spec, is_fixed: bool) -> Source {
        let method = if matches!(self.answers, Answers::Own) { Method::Fast } else { Method::Given };
        with_sizes(config::source(family, spec, is_fixed, method), spec)
            .constant("WAITS", self.tile.is_overlapped())
            .constant("CHANNELS", self.tile.channels)
    }

    fn tile_source(&self, spec: &Spec, scope: Scope, tiling: &Tiling, is_fixed: bool) -> Source {
        let (tile, sizes) = (&self.tile, Sizes::of(spec));
        let constants = match shares_kernel_with_neighbours(spec) {
            true => tiling.constants(&self.alike),
            false => tiling.parameters,
        };
        let words = if is_fixed { bytemuck::cast_slice(std::slice::from_ref(&constants)) } else { &[][..] };
        // The launch bound tells the compiler its budget of registers. A fixed kernel may have all that are free.
        // A second pass needs more, for its loop, and can spare a block because it waits for nothing.
        let blocks = tiling.resident_blocks
            - usize::from(scope == Scope::SecondPass && tile.truncates && tiling.resident_blocks >= 4);
        let resident_threads = if is_fixed { blocks * tile.threads } else { usize::MAX };
        // A truncating second pass has mostly nothing to do, and a rank's first keeps the memory busy as it is.
        let may_prefetch = matches!(self.answers, Answers::Own)
            && if scope == Scope::SecondPass { !tile.truncates } else { !spec.form.is_of_rank() };
        let by_columns = |&operand: &Operand| {
            spec.arrays.get(operand).is_some_and(|array| array.block_strides[1] > 1).into()
        };
        let stages_input =
            (0..OPERANDS).any(|index| tiling.algorithms[index].is_staged() && !systems::is_output(index));
        self.source(families(spec)[0], spec, is_fixed)
            .aggregate("tiling", words)
            .constant("LEFT_OPEN", format_args!("{LEFT_OPEN}u"))
            .constant("TABLE_ROW_BYTES", sizes.table_row)
            .constant("TABLE_STRIP_BYTES", sizes.table_strip)
            .constant("SCOPE", scope as u32)
            .constant("REACH", REACH)
            .constant("ROWS", tile.rows)
            .constant("ALONE", tile.alone)
            .constant("HAS_TABLE", tile.has_table)
            .constant("INTERLEAVED", tile.is_interleaved)
            .constants("ALGORITHMS", tiling.algorithms.map(|algorithm| algorithm as usize))
            .constants("ALIKE", self.alike)
            .constants("BY_COLUMNS", Operand::MATRIX.iter().map(by_columns))
            .constant("STAGES_INPUT", stages_input)
            .constant("PREFETCHES", may_prefetch && is_fixed && tiling.prefetches(spec, tile))
            .constant("BACKS_UP", self.backup.is_some() && scope != Scope::SecondPass)
            .constant("STORES", !matches!(self.answers, Answers::InSolution))
            .constant("MOST_THREADS", tile.most_threads().min(resident_threads))
    }
}
