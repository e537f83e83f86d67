//! Runs a launch on the calling host thread, a few clusters at a time. Without clusters, each block is its own.
//!
//! A thread runs until it asks for something that involves others. Which one runs next is random, and follows from
//! the seed and from how many launches the host thread has made.

mod access;
mod block;
mod calls;
mod cluster;
mod fiber;
mod report;
mod shared;
mod thread;
mod warp;

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use fastrand::Rng;

use crate::driver::{Allocation, Code, Launch, allocations};
use cluster::Cluster;
use report::Fault;

const WARP: usize = 32;
/// The clusters that run at once, unless they all wait for more.
const FEW_CLUSTERS: Range<usize> = 1..5;
/// If every thread waits, and the sleepers are woken this often without writing to global memory or finishing, they
/// are taken to wait for blocks that have not started.
const ROUNDS_TO_START_MORE: usize = 4;
/// And if no more can start, it is a deadlock after this many polls. A thread that only reads looks the same as one
/// that spins, so this must be more than any test reads between two writes.
const POLLS_TO_DEADLOCK: usize = 1 << 23;

/// What all the threads of a launch have in common.
struct Grid {
    launch: Arc<Launch>,
    arguments: Vec<*const c_void>,
    allocations: Vec<Arc<Allocation>>,
    /// Where the block that is running has its static shared memory.
    static_shared: Range<usize>,
    has_progressed: Cell<bool>,
    /// Sleeps, and accesses on which a thread might be spinning.
    polls: Cell<usize>,
    random: RefCell<Rng>,
}

impl Grid {
    fn below(&self, bound: usize) -> usize {
        self.random.borrow_mut().u32(..bound as u32) as usize
    }

    fn one_in(&self, count: usize) -> bool {
        self.below(count) == 0
    }

    /// The position of a random one of the bits that are set.
    fn bit_of(&self, bits: u32) -> usize {
        let start = self.below(WARP);
        (bits.rotate_right(start as u32).trailing_zeros() as usize + start) % WARP
    }
}

pub fn run(launch: &Arc<Launch>) -> Result<(), Code> {
    thread_local! {
        static SEEDS: RefCell<Rng> = RefCell::new(Rng::with_seed(crate::setting("EMULATOR_SEED", 0)));
    }
    let grid = Rc::new(Grid {
        launch: launch.clone(),
        arguments: launch.arguments.iter().map(|argument| argument.as_ptr().cast()).collect(),
        allocations: allocations(),
        static_shared: launch.function.module.static_shared(),
        has_progressed: Cell::new(false),
        polls: Cell::new(0),
        random: RefCell::new(SEEDS.with_borrow_mut(Rng::fork)),
    });
    let outcome = run_clusters(&grid);
    // SAFETY: it only writes out what the kernel has printed.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    outcome.map_err(|fault| fault.code.fault(&fault.describe(launch)))
}

/// Clusters start in the order of their numbers, as on the hardware.
fn run_clusters(grid: &Rc<Grid>) -> Result<(), Fault> {
    let (launch, mut running) = (&grid.launch, Vec::<Cluster>::new());
    let (mut waiting, most) = (0..launch.blocks() / launch.cluster, launch.resident_clusters());
    let (mut at_once, mut idle_rounds) = (FEW_CLUSTERS.start + grid.below(FEW_CLUSTERS.len()), 0);
    loop {
        let room = at_once.saturating_sub(running.len());
        running.extend(waiting.by_ref().take(room).map(|number| Cluster::new(grid, number)));
        if running.is_empty() {
            return Ok(());
        }
        let (count, first) = (running.len(), grid.below(running.len()));
        if let Some(next) = (first..count).chain(0..first).find(|&index| running[index].is_ready()) {
            running[next].run(grid)?;
            if running[next].has_finished() {
                running.swap_remove(next);
            } else if grid.one_in(4) {
                running[grid.below(count)].wake_sleepers();
            }
            continue;
        }
        idle_rounds += 1;
        if grid.has_progressed.take() {
            idle_rounds = 0;
            grid.polls.set(0);
        }
        running.iter_mut().for_each(Cluster::wake_sleepers);
        if idle_rounds >= ROUNDS_TO_START_MORE && at_once < most && !waiting.is_empty() {
            (at_once, idle_rounds) = (most.min(2 * at_once), 0);
        } else if idle_rounds > ROUNDS_TO_START_MORE
            && (grid.polls.get() >= POLLS_TO_DEADLOCK || !running.iter().any(Cluster::is_ready))
        {
            return Err(Fault::deadlock(running.iter_mut().flat_map(Cluster::stuck_threads)));
        }
    }
}
