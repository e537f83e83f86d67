//! The launches of the method without pivoting, as plain data: one kernel, or two passes with small kernels
//! after each.

use super::estimate::traffic;
use super::levels::Level;
use super::mail::{Post, SYSTEMS_TO_A_SECTOR};
use super::systems::{Arrays, BACKUP, CANDIDATE, Dense, OPERANDS, Strided, Systems};
use super::tiling::{Alignment, Cut, Tiling};
use crate::cuda::Limits;
use crate::problem::Spec;
use crate::strategy::{KernelShape, Split};
use crate::{Accuracy, Error, Operand, Result, Strategy};

/// With fewer unknowns than this, a solve's time goes on latency rather than on moving bytes.
const FEWEST_UNKNOWNS_OF_LARGE: usize = 1 << 19;

/// The traffic between the end of a system's first pass and the start of an overlapped second. With less, that one
/// waits for the pieces to be coupled; with more, it finds that they have left the cache.
const DELAY_PERCENT_OF_CACHE: usize = 30;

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

impl Answers {
    /// The arrays of the launch that checks them.
    pub fn arrays(self, spec: &Spec) -> Arrays {
        let mut arrays = Strided::operands(spec);
        arrays[CANDIDATE] = match self {
            Self::Own => None,
            Self::Elsewhere(dense) => Some(Strided::dense(spec, dense)),
            Self::InSolution => Some(Strided::operand(spec, Operand::Solution)),
        };
        arrays
    }
}

/// Mirrors `Scope` in kernels/solve/place.cuh.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scope {
    Whole,
    Cluster,
    FirstPass,
    SecondPass,
    BothPasses,
}

/// One sweep of tiles over the problem.
#[derive(Clone, Debug)]
pub(super) struct Sweep {
    pub scope: Scope,
    pub backs_up: bool,
    pub systems: Systems,
    /// For each operand, the first with the same strides.
    pub alike: [usize; OPERANDS],
    /// For buffers that start a chunk, and then, unless that one assumes nothing, for any buffers.
    pub tilings: Vec<Tiling>,
}

#[derive(Clone, Debug)]
pub(super) enum Step {
    Tiles(Box<Sweep>),
    /// A launch for each level: up to the top, and down again.
    Couple(Vec<Level>),
    Judge(Vec<Level>),
}

#[derive(Clone, Debug)]
pub(super) struct Recipe {
    pub cut: Cut,
    pub steps: Vec<Step>,
    /// The layout of the copy of the right-hand side that repair needs, where the solve destroys the original.
    pub backup: Option<Dense>,
    /// Where two passes keep word of their pieces, and the size of all such posts.
    pub post: Post,
    pub mail_bytes: usize,
    /// Tiles by which an overlapped second pass follows the first.
    pub lag: usize,
    pub answers: Answers,
}

pub(super) fn is_large(spec: &Spec) -> bool {
    spec.n * spec.batch >= FEWEST_UNKNOWNS_OF_LARGE
}

/// Whether the problem gets a kernel fixed to its tiling. That saves a small one two microseconds and costs a second
/// to compile, so small ones share kernels, except at the few sizes that are commonest.
pub(super) fn is_worth_fixing(spec: &Spec) -> bool {
    is_large(spec) || (spec.n.is_power_of_two() && (32..=2048).contains(&spec.n))
}

/// Those of a [`Sweep`], if they fit. Buffers that start inside a chunk are rare, so they do not rule a cut out:
/// their tiling stages only as many arrays as there is room for.
fn tilings(spec: &Spec, cut: &Cut, arrays: &Arrays, limits: &Limits) -> Option<Vec<Tiling>> {
    let fitting = |alignment| {
        let tiling = Tiling::new(spec, cut, arrays, alignment, limits);
        (tiling.shared_bytes <= limits.shared_bytes_per_block).then_some(tiling)
    };
    let mut tilings = vec![fitting(Alignment::Chunk)?];
    if tilings[0].parameters.staging.iter().any(|staging| staging.is_aligned != 0) {
        tilings.push((0..=OPERANDS).find_map(|unstaged| fitting(Alignment::Any { unstaged }))?);
    }
    Some(tilings)
}

impl Recipe {
    pub fn new(spec: &Spec, shape: KernelShape, answers: Answers, limits: &Limits) -> Result<Self> {
        let unfit = |reason| Error::unsupported(Strategy::native(shape), reason);
        let cut = Cut::new(spec, shape, limits).map_err(unfit)?;
        let (is_own, checks) = (matches!(answers, Answers::Own), spec.accuracy != Accuracy::Unchecked);
        if (cut.cluster() > 1 || cut.is_overlapped()) && !is_own {
            return Err(unfit("checking alone needs no cluster, and has no passes to overlap"));
        }
        let backup = (cut.has_passes() && checks && spec.in_place).then_some(match cut.systems_first {
            true => Dense { row_stride: spec.batch as isize, system_stride: 1 },
            false => Dense { row_stride: 1, system_stride: spec.n as isize },
        });
        let tiles = |scope, arrays: &Arrays| -> Result<Step> {
            let tilings = tilings(spec, &cut, arrays, limits)
                .ok_or_else(|| unfit("a block would need too much shared memory"))?;
            let is_alike = |one: &Option<Strided>, other: &Option<Strided>| {
                one.as_ref().zip(other.as_ref()).is_some_and(|(one, other)| one.has_strides_of(other))
            };
            let alike = std::array::from_fn(|index| {
                arrays.iter().position(|other| is_alike(other, &arrays[index])).unwrap_or(index)
            });
            let (systems, backs_up) = (Systems::new(spec, arrays)?, arrays[BACKUP].is_some());
            Ok(Step::Tiles(Sweep { scope, backs_up, systems, alike, tilings }.into()))
        };

        let (checking, mut backing_up) = (answers.arrays(spec), Strided::operands(spec));
        backing_up[BACKUP] = backup.map(|dense| Strided::dense(spec, dense));
        let (across, mut mail_bytes) = (cut.systems_first && spec.batch >= SYSTEMS_TO_A_SECTOR, 0);
        let post = Post::new(spec, if cut.has_passes() { cut.pieces } else { 0 }, across, &mut mail_bytes);

        let mut steps = Vec::new();
        match shape.split {
            Split::Blocks(1) => steps.push(tiles(Scope::Whole, &checking)?),
            Split::Blocks(_) => steps.push(tiles(Scope::Cluster, &checking)?),
            Split::Overlapped(_) => steps.push(tiles(Scope::BothPasses, &backing_up)?),
            Split::Passes(_) => {
                let levels = Level::all(spec, post, cut.pieces, across, &mut mail_bytes)?;
                if is_own || backup.is_some() {
                    steps.push(tiles(Scope::FirstPass, &backing_up)?);
                }
                let descent = levels.iter().rev().skip(1).map(|level| level.descending());
                steps.extend(is_own.then(|| Step::Couple(levels.iter().copied().chain(descent).collect())));
                steps.push(tiles(Scope::SecondPass, &checking)?);
                steps.extend(checks.then_some(Step::Judge(levels)));
            }
        }
        let delay = limits.l2_bytes * DELAY_PERCENT_OF_CACHE / 100 / traffic(spec).div_ceil(cut.tiles);
        let lag = cut.tiles.min(cut.pieces + delay);
        Ok(Self { cut, steps, backup, post, mail_bytes, lag, answers })
    }

    /// Whether buffers that start inside a chunk have fewer of their arrays staged than others.
    pub fn stages_less_when_unaligned(&self) -> bool {
        self.steps.iter().any(|step| match step {
            Step::Tiles(sweep) => sweep.tilings.iter().any(|tiling| tiling.routes != sweep.tilings[0].routes),
            _ => false,
        })
    }

    pub fn backup_bytes(&self, spec: &Spec) -> usize {
        self.backup.map_or(0, |_| spec.dense_bytes())
    }
}
