//! Queues the launches of a recipe.

use cudarc::driver::result;
use cudarc::driver::sys::{CUdeviceptr, CUstream};

use super::channels::bundled;
use super::levels::{Level, LevelParameters};
use super::recipe::Recipe;
use super::tile_order::{TileOrder, widest_band};
use super::tile_shape::TileShape;
use super::tile_state::{self, Exchange, MessageBuffers, Outcomes};
use super::tiling::{Tiling, TilingParameters};
use crate::Result;
use crate::cuda::driver::{Divisor, Kernel, Launch, Limits, VECTOR_BYTES, mirrored};
use crate::cuda::memory::{Region, Regions};
use crate::cuda::solve::native::systems::{Dense, Systems};
use crate::cuda::solve::{Call, StatusBuffers};
use crate::problem::Spec;
use crate::strategy::KernelShape;

/// A second pass has blocks for this many waves. With one, neighbouring blocks drift apart and read their shared sectors
/// twice. With a block for each tile, a pass that has nothing to do takes several percent of the solve.
const SECOND_PASS_WAVES: usize = 4;

mirrored! {
    /// Mirrors `LevelParameters` in kernels/solve/partition/level.cuh.
    pub struct ReducedParameters {
        systems: Systems,
        statuses: StatusBuffers,
        outcomes: Outcomes,
        messages: MessageBuffers,
        level: LevelParameters,
    }

    /// Mirrors `TileParameters` in kernels/solve/partition/tile_traffic.cuh.
    pub struct TileParameters {
        systems: Systems,
        statuses: StatusBuffers,
        exchange: Exchange,
        outcomes: Outcomes,
        messages: MessageBuffers,
        order: TileOrder,
        lag: u32,
        patience: i32,
        ahead: u32,
        second_band: Divisor,
        tiling: TilingParameters,
    }
}

/// A recipe with its kernels and scratch.
pub struct Fast {
    recipe: Recipe,
    /// One for each tiling.
    first_passes: Vec<Kernel>,
    /// Likewise, or none. Each comes with its number of blocks.
    second_passes: Vec<(Kernel, usize)>,
    solve_reduced: Option<Kernel>,
    check_residual: Option<Kernel>,
    states: Region,
    /// Where the right-hand side is kept for repair, if it is.
    pub backup: Option<Region>,
}

impl Fast {
    /// `kernels` are those of `recipe.sources`.
    pub fn new(
        spec: &Spec,
        limits: &Limits,
        recipe: Recipe,
        mut kernels: Vec<Kernel>,
        regions: &mut Regions,
    ) -> Result<Self> {
        let states = regions.reserve(recipe.exchange_bytes, Some(tile_state::EMPTY));
        let backup = recipe.backup.map(|_| regions.reserve(recipe.backup_bytes(spec), None));
        let [check_residual, solve_reduced] =
            [&recipe.checking, &recipe.solving].map(|levels| levels.first().and_then(|_| kernels.pop()));
        let with_blocks = |(kernel, tiling): (Kernel, &Tiling)| {
            if !recipe.tile.truncates {
                return Ok((kernel, recipe.tile.tiles));
            }
            let resident = kernel.resident_blocks(recipe.tile.threads, tiling.shared_bytes)?;
            Ok((kernel, SECOND_PASS_WAVES * resident.max(1) * limits.multiprocessors))
        };
        let second_passes = kernels.drain(recipe.tilings.len()..).zip(&recipe.tilings);
        let second_passes = second_passes.map(with_blocks).collect::<Result<_>>()?;
        Ok(Self {
            recipe,
            first_passes: kernels,
            second_passes,
            solve_reduced,
            check_residual,
            states,
            backup,
        })
    }

    pub fn shape(&self) -> KernelShape {
        self.recipe.tile.shape
    }

    pub fn backup_layout(&self) -> Option<Dense> {
        self.recipe.backup
    }

    /// # Safety
    /// As for `Native::enqueue`.
    pub unsafe fn enqueue(&self, call: &Call<'_>, candidate: CUdeviceptr) -> Result<()> {
        let part = call.part.map(bundled);
        let launches =
            self.launches(&Call { part: part.as_ref(), ..*call }, candidate, MessageBuffers::default());
        // SAFETY: the caller's promise.
        unsafe {
            launches.first_pass()?;
            // The next solve would otherwise take this one's tile states for its own.
            launches.finish(&self.recipe.solving).inspect_err(|_| {
                let bytes = self.recipe.exchange_bytes;
                let _ = result::memset_d8_async(launches.states, tile_state::EMPTY, bytes, call.stream);
            })
        }
    }

    /// A rank's first pass, and the levels up to its message.
    ///
    /// # Safety
    /// The call must be valid but for its statuses, and each buffer must have a record for every system.
    pub unsafe fn reduce(&self, call: &Call<'_>, messages: MessageBuffers) -> Result<()> {
        let (launches, levels) = (self.launches(call, 0, messages), &self.recipe.solving);
        // SAFETY: the caller's promise.
        unsafe {
            launches.first_pass()?;
            launches.each_level(&self.solve_reduced, &levels[..levels.len() / 2])
        }
    }

    /// The rest of a rank's launches.
    ///
    /// # Safety
    /// As for `reduce`.
    pub unsafe fn substitute(&self, call: &Call<'_>, messages: MessageBuffers) -> Result<()> {
        let levels = &self.recipe.solving;
        // SAFETY: the caller's promise.
        unsafe { self.launches(call, 0, messages).finish(&levels[levels.len() / 2..]) }
    }

    /// Any part of the call must be bundled.
    fn launches<'a>(
        &'a self,
        call: &Call<'a>,
        candidate: CUdeviceptr,
        messages: MessageBuffers,
    ) -> Launches<'a> {
        let (recipe, &Call { stream, part, statuses, regions, .. }) = (&self.recipe, call);
        let tile = part.map_or(recipe.tile, |part| recipe.tile.covering(part));
        let systems = recipe.systems.at(call, self.backup.map_or(0, |backup| regions[backup]), candidate);
        let (states, choice) =
            (regions[self.states], usize::from(!is_as_aligned_as(&recipe.tilings[0], &systems)));
        let parameters = TileParameters {
            systems,
            statuses,
            exchange: recipe.exchange.at(states),
            outcomes: recipe.outcomes.at(states),
            messages,
            order: TileOrder::new(&tile, recipe.band),
            lag: recipe.lag.min(tile.tiles) as u32,
            patience: recipe.patience,
            ahead: recipe.ahead as u32,
            second_band: Divisor::new(widest_band(&tile)),
            tiling: recipe.tilings[choice].parameters,
        };
        Launches { fast: self, stream, part, tile, choice, states, parameters }
    }
}

/// Those of one call. Its methods are safe to call if the call is valid.
struct Launches<'a> {
    fast: &'a Fast,
    stream: CUstream,
    part: Option<&'a Spec>,
    tile: TileShape,
    /// Among the tilings.
    choice: usize,
    states: CUdeviceptr,
    parameters: TileParameters,
}

impl Launches<'_> {
    unsafe fn first_pass(&self) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.pass(&self.fast.first_passes[self.choice], self.tile.blocks(), true, &self.parameters) }
    }

    /// Some levels of the reduced system, any second pass, and the levels of the check.
    unsafe fn finish(&self, solving: &[Level]) -> Result<()> {
        let (fast, tile) = (self.fast, &self.tile);
        // SAFETY: the caller's promise.
        unsafe {
            self.each_level(&fast.solve_reduced, solving)?;
            if let Some((kernel, blocks)) = fast.second_passes.get(self.choice) {
                let parameters =
                    TileParameters { order: TileOrder::new(tile, widest_band(tile)), ..self.parameters };
                // Started beside another kernel's blocks, not all of its own would fit, and the rest would follow much later.
                self.pass(kernel, tile.tiles.min(*blocks), solving.is_empty(), &parameters)?;
            }
            self.each_level(&fast.check_residual, &fast.recipe.checking)
        }
    }

    unsafe fn pass(
        &self,
        kernel: &Kernel,
        blocks: usize,
        overlaps: bool,
        parameters: &TileParameters,
    ) -> Result<()> {
        let launch =
            Launch::new(blocks, self.tile.threads, self.fast.recipe.tilings[self.choice].shared_bytes)?;
        let launch = Launch { cluster: self.tile.cluster() as u32, overlaps, ..launch };
        // SAFETY: the tiling was made for these systems, whose buffers the caller vouches for.
        unsafe { kernel.launch(self.stream, launch, parameters) }
    }

    unsafe fn each_level(&self, kernel: &Option<Kernel>, levels: &[Level]) -> Result<()> {
        let TileParameters { systems, statuses, outcomes, messages, .. } = self.parameters;
        levels.iter().zip(kernel.iter().cycle()).try_for_each(|(level, kernel)| {
            let level = self.part.map_or(*level, |part| level.covering(part));
            let parameters = ReducedParameters {
                systems,
                statuses,
                outcomes,
                messages,
                level: level.parameters(self.states),
            };
            // SAFETY: these kernels touch only the tile states, the statuses and the messages, which are sized for the batch.
            unsafe { kernel.launch(self.stream, level.launch, &parameters) }
        })
    }
}

fn is_as_aligned_as(tiling: &Tiling, systems: &Systems) -> bool {
    let mut arrays = tiling.parameters.staging.iter().zip(&systems.arrays);
    arrays
        .all(|(staging, array)| staging.is_aligned == 0 || array.row_zero.is_multiple_of(VECTOR_BYTES as u64))
}
