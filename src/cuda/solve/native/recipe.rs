//! The launches of the method without pivoting, as plain data: one kernel, or two passes with a small kernel
//! after each.

use super::systems::{self, Dense, OPERANDS, Strided, Systems, family};
use super::tiling::{Cut, Sizes, Spare, Tiling};
use crate::cuda::Limits;
use crate::cuda::compile::{Family, Source};
use crate::problem::Spec;
use crate::strategy::KernelShape;
use crate::{Accuracy, Error, Result, Strategy};

static TILE_SOLVE: Family = family!(
    "tile_solve",
    "solve/tile_solve.cu",
    "solve/block.cuh",
    "solve/thread.cuh",
    "solve/tile.cuh",
    "solve/place.cuh",
    "solve/team.cuh",
    "solve/segment.cuh"
);
static COUPLE: Family =
    family!("couple", "solve/couple.cu", "solve/pieces.cuh", "solve/team.cuh", "solve/segment.cuh");
static JUDGE: Family =
    family!("judge", "solve/judge.cu", "solve/pieces.cuh", "solve/team.cuh", "solve/segment.cuh");

/// In a block that works on the pieces of one system.
pub(super) const MOST_PIECE_THREADS: usize = 1024;
/// From this many unknowns a problem gets a kernel fixed to its tiling. Smaller ones share kernels, since their
/// time goes on launching, and compiling one for each n would cost more than it could save.
const FEWEST_UNKNOWNS_TO_FIX: usize = 1 << 20;

/// Where the answers to check come from.
#[derive(Clone, Copy, Debug)]
pub(super) enum Answers {
    /// The kernel finds them.
    Own,
    /// Another solver left them in an array of their own.
    Elsewhere(Dense),
    /// Another solver left them in the solution.
    InSolution,
}

/// Mirrors `Scope` in kernels/solve/place.cuh.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Scope {
    Whole,
    Cluster,
    FirstPass,
    SecondPass,
}

/// One sweep of tiles over the problem.
#[derive(Clone, Debug)]
pub(super) struct Sweep {
    scope: Scope,
    pub spare: Spare,
    pub systems: Systems,
    /// For buffers that start a chunk, and then, unless that one assumes nothing, for any buffers.
    pub tilings: Vec<Tiling>,
}

#[derive(Clone, Debug)]
pub(super) enum Step {
    Tiles(Box<Sweep>),
    Couple,
    Judge,
}

#[derive(Clone, Debug)]
pub(super) struct Recipe {
    pub cut: Cut,
    pub steps: Vec<Step>,
    /// The layout of the copy of the right-hand side that repair needs, where the solve destroys the original.
    pub backup: Option<Dense>,
    answers: Answers,
}

pub(super) fn is_worth_fixing(spec: &Spec) -> bool {
    spec.n * spec.batch >= FEWEST_UNKNOWNS_TO_FIX
}

impl Recipe {
    pub fn new(spec: &Spec, shape: KernelShape, answers: Answers, limits: &Limits) -> Result<Self> {
        let unfit = |reason| Error::unsupported(Strategy::native(shape), reason);
        let cut = Cut::new(spec, shape, limits).map_err(unfit)?;
        let (is_own, checks) = (matches!(answers, Answers::Own), spec.accuracy != Accuracy::Unchecked);
        if cut.cluster() > 1 && !is_own {
            return Err(unfit("checking alone needs no cluster"));
        }
        let backup = (cut.has_passes() && checks && spec.in_place).then_some(match cut.systems_first {
            true => Dense { row_stride: spec.batch as isize, system_stride: 1 },
            false => Dense { row_stride: 1, system_stride: spec.n as isize },
        });
        let tiles = |scope, spare, dense| -> Result<Step> {
            let arrays = Strided::all(spec, dense);
            let mut tilings = vec![Tiling::new(spec, &cut, &arrays, spare, true)];
            if tilings[0].parameters.staging.iter().any(|staging| staging.is_aligned != 0) {
                tilings.push(Tiling::new(spec, &cut, &arrays, spare, false));
            }
            if tilings.iter().any(|tiling| tiling.shared_bytes > limits.shared_bytes_per_block) {
                return Err(unfit("a block would need too much shared memory"));
            }
            Ok(Step::Tiles(Sweep { scope, spare, systems: Systems::new(spec, &arrays)?, tilings }.into()))
        };

        let mut steps = Vec::new();
        if cut.has_passes() && (is_own || backup.is_some()) {
            steps.push(tiles(Scope::FirstPass, backup.map_or(Spare::Unused, |_| Spare::Backup), backup)?);
            steps.extend(is_own.then_some(Step::Couple));
        }
        let scope = match cut.cluster() {
            _ if cut.has_passes() => Scope::SecondPass,
            1 => Scope::Whole,
            _ => Scope::Cluster,
        };
        steps.push(match answers {
            Answers::Own => tiles(scope, Spare::Unused, None)?,
            Answers::Elsewhere(dense) => tiles(scope, Spare::Given, Some(dense))?,
            Answers::InSolution => tiles(scope, Spare::Given, None)?,
        });
        steps.extend((cut.has_passes() && checks).then_some(Step::Judge));
        Ok(Self { cut, steps, backup, answers })
    }

    /// In the order of the steps: one for each tiling of a sweep, and one for any other step.
    pub fn sources(&self, spec: &Spec) -> Vec<Source> {
        let (sizes, is_given) = (Sizes::of(spec), !matches!(self.answers, Answers::Own));
        let source = |family, is_fixed| {
            systems::source(family, spec, is_fixed, is_given)
                .constant("SLOT_BYTES", sizes.slot)
                .constant("FINDINGS_BYTES", sizes.findings)
        };
        let mut sources = Vec::new();
        for step in &self.steps {
            match step {
                Step::Couple => {
                    sources.push(source(&COUPLE, false).constant("MOST_THREADS", MOST_PIECE_THREADS))
                }
                Step::Judge => {
                    sources.push(source(&JUDGE, false).constant("MOST_THREADS", MOST_PIECE_THREADS))
                }
                Step::Tiles(sweep) => {
                    sources.extend(sweep.tilings.iter().enumerate().map(|(index, tiling)| {
                        let is_fixed = index == 0 && is_worth_fixing(spec);
                        let words = if is_fixed {
                            bytemuck::cast_slice(std::slice::from_ref(&tiling.parameters))
                        } else {
                            &[][..]
                        };
                        self.for_sweep(
                            source(&TILE_SOLVE, is_fixed).aggregate("tiling", words),
                            spec,
                            sweep,
                            tiling,
                        )
                    }))
                }
            }
        }
        sources
    }

    fn for_sweep(&self, source: Source, spec: &Spec, sweep: &Sweep, tiling: &Tiling) -> Source {
        let is_first_pass = sweep.scope == Scope::FirstPass;
        let routes: u32 = (0..OPERANDS).map(|index| (tiling.routes[index] as u32) << (2 * index)).sum();
        let stages_input =
            (0..OPERANDS).any(|index| tiling.routes[index].is_staged() && !sweep.spare.is_output(index));
        let stores = match is_first_pass {
            true => sweep.spare == Spare::Backup,
            false => !matches!(self.answers, Answers::InSolution),
        };
        source
            .constant("SCOPE", sweep.scope as u32)
            .constant("ROWS", self.cut.rows)
            .constant("ALONE", self.cut.alone)
            .constant("SHARES_LINKS", self.cut.shares_links)
            .constant("SYSTEMS_FIRST", self.cut.systems_first)
            .constant("ROUTES", routes)
            .constant("STAGES_INPUT", stages_input)
            .constant("CHECKS", spec.accuracy != Accuracy::Unchecked && !is_first_pass)
            .constant("STORES", stores)
            .constant("MOST_THREADS", self.cut.most_threads())
    }

    /// Bytes for the pieces' slots, for their findings, and for the backup.
    pub fn scratch_bytes(&self, spec: &Spec) -> [usize; 3] {
        let (sizes, long_systems) = (Sizes::of(spec), if self.cut.has_passes() { spec.batch } else { 0 });
        [
            long_systems * (self.cut.pieces + 1) * sizes.slot,
            long_systems * self.cut.pieces * sizes.findings,
            self.backup.map_or(0, |_| (spec.n * spec.batch).saturating_mul(spec.arithmetic.size())),
        ]
    }
}
