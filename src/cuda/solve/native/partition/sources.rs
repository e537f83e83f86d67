//! The kernels of a recipe, each with the constants that specialise it.

use super::launches::{ReducedParameters, TileParameters};
use super::recipe::{Answers, Pass, Recipe, Scope, Step};
use super::staging::LoadAlgorithm;
use super::tiling::{Sizes, Tiling};
use super::{levels, tile_state};
use crate::Accuracy;
use crate::cuda::driver::{Family, Limits, Source, holds, same_layout, same_values};
use crate::cuda::solve::native::systems::{self, Method, OPERANDS};
use crate::cuda::solve::native::traits::is_worth_fixing;
use crate::problem::Spec;

static TILE_SOLVE: Family = Family { file: "solve/partition/tile_solve.cu", mirrors: tile_mirrors };
static SOLVE_REDUCED: Family = Family { file: "solve/partition/solve_reduced.cu", mirrors: level_mirrors };
static CHECK_RESIDUAL: Family = Family { file: "solve/partition/check_residual.cu", mirrors: level_mirrors };

fn tile_mirrors() -> String {
    let constants = same_values(&[
        ("WHOLE", Scope::Whole as usize),
        ("CLUSTER", Scope::Cluster as usize),
        ("FIRST_PASS", Scope::FirstPass as usize),
        ("SECOND_PASS", Scope::SecondPass as usize),
        ("BOTH_PASSES", Scope::BothPasses as usize),
        ("DIRECT", LoadAlgorithm::Direct as usize),
        ("CONSTANT", LoadAlgorithm::Constant as usize),
        ("RUNS_OF_ROWS", LoadAlgorithm::RunsOfRows as usize),
        ("RUNS_OF_SYSTEMS", LoadAlgorithm::RunsOfSystems as usize),
        ("Block::LARGEST_CLUSTER", Limits::LARGEST_CLUSTER),
    ]);
    let substitutions = holds("sizeof(Elimination::Factors) == 2 * sizeof(Matrix)");
    partition_mirrors() + &same_layout::<TileParameters>("Parameters") + &constants + &substitutions
}

fn level_mirrors() -> String {
    partition_mirrors() + &same_layout::<ReducedParameters>("Parameters")
}

fn partition_mirrors() -> String {
    systems::mirrors()
        + &tile_state::mirrors()
        + &holds(
            "sizeof(ReducedRows) == Config::REDUCED_BYTES && sizeof(ResidualNorms) == Config::NORMS_BYTES",
        )
}

impl Recipe {
    /// In the order of the steps: one for each tiling of a pass, and one for any other step.
    pub fn sources(&self, spec: &Spec) -> Vec<Source> {
        let of_level =
            |family| self.source(family, spec, false).constant("MOST_THREADS", levels::MOST_THREADS);
        let mut sources = Vec::new();
        for step in &self.steps {
            match step {
                Step::SolveReduced(_) => sources.push(of_level(&SOLVE_REDUCED)),
                Step::CheckResidual(_) => sources.push(of_level(&CHECK_RESIDUAL)),
                Step::Tiles(pass) => {
                    sources.extend(pass.tilings.iter().enumerate().map(|(index, tiling)| {
                        self.pass_source(spec, pass, tiling, index == 0 && is_worth_fixing(spec))
                    }))
                }
            }
        }
        sources
    }

    fn source(&self, family: &'static Family, spec: &Spec, is_fixed: bool) -> Source {
        let sizes = Sizes::of(spec);
        let method = if matches!(self.answers, Answers::Own) { Method::Fast } else { Method::Given };
        systems::source(family, spec, is_fixed, method)
            .constant("REDUCED_BYTES", sizes.reduced)
            .constant("NORMS_BYTES", sizes.norms)
            .constant("SLOT_BYTES", sizes.slot)
            .constant("PARTIAL_BYTES", sizes.partial)
            .constant("WAITS", self.tile.is_overlapped())
    }

    fn pass_source(&self, spec: &Spec, pass: &Pass, tiling: &Tiling, is_fixed: bool) -> Source {
        let words =
            if is_fixed { bytemuck::cast_slice(std::slice::from_ref(&tiling.parameters)) } else { &[][..] };
        // The launch bound tells the compiler its budget of registers. A fixed kernel may have all that are free.
        let resident_threads = if is_fixed { tiling.resident_blocks * self.tile.threads } else { usize::MAX };
        let most_threads = self.tile.most_threads().min(resident_threads);
        let is_first_pass = pass.scope == Scope::FirstPass;
        let stages_input =
            (0..OPERANDS).any(|index| tiling.algorithms[index].is_staged() && !systems::is_output(index));
        self.source(&TILE_SOLVE, spec, is_fixed)
            .aggregate("tiling", words)
            .constant("SCOPE", pass.scope as u32)
            .constant("ROWS", self.tile.rows)
            .constant("ALONE", self.tile.alone)
            .constant("SHARES_SUBSTITUTIONS", self.tile.shares_substitutions)
            .constant("SYSTEMS_FIRST", self.tile.systems_first)
            .constants("ALGORITHMS", tiling.algorithms.map(|algorithm| algorithm as usize))
            .constants("ALIKE", pass.alike)
            .constant("STAGES_INPUT", stages_input)
            .constant("CHECKS", spec.accuracy != Accuracy::Unchecked && !is_first_pass)
            .constant("BACKS_UP", pass.backs_up)
            .constant("STORES", !is_first_pass && !matches!(self.answers, Answers::InSolution))
            .constant("MOST_THREADS", most_threads)
    }
}
