//! The launches that solve the reduced systems of long systems, and check their residuals. Mirrors kernels/solve/partition/level.cuh.

use cudarc::driver::sys::CUdeviceptr;

use super::bands::{SLOTS_TO_A_LINE, slot_bytes};
use super::channels::team;
use super::tile_state::{Exchange, SYSTEMS_TO_A_SECTOR};
use super::tiling::{ReducedSystem, Sizes};
use crate::Result;
use crate::cuda::driver::{Divisor, Launch, WARP, mirrored};
use crate::problem::Spec;

pub(super) const MOST_THREADS: usize = 256;
/// Every device gives a block this much.
const MOST_SHARED_BYTES: usize = 48 << 10;

mirrored! {
    pub struct LevelParameters {
        exchange: Exchange,
        above: Exchange,
        batch: i64,
        partitions: u32,
        run_partitions: u32,
        width: u32,
        lanes: u32,
        groups: Divisor,
        descends: u32,
    }
}

/// The partitions of every system, cut into groups that a block can hold.
#[derive(Clone, Copy, Debug)]
pub struct Level {
    pub launch: Launch,
    parameters: LevelParameters,
}

/// How one level is shared out.
struct Groups {
    /// Systems in a block.
    width: usize,
    run_partitions: usize,
    threads: usize,
    each: ReducedSystem,
}

impl Groups {
    fn for_blocks(spec: &Spec, partitions: usize, across: bool) -> Self {
        let most_slots = MOST_SHARED_BYTES / Sizes::of(spec).slot;
        let sectors =
            (most_slots / (partitions + 2) / SYSTEMS_TO_A_SECTOR).clamp(1, WARP / SYSTEMS_TO_A_SECTOR);
        let width = if across { sectors * SYSTEMS_TO_A_SECTOR } else { 1 };
        let run_partitions = even_run(partitions, most_slots / width - 2);
        let each = ReducedSystem::new(spec, width, run_partitions, MOST_THREADS);
        Self { width, run_partitions, threads: (width * each.lanes).next_multiple_of(WARP), each }
    }

    /// Mirrors kernels/solve/bands/group.cuh.
    fn for_teams(spec: &Spec, partitions: usize, across: bool) -> Self {
        let (team, narrowest) =
            (team(spec), if across { SYSTEMS_TO_A_SECTOR.div_ceil(team(spec)) } else { 1 });
        let most_teams = MOST_THREADS / WARP * (WARP / team);
        let most_slots = MOST_SHARED_BYTES / slot_bytes(spec, 1) * SLOTS_TO_A_LINE / team;
        let run_partitions = even_run(partitions, (2 * most_teams).min(most_slots - narrowest) / narrowest);
        let lanes = run_partitions.div_ceil(2);
        let width = (most_teams / lanes).min(most_slots / (run_partitions + 1)).min(spec.batch);
        let each =
            ReducedSystem { lanes, shared_bytes: slot_bytes(spec, width * team * (run_partitions + 1)) };
        Self { width, run_partitions, threads: (width * lanes).div_ceil(WARP / team) * WARP, each }
    }
}

/// Levels follow one another, so they are soonest done with groups of one length.
fn even_run(partitions: usize, longest: usize) -> usize {
    let count = (partitions.max(2) - 1).ilog(longest) + 1;
    (1..longest).find(|run| run.pow(count) >= partitions).unwrap_or(longest)
}

impl Level {
    /// From the level of `exchange`'s partitions up to one with a single group. The exchanges of the upper levels are added to
    /// the scratch at `end`.
    pub fn all(
        spec: &Spec,
        exchange: Exchange,
        partitions: usize,
        across: bool,
        end: &mut usize,
    ) -> Result<Vec<Self>> {
        let Groups { width, run_partitions, threads, each } = match spec.form.is_wide() {
            true => Groups::for_teams(spec, partitions, across),
            false => Groups::for_blocks(spec, partitions, across),
        };
        let groups = partitions.div_ceil(run_partitions);
        let above = if groups > 1 { Exchange::new(spec, groups, across, end) } else { Exchange::default() };
        let mut levels = vec![Self {
            launch: Launch::new(spec.batch.div_ceil(width) * groups, threads, each.shared_bytes)?
                .overlapping(),
            parameters: LevelParameters {
                exchange,
                above,
                batch: spec.batch as i64,
                partitions: partitions as u32,
                run_partitions: run_partitions as u32,
                width: width as u32,
                lanes: each.lanes as u32,
                groups: Divisor::new(groups),
                descends: 0,
            },
        }];
        if groups > 1 {
            levels.extend(Self::all(spec, above, groups, across, end)?);
        }
        Ok(levels)
    }

    /// The same level, for a part of the batch.
    pub fn covering(mut self, part: &Spec) -> Self {
        let LevelParameters { width, partitions, run_partitions, .. } = self.parameters;
        self.launch.blocks = part.batch.div_ceil(width as usize) as u32 * partitions.div_ceil(run_partitions);
        self.parameters.batch = part.batch as i64;
        self
    }

    /// The same level, once the one above has been solved.
    pub fn descending(mut self) -> Self {
        self.parameters.descends = 1;
        self
    }

    pub fn parameters(&self, scratch: CUdeviceptr) -> LevelParameters {
        let LevelParameters { exchange, above, .. } = self.parameters;
        LevelParameters { exchange: exchange.at(scratch), above: above.at(scratch), ..self.parameters }
    }
}
