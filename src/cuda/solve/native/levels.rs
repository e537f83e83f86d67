//! The launches that couple and judge the pieces of long systems. Mirrors kernels/solve/level.cuh.

use bytemuck::{Pod, Zeroable};
use cudarc::driver::sys::CUdeviceptr;

use super::mail::{Post, SYSTEMS_TO_A_SECTOR};
use super::tiling::{Run, Sizes, WARP};
use crate::Result;
use crate::cuda::driver::compile::mirror::mirror;
use crate::cuda::driver::kernel::{Divisor, Launch};
use crate::problem::Spec;

pub(super) const MOST_THREADS: usize = 256;
/// Every device gives a block this much.
const MOST_SHARED_BYTES: usize = 48 << 10;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct LevelParameters {
    post: Post,
    above: Post,
    batch: i64,
    pieces: u32,
    run_pieces: u32,
    width: u32,
    lanes: u32,
    runs: Divisor,
    descends: u32,
}
mirror!(LevelParameters: post, above, batch, pieces, run_pieces, width, lanes, runs, descends);

/// The pieces of every system, cut into runs that a block can hold.
#[derive(Clone, Copy, Debug)]
pub(super) struct Level {
    pub launch: Launch,
    parameters: LevelParameters,
}

impl Level {
    /// From the level of `post`'s pieces up to one with a single run. The posts of the upper levels are added to
    /// the scratch at `end`.
    pub fn all(spec: &Spec, post: Post, pieces: usize, across: bool, end: &mut usize) -> Result<Vec<Self>> {
        let most_slots = MOST_SHARED_BYTES / Sizes::of(spec).slot;
        let sectors = (most_slots / (pieces + 2) / SYSTEMS_TO_A_SECTOR).clamp(1, WARP / SYSTEMS_TO_A_SECTOR);
        let width = if across { sectors * SYSTEMS_TO_A_SECTOR } else { 1 };
        let longest_run = most_slots / width - 2;
        // Levels follow one another, so they are soonest done with runs of one length.
        let count = (pieces.max(2) - 1).ilog(longest_run) + 1;
        let run_pieces = (1..longest_run).find(|run| run.pow(count) >= pieces).unwrap_or(longest_run);
        let run = Run::new(spec, width, run_pieces, MOST_THREADS);
        let threads = (width * run.lanes).next_multiple_of(WARP);

        let runs = pieces.div_ceil(run_pieces);
        let above = if runs > 1 { Post::new(spec, runs, across, end) } else { Post::default() };
        let mut levels = vec![Self {
            launch: Launch::new(spec.batch.div_ceil(width) * runs, threads, run.shared_bytes)?.overlapping(),
            parameters: LevelParameters {
                post,
                above,
                batch: spec.batch as i64,
                pieces: pieces as u32,
                run_pieces: run_pieces as u32,
                width: width as u32,
                lanes: run.lanes as u32,
                runs: Divisor::new(runs),
                descends: 0,
            },
        }];
        if runs > 1 {
            levels.extend(Self::all(spec, above, runs, across, end)?);
        }
        Ok(levels)
    }

    /// The same level, once the one above has been solved.
    pub fn descending(mut self) -> Self {
        self.parameters.descends = 1;
        self
    }

    pub fn parameters(&self, scratch: CUdeviceptr) -> LevelParameters {
        let LevelParameters { post, above, .. } = self.parameters;
        LevelParameters { post: post.at(scratch), above: above.at(scratch), ..self.parameters }
    }
}
