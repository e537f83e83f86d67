//! The blocks that start together, and their barrier.

use std::mem::take;
use std::rc::Rc;

use super::Grid;
use super::block::Block;
use super::report::{Fault, Trace};
use super::shared::SharedMemory;
use super::thread::Place;

pub struct Cluster {
    blocks: Vec<Block>,
    barrier: ClusterBarrier,
}

/// A phase ends when every thread that is left has arrived.
pub struct ClusterBarrier {
    pub phase: u64,
    arrived: usize,
    alive: usize,
}

impl ClusterBarrier {
    pub fn arrive(&mut self) {
        self.arrived += 1;
        self.try_to_end_phase();
    }

    pub fn exit(&mut self, has_arrived: bool) {
        self.alive -= 1;
        self.arrived -= usize::from(has_arrived);
        self.try_to_end_phase();
    }

    fn try_to_end_phase(&mut self) {
        if self.arrived == self.alive {
            (self.phase, self.arrived) = (self.phase + 1, 0);
        }
    }
}

impl Cluster {
    pub fn new(grid: &Rc<Grid>, number: usize) -> Self {
        let (launch, size) = (&grid.launch, grid.launch.cluster);
        let shared: Rc<[_]> =
            (0..size).map(|_| SharedMemory::new(grid.static_shared.len(), launch.dynamic_bytes)).collect();
        let place =
            |rank| Place { grid: grid.clone(), block: number * size + rank, shared: shared.clone(), rank };
        Self {
            blocks: (0..size).map(place).map(Block::new).collect(),
            barrier: ClusterBarrier { phase: 0, arrived: 0, alive: size * launch.threads() },
        }
    }

    pub fn has_finished(&self) -> bool {
        self.barrier.alive == 0
    }

    pub fn is_ready(&self) -> bool {
        self.blocks.iter().any(Block::is_ready)
    }

    /// Runs one of the blocks that are ready, for a while.
    pub fn run(&mut self, grid: &Grid) -> Result<(), Fault> {
        let ready = self.blocks.iter().rev().fold(0, |ready, block| ready << 1 | u32::from(block.is_ready()));
        let phase = self.barrier.phase;
        self.blocks[grid.bit_of(ready)].run(grid, &mut self.barrier)?;
        if self.barrier.phase != phase {
            self.blocks.iter_mut().for_each(|block| block.release(|warp| take(&mut warp.at_cluster_barrier)));
        }
        Ok(())
    }

    pub fn wake_sleepers(&mut self) {
        self.blocks.iter_mut().for_each(|block| block.release(|warp| take(&mut warp.asleep)));
    }

    pub fn stuck_threads(&mut self) -> impl Iterator<Item = Trace> {
        self.blocks.iter_mut().flat_map(Block::stuck_threads)
    }
}
