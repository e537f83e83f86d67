//! The kernels of a recipe, each with the constants that specialise it.

use super::fast::{PieceParameters, TileParameters};
use super::recipe::{Answers, Recipe, Scope, Step, Sweep, is_worth_fixing};
use super::staging::Route;
use super::systems::{self, Method, OPERANDS};
use super::tiling::{Sizes, Tiling};
use super::{levels, mail};
use crate::Accuracy;
use crate::cuda::Limits;
use crate::cuda::driver::compile::mirror::{holds, same_layout, same_values};
use crate::cuda::driver::compile::{Family, Source};
use crate::problem::Spec;

static TILE_SOLVE: Family = Family { file: "solve/tile_solve.cu", mirrors: tile_mirrors };
static COUPLE: Family = Family { file: "solve/couple.cu", mirrors: level_mirrors };
static JUDGE: Family = Family { file: "solve/judge.cu", mirrors: level_mirrors };

fn tile_mirrors() -> String {
    let constants = same_values(&[
        ("WHOLE", Scope::Whole as usize),
        ("CLUSTER", Scope::Cluster as usize),
        ("FIRST_PASS", Scope::FirstPass as usize),
        ("SECOND_PASS", Scope::SecondPass as usize),
        ("BOTH_PASSES", Scope::BothPasses as usize),
        ("DIRECT", Route::Direct as usize),
        ("CONSTANT", Route::Constant as usize),
        ("RUNS_OF_ROWS", Route::RunsOfRows as usize),
        ("RUNS_OF_SYSTEMS", Route::RunsOfSystems as usize),
        ("Block::LARGEST_CLUSTER", Limits::LARGEST_CLUSTER),
    ]);
    let links = holds("sizeof(Elimination::Factors) == 2 * sizeof(Matrix)");
    piece_mirrors() + &same_layout::<TileParameters>("Parameters") + &constants + &links
}

fn level_mirrors() -> String {
    piece_mirrors() + &same_layout::<PieceParameters>("Parameters")
}

fn piece_mirrors() -> String {
    systems::mirrors()
        + &mail::mirrors()
        + &holds("sizeof(Segment) == Config::SEGMENT_BYTES && sizeof(Evidence) == Config::EVIDENCE_BYTES")
}

impl Recipe {
    /// In the order of the steps: one for each tiling of a sweep, and one for any other step.
    pub fn sources(&self, spec: &Spec) -> Vec<Source> {
        let of_level =
            |family| self.source(family, spec, false).constant("MOST_THREADS", levels::MOST_THREADS);
        let mut sources = Vec::new();
        for step in &self.steps {
            match step {
                Step::Couple(_) => sources.push(of_level(&COUPLE)),
                Step::Judge(_) => sources.push(of_level(&JUDGE)),
                Step::Tiles(sweep) => {
                    sources.extend(sweep.tilings.iter().enumerate().map(|(index, tiling)| {
                        self.sweep_source(spec, sweep, tiling, index == 0 && is_worth_fixing(spec))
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
            .constant("SEGMENT_BYTES", sizes.segment)
            .constant("EVIDENCE_BYTES", sizes.evidence)
            .constant("SLOT_BYTES", sizes.slot)
            .constant("FINDINGS_BYTES", sizes.findings)
            .constant("WAITS", self.cut.is_overlapped())
    }

    fn sweep_source(&self, spec: &Spec, sweep: &Sweep, tiling: &Tiling, is_fixed: bool) -> Source {
        let words =
            if is_fixed { bytemuck::cast_slice(std::slice::from_ref(&tiling.parameters)) } else { &[][..] };
        // The launch bound tells the compiler its budget of registers. A fixed kernel may have all that are free.
        let resident_threads = if is_fixed { tiling.resident_blocks * self.cut.threads } else { usize::MAX };
        let most_threads = self.cut.most_threads().min(resident_threads);
        let is_first_pass = sweep.scope == Scope::FirstPass;
        let stages_input =
            (0..OPERANDS).any(|index| tiling.routes[index].is_staged() && !systems::is_output(index));
        self.source(&TILE_SOLVE, spec, is_fixed)
            .aggregate("tiling", words)
            .constant("SCOPE", sweep.scope as u32)
            .constant("ROWS", self.cut.rows)
            .constant("ALONE", self.cut.alone)
            .constant("SHARES_LINKS", self.cut.shares_links)
            .constant("SYSTEMS_FIRST", self.cut.systems_first)
            .constants("ROUTES", tiling.routes.map(|route| route as usize))
            .constants("ALIKE", sweep.alike)
            .constant("STAGES_INPUT", stages_input)
            .constant("CHECKS", spec.accuracy != Accuracy::Unchecked && !is_first_pass)
            .constant("BACKS_UP", sweep.backs_up)
            .constant("STORES", !is_first_pass && !matches!(self.answers, Answers::InSolution))
            .constant("MOST_THREADS", most_threads)
    }
}
