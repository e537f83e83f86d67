//! The launches of the method without pivoting, as plain data.

use super::channels::bundled;
use super::levels::Level;
use super::tile_order;
use super::tile_shape::TileShape;
use super::tile_state::{Exchange, Outcomes, SYSTEMS_TO_A_SECTOR};
use super::tiling::{Alignment, Tiling};
use crate::cuda::Limits;
use crate::cuda::solve::native::systems::{Arrays, BACKUP, CANDIDATE, Dense, OPERANDS, Strided, Systems};
use crate::cuda::solve::native::traits::{needs_backup, traffic};
use crate::problem::Spec;
use crate::strategy::{KernelShape, Split};
use crate::{Accuracy, Error, Operand, Result, Strategy};

/// The traffic between the end of a system's first pass and the start of an overlapped second. With less, that
/// one waits for the reduced system to be solved; with more, it finds that its rows have left the cache.
const DELAY_PERCENT_OF_CACHE: usize = 33;
/// The traffic between prefetching a tile and loading it.
const LEAD_PERCENT_OF_CACHE: usize = 24;
/// How often a first pass looks for a neighbour's reduced rows, at about a microsecond a time. On a crowded GPU that
/// neighbour may be unable to start until this block has left.
const PATIENCE: i32 = 128;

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
    Overlapped,
    Sweeps,
}

#[derive(Clone, Debug)]
pub struct Recipe {
    pub tile: TileShape,
    /// Of each launch of tiles.
    pub scopes: &'static [Scope],
    pub systems: Systems,
    /// For each operand, the first with the same strides and width.
    pub alike: [usize; OPERANDS],
    /// For buffers that start a vector, and then, unless that one assumes nothing, for any buffers.
    pub tilings: Vec<Tiling>,
    /// The launches between two separate passes: up to the top level, and down again.
    pub solving: Vec<Level>,
    /// Those after them.
    pub checking: Vec<Level>,
    /// The layout of the copy of the right-hand side that repair needs, where the solve destroys the original.
    pub backup: Option<Dense>,
    /// Where the passes keep word of their partitions and their tiles, and the size of all such states.
    pub exchange: Exchange,
    pub outcomes: Outcomes,
    pub exchange_bytes: usize,
    /// Columns of tiles that blocks take side by side.
    pub band: usize,
    /// Tiles by which an overlapped second pass follows the first.
    pub lag: usize,
    pub patience: i32,
    /// Tiles by which prefetching leads, if the kernel does any.
    pub ahead: usize,
    pub answers: Answers,
}

/// Those of a [`Recipe`], if they fit. Buffers that start inside a vector are rare, so they do not rule a tile shape out:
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
        let spec = &bundled(spec);
        let tile = TileShape::new(spec, shape, limits).map_err(unfit)?;
        let (is_own, checks) = (matches!(answers, Answers::Own), spec.accuracy != Accuracy::Unchecked);
        let scopes: &[Scope] = match shape.split {
            Split::Blocks(1) => &[Scope::Whole],
            Split::Passes(_) if is_own => &[Scope::FirstPass, Scope::SecondPass],
            Split::Passes(_) => &[Scope::FirstPass],
            _ if !is_own => {
                return Err(unfit("checking alone takes one block or separate passes"));
            }
            Split::Blocks(_) => &[Scope::Cluster],
            Split::Overlapped(_) => &[Scope::Overlapped],
            Split::Sweeps => &[Scope::Sweeps],
        };
        let backup = needs_backup(spec, shape).then_some(Dense::of(spec, tile.is_interleaved));
        let mut arrays = answers.arrays(spec);
        arrays[BACKUP] = backup.map(|dense| Strided::dense(spec, dense));
        let tilings = tilings(spec, &tile, &arrays, limits)
            .ok_or_else(|| unfit("a block would need too much shared memory"))?;
        let alike = std::array::from_fn(|index| {
            let is_alike = |other: &Option<Strided>| {
                other.as_ref().zip(arrays[index].as_ref()).is_some_and(|(one, other)| one.lies_like(other))
            };
            arrays.iter().position(is_alike).unwrap_or(index)
        });

        let (across, mut exchange_bytes) = (tile.systems.min(spec.batch) >= SYSTEMS_TO_A_SECTOR, 0);
        let has_levels = tile.has_passes() && !(spec.form.is_of_rank() && tile.partitions == 1);
        let (exchange, outcomes) = match has_levels {
            true if tile.sweeps() => {
                (Exchange::of_fronts(spec, tile.partitions, &mut exchange_bytes), Outcomes::default())
            }
            true => (
                Exchange::new(spec, tile.partitions, across, &mut exchange_bytes),
                Outcomes::new(tile.tiles, &mut exchange_bytes),
            ),
            false => Default::default(),
        };
        let (mut solving, mut checking) = (Vec::new(), Vec::new());
        if has_levels && scopes[0] == Scope::FirstPass {
            checking = Level::all(spec, exchange, tile.partitions, across, &mut exchange_bytes)?;
            if is_own && !tile.is_within_reach() {
                // The top level solves its system in one launch, unless other ranks have the rest of it.
                let descent = checking
                    .iter()
                    .rev()
                    .skip(usize::from(!spec.form.is_of_rank()))
                    .map(|level| level.descending());
                solving = checking.iter().copied().chain(descent).collect();
            }
            // Without a check, the lowest level still empties the tile states.
            checking.truncate(if checks { usize::MAX } else { usize::from(is_own && tile.truncates) });
        }
        let band = match is_own && tile.truncates {
            true => tile_order::band(&tile, tilings[0].resident_blocks * limits.multiprocessors),
            false => tile_order::widest_band(&tile),
        };
        let tiles_in =
            |percent_of_cache| limits.l2_bytes * percent_of_cache / 100 / traffic(spec).div_ceil(tile.tiles);
        let (lag, systems) =
            (band * tile.partitions + tiles_in(DELAY_PERCENT_OF_CACHE), Systems::new(spec, &arrays)?);
        Ok(Self {
            tile,
            scopes,
            systems,
            alike,
            tilings,
            solving,
            checking,
            backup,
            exchange,
            outcomes,
            exchange_bytes,
            band,
            lag,
            patience: PATIENCE,
            ahead: tiles_in(LEAD_PERCENT_OF_CACHE),
            answers,
        })
    }

    /// Whether buffers that start inside a vector have fewer of their arrays staged than others.
    pub fn stages_less_when_unaligned(&self) -> bool {
        self.tilings.iter().any(|tiling| tiling.algorithms != self.tilings[0].algorithms)
    }

    pub fn backup_bytes(&self, spec: &Spec) -> usize {
        self.backup.map_or(0, |_| spec.dense_bytes())
    }
}
