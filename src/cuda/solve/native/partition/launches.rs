//! Queues the launches of a recipe.

use cudarc::driver::result;
use cudarc::driver::sys::CUdeviceptr;

use super::channels::bundled;
use super::levels::{Level, LevelParameters};
use super::recipe::Recipe;
use super::tile_order::{TileOrder, widest_band};
use super::tile_state::{self, Exchange, Outcomes};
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
        level: LevelParameters,
    }

    /// Mirrors `TileParameters` in kernels/solve/partition/tile_traffic.cuh.
    pub struct TileParameters {
        systems: Systems,
        statuses: StatusBuffers,
        exchange: Exchange,
        outcomes: Outcomes,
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
            if recipe.tile.is_wide {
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
        let (recipe, part) = (&self.recipe, call.part.map(bundled));
        let call = &Call { part: part.as_ref(), ..*call };
        let &Call { stream, part, statuses, regions, .. } = call;
        let tile = part.map_or(recipe.tile, |part| recipe.tile.covering(part));
        let systems = recipe.systems.at(call, self.backup.map_or(0, |backup| regions[backup]), candidate);
        let (states, choice) =
            (regions[self.states], usize::from(!is_as_aligned_as(&recipe.tilings[0], &systems)));
        let (outcomes, tiling) = (recipe.outcomes.at(states), &recipe.tilings[choice]);

        let parameters = TileParameters {
            systems,
            statuses,
            exchange: recipe.exchange.at(states),
            outcomes,
            order: TileOrder::new(&tile, recipe.band),
            lag: recipe.lag.min(tile.tiles) as u32,
            patience: recipe.patience,
            ahead: recipe.ahead as u32,
            second_band: Divisor::new(widest_band(&tile)),
            tiling: tiling.parameters,
        };
        let pass = |kernel: &Kernel, blocks, overlaps, parameters: TileParameters| {
            let launch = Launch::new(blocks, tile.threads, tiling.shared_bytes)?;
            // SAFETY: the tiling was made for these systems, whose buffers the caller vouches for.
            unsafe {
                kernel.launch(
                    stream,
                    Launch { cluster: tile.cluster() as u32, overlaps, ..launch },
                    &parameters,
                )
            }
        };
        let each_level = |kernel: &Option<Kernel>, levels: &[Level]| {
            levels.iter().zip(kernel.iter().cycle()).try_for_each(|(level, kernel)| {
                let level = part.map_or(*level, |part| level.covering(part));
                let parameters =
                    ReducedParameters { systems, statuses, outcomes, level: level.parameters(states) };
                // SAFETY: these kernels touch only the tile states and the statuses, which are sized for the batch.
                unsafe { kernel.launch(stream, level.launch, &parameters) }
            })
        };
        pass(&self.first_passes[choice], tile.blocks(), true, parameters)?;
        let finish = || {
            each_level(&self.solve_reduced, &recipe.solving)?;
            if let Some((kernel, blocks)) = self.second_passes.get(choice) {
                // Started beside another kernel's blocks, not all of its own would fit, and the rest would follow much later.
                let (overlaps, order) =
                    (recipe.solving.is_empty(), TileOrder::new(&tile, widest_band(&tile)));
                pass(kernel, tile.tiles.min(*blocks), overlaps, TileParameters { order, ..parameters })?;
            }
            each_level(&self.check_residual, &recipe.checking)
        };
        // The next solve would otherwise take this one's tile states for its own.
        finish().inspect_err(|_| {
            // SAFETY: the region has this size, and the stream orders the fill after the launches.
            let _ =
                unsafe { result::memset_d8_async(states, tile_state::EMPTY, recipe.exchange_bytes, stream) };
        })
    }
}

fn is_as_aligned_as(tiling: &Tiling, systems: &Systems) -> bool {
    let mut arrays = tiling.parameters.staging.iter().zip(&systems.arrays);
    arrays
        .all(|(staging, array)| staging.is_aligned == 0 || array.row_zero.is_multiple_of(VECTOR_BYTES as u64))
}
