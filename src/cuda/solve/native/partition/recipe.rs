//! The launches of the method without pivoting, as plain data: one kernel, or two passes with small kernels
//! after each.

use super::levels::Level;
use super::tile_shape::TileShape;
use super::tile_state::{Exchange, SYSTEMS_TO_A_SECTOR};
use super::tiling::{Alignment, Tiling};
use crate::cuda::Limits;
use crate::cuda::solve::native::systems::{Arrays, BACKUP, CANDIDATE, Dense, OPERANDS, Strided, Systems};
use crate::cuda::solve::native::traits::traffic;
use crate::problem::Spec;
use crate::strategy::{KernelShape, Split};
use crate::{Accuracy, Error, Operand, Result, Strategy};

/// The traffic between the end of a system's first pass and the start of an overlapped second. With less, that one
/// waits for the reduced system to be solved; with more, it finds that its rows have left the cache.
const DELAY_PERCENT_OF_CACHE: usize = 30;

/// Where the answers to check come from.
#[derive(Clone, Copy, Debug)]
pub enum Answers {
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

/// Mirrors `Scope` in kernels/solve/partition/tile_coords.cuh.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Whole,
    Cluster,
    FirstPass,
    SecondPass,
    BothPasses,
}

/// One pass of tiles over the problem.
#[derive(Clone, Debug)]
pub struct Pass {
    pub scope: Scope,
    pub backs_up: bool,
    pub systems: Systems,
    /// For each operand, the first with the same strides.
    pub alike: [usize; OPERANDS],
    /// For buffers that start a vector, and then, unless that one assumes nothing, for any buffers.
    pub tilings: Vec<Tiling>,
}

#[derive(Clone, Debug)]
pub enum Step {
    Tiles(Box<Pass>),
    /// A launch for each level: up to the top, and down again.
    SolveReduced(Vec<Level>),
    CheckResidual(Vec<Level>),
}

#[derive(Clone, Debug)]
pub struct Recipe {
    pub tile: TileShape,
    pub steps: Vec<Step>,
    /// The layout of the copy of the right-hand side that repair needs, where the solve destroys the original.
    pub backup: Option<Dense>,
    /// Where two passes keep word of their partitions, and the size of all such exchanges.
    pub exchange: Exchange,
    pub exchange_bytes: usize,
    /// Tiles by which an overlapped second pass follows the first.
    pub lag: usize,
    pub answers: Answers,
}

/// Those of a [`Pass`], if they fit. Buffers that start inside a vector are rare, so they do not rule a tile shape out:
/// their tiling stages only as many arrays as there is room for.
fn tilings(spec: &Spec, tile: &TileShape, arrays: &Arrays, limits: &Limits) -> Option<Vec<Tiling>> {
    let fitting = |alignment| {
        let tiling = Tiling::new(spec, tile, arrays, alignment, limits);
        (tiling.shared_bytes <= limits.shared_bytes_per_block).then_some(tiling)
    };
    let mut tilings = vec![fitting(Alignment::Vector)?];
    if tilings[0].parameters.staging.iter().any(|staging| staging.is_aligned != 0) {
        tilings.push((0..=OPERANDS).find_map(|unstaged| fitting(Alignment::Any { unstaged }))?);
    }
    Some(tilings)
}

impl Recipe {
    pub fn new(spec: &Spec, shape: KernelShape, answers: Answers, limits: &Limits) -> Result<Self> {
        let unfit = |reason| Error::unsupported(Strategy::native(shape), reason);
        let tile = TileShape::new(spec, shape, limits).map_err(unfit)?;
        let (is_own, checks) = (matches!(answers, Answers::Own), spec.accuracy != Accuracy::Unchecked);
        if (tile.cluster() > 1 || tile.is_overlapped()) && !is_own {
            return Err(unfit("checking alone needs no cluster, and has no passes to overlap"));
        }
        let backup = (tile.has_passes() && checks && spec.in_place).then_some(match tile.systems_first {
            true => Dense { row_stride: spec.batch as isize, system_stride: 1 },
            false => Dense { row_stride: 1, system_stride: spec.n as isize },
        });
        let tiles = |scope, arrays: &Arrays| -> Result<Step> {
            let tilings = tilings(spec, &tile, arrays, limits)
                .ok_or_else(|| unfit("a block would need too much shared memory"))?;
            let is_alike = |one: &Option<Strided>, other: &Option<Strided>| {
                one.as_ref().zip(other.as_ref()).is_some_and(|(one, other)| one.has_strides_of(other))
            };
            let alike = std::array::from_fn(|index| {
                arrays.iter().position(|other| is_alike(other, &arrays[index])).unwrap_or(index)
            });
            let (systems, backs_up) = (Systems::new(spec, arrays)?, arrays[BACKUP].is_some());
            Ok(Step::Tiles(Pass { scope, backs_up, systems, alike, tilings }.into()))
        };

        let (checking, mut backing_up) = (answers.arrays(spec), Strided::operands(spec));
        backing_up[BACKUP] = backup.map(|dense| Strided::dense(spec, dense));
        let (across, mut exchange_bytes) = (tile.systems_first && spec.batch >= SYSTEMS_TO_A_SECTOR, 0);
        let exchange = Exchange::new(
            spec,
            if tile.has_passes() { tile.partitions } else { 0 },
            across,
            &mut exchange_bytes,
        );

        let mut steps = Vec::new();
        match shape.split {
            Split::Blocks(1) => steps.push(tiles(Scope::Whole, &checking)?),
            Split::Blocks(_) => steps.push(tiles(Scope::Cluster, &checking)?),
            Split::Overlapped(_) => steps.push(tiles(Scope::BothPasses, &backing_up)?),
            Split::Passes(_) => {
                let levels = Level::all(spec, exchange, tile.partitions, across, &mut exchange_bytes)?;
                if is_own || backup.is_some() {
                    steps.push(tiles(Scope::FirstPass, &backing_up)?);
                }
                let descent = levels.iter().rev().skip(1).map(|level| level.descending());
                steps.extend(
                    is_own.then(|| Step::SolveReduced(levels.iter().copied().chain(descent).collect())),
                );
                steps.push(tiles(Scope::SecondPass, &checking)?);
                steps.extend(checks.then_some(Step::CheckResidual(levels)));
            }
        }
        let delay = limits.l2_bytes * DELAY_PERCENT_OF_CACHE / 100 / traffic(spec).div_ceil(tile.tiles);
        let lag = tile.tiles.min(tile.partitions + delay);
        Ok(Self { tile, steps, backup, exchange, exchange_bytes, lag, answers })
    }

    /// Whether buffers that start inside a vector have fewer of their arrays staged than others.
    pub fn stages_less_when_unaligned(&self) -> bool {
        self.steps.iter().any(|step| match step {
            Step::Tiles(pass) => {
                pass.tilings.iter().any(|tiling| tiling.algorithms != pass.tilings[0].algorithms)
            }
            _ => false,
        })
    }

    pub fn backup_bytes(&self, spec: &Spec) -> usize {
        self.backup.map_or(0, |_| spec.dense_bytes())
    }
}
