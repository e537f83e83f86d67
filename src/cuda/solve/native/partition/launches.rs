//! Queues the launches of a recipe.

use cudarc::driver::sys::CUdeviceptr;

use super::levels::LevelParameters;
use super::recipe::{Recipe, Step};
use super::tile_state::{self, Exchange};
use super::tiling::{Tiling, TilingParameters};
use crate::Result;
use crate::cuda::driver::{Divisor, Kernel, Launch, VECTOR_BYTES, mirrored};
use crate::cuda::memory::{Region, Regions};
use crate::cuda::solve::native::systems::{Strided, Systems};
use crate::cuda::solve::{Call, StatusBuffers};
use crate::problem::Spec;
use crate::strategy::KernelShape;

mirrored! {
    /// Mirrors `Parameters` in kernels/solve/partition/level.cuh.
    pub struct ReducedParameters {
        systems: Systems,
        statuses: StatusBuffers,
        level: LevelParameters,
    }

    /// Mirrors `Parameters` in kernels/solve/partition/block_solve.cuh.
    pub struct TileParameters {
        systems: Systems,
        statuses: StatusBuffers,
        exchange: Exchange,
        tiles: Divisor,
        lag: u32,
        tiling: TilingParameters,
    }
}

/// A recipe with its kernels and scratch.
pub struct Fast {
    recipe: Recipe,
    kernels: Vec<Kernel>,
    /// For the kernels that touch no array.
    systems: Systems,
    states: Region,
    /// Where the right-hand side is kept for repair, if it is.
    pub backup: Option<Region>,
}

impl Fast {
    /// `kernels` are those of `recipe.sources`.
    pub fn new(spec: &Spec, recipe: Recipe, kernels: Vec<Kernel>, regions: &mut Regions) -> Result<Self> {
        let states = regions.reserve(recipe.exchange_bytes, Some(tile_state::EMPTY));
        let backup = recipe.backup.map(|_| regions.reserve(recipe.backup_bytes(spec), None));
        let systems = Systems::new(spec, &Strided::operands(spec))?;
        Ok(Self { recipe, kernels, systems, states, backup })
    }

    pub fn shape(&self) -> KernelShape {
        self.recipe.tile.shape
    }

    /// # Safety
    /// As for `Native::enqueue`.
    pub unsafe fn enqueue(&self, call: &Call<'_>, candidate: CUdeviceptr) -> Result<()> {
        let &Call { stream, part, statuses, regions, .. } = call;
        let Recipe { tile, steps, exchange, lag, .. } = &self.recipe;
        let tile = part.map_or(*tile, |part| tile.covering(part));
        let mut kernels = &self.kernels[..];
        for step in steps {
            match step {
                Step::Tiles(pass) => {
                    let backup = self.backup.map_or(0, |backup| regions[backup]);
                    let systems = pass.systems.at(call, backup, candidate);
                    let choice = usize::from(!is_as_aligned_as(&pass.tilings[0], &systems));
                    let tiling = &pass.tilings[choice];
                    let launch = Launch::new(tile.blocks(), tile.threads, tiling.shared_bytes)?.overlapping();
                    let launch = Launch { cluster: tile.cluster() as u32, ..launch };
                    let parameters = TileParameters {
                        systems,
                        statuses,
                        exchange: exchange.at(regions[self.states]),
                        tiles: Divisor::new(tile.inner_extent.div_ceil(tile.systems)),
                        lag: tile.tiles.min(*lag) as u32,
                        tiling: tiling.parameters,
                    };
                    // SAFETY: the tiling was made for these systems, whose buffers the caller vouches for.
                    unsafe { kernels[choice].launch(stream, launch, &parameters)? };
                    kernels = &kernels[pass.tilings.len()..];
                }
                Step::SolveReduced(levels) | Step::CheckResidual(levels) => {
                    for level in levels {
                        let level = part.map_or(*level, |part| level.covering(part));
                        let parameters = ReducedParameters {
                            systems: self.systems.at(call, 0, 0),
                            statuses,
                            level: level.parameters(regions[self.states]),
                        };
                        // SAFETY: these kernels touch only the tile states and the statuses, which are sized for the batch.
                        unsafe { kernels[0].launch(stream, level.launch, &parameters)? };
                    }
                    kernels = &kernels[1..];
                }
            }
        }
        Ok(())
    }
}

fn is_as_aligned_as(tiling: &Tiling, systems: &Systems) -> bool {
    let mut arrays = tiling.parameters.staging.iter().zip(&systems.arrays);
    arrays
        .all(|(staging, array)| staging.is_aligned == 0 || array.row_zero.is_multiple_of(VECTOR_BYTES as u64))
}
