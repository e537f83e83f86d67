//! A block: which of its threads runs next, and its barrier.

use std::mem::take;
use std::rc::Rc;

use super::cluster::ClusterBarrier;
use super::fiber::{Fiber, Stacks};
use super::report::{Fault, Trace};
use super::thread::{Place, Request, Thread};
use super::warp::{Warp, lanes_of};
use super::{Grid, WARP};
use crate::driver::Code;

pub struct Block {
    place: Rc<Place>,
    warps: Vec<Warp>,
    /// A mask of the warps that have a lane ready.
    ready_warps: u32,
    alive: usize,
    barrier: Barrier,
    /// For each thread that has arrived at the cluster's barrier and has yet to wait, the phase that it arrived in.
    arrivals: Vec<Option<u64>>,
    // These are dropped before their stacks.
    fibers: Vec<Fiber>,
    _stacks: Stacks,
}

#[derive(Default)]
struct Barrier {
    arrived: usize,
    votes: u64,
    /// Of the call that the latest thread has made.
    line: u32,
    latest: usize,
}

impl Block {
    pub fn new(place: Place) -> Self {
        let threads = place.grid.launch.threads();
        let (place, stacks) = (Rc::new(place), Stacks::new(threads));
        let start = |number| {
            let place = place.clone();
            // SAFETY: each thread has its own stack, and the block owns both.
            unsafe { stacks.start(number, move |yielder| Thread::run(yielder, &place, number)) }
        };
        let fibers = (0..threads).map(start).collect();
        let warps: Vec<_> =
            (0..threads).step_by(WARP).map(|first| Warp::new(WARP.min(threads - first))).collect();
        Self {
            place,
            ready_warps: u32::MAX >> (WARP - warps.len()),
            warps,
            alive: threads,
            barrier: Barrier::default(),
            arrivals: vec![None; threads],
            fibers,
            _stacks: stacks,
        }
    }

    pub fn is_ready(&self) -> bool {
        self.ready_warps != 0
    }

    /// Makes ready the lanes that `lanes` takes from each warp.
    pub fn release(&mut self, mut lanes: impl FnMut(&mut Warp) -> u32) {
        for (index, warp) in self.warps.iter_mut().enumerate() {
            warp.ready |= lanes(warp);
            self.ready_warps |= u32::from(warp.ready != 0) << index;
        }
    }

    /// Runs for a while. In some turns warps keep abreast, and in others each runs as far ahead as it can.
    pub fn run(&mut self, grid: &Grid, cluster: &mut ClusterBarrier) -> Result<(), Fault> {
        let place = self.place.clone();
        let shared = place.own_shared();
        shared.exists.set(true);
        shared.swap_static(&grid.static_shared);
        let (keeps_to_warp, mut warp) = (!grid.one_in(4), grid.bit_of(self.ready_warps));
        let phase = cluster.phase;
        for _ in 0..=grid.below(8 * self.fibers.len()) {
            if !self.is_ready() || cluster.phase != phase {
                break;
            }
            if !keeps_to_warp || self.warps[warp].ready == 0 {
                warp = grid.bit_of(self.ready_warps);
            }
            self.step(grid, warp * WARP + grid.bit_of(self.warps[warp].ready), cluster)?;
            self.ready_warps &= !(u32::from(self.warps[warp].ready == 0) << warp);
        }
        shared.swap_static(&grid.static_shared);
        shared.exists.set(self.alive > 0);
        Ok(())
    }

    fn step(&mut self, grid: &Grid, thread: usize, cluster: &mut ClusterBarrier) -> Result<(), Fault> {
        let (warp, lane) = (&mut self.warps[thread / WARP], thread % WARP);
        let bit = 1 << lane;
        warp.ready &= !bit;
        match self.fibers[thread].resume(Some(warp.results[lane])) {
            Request::Pause => warp.ready |= bit,
            Request::Sleep => warp.asleep |= bit,
            Request::Warp(call) => warp.join(lane, call),
            Request::Barrier { line, predicate } => {
                let Barrier { arrived, votes, latest, .. } = self.barrier;
                warp.at_barrier |= bit;
                if arrived > 0 && line != self.barrier.line {
                    return Err(
                        self.misuse("threads of one block wait at different barriers", [latest, thread])
                    );
                }
                self.barrier = Barrier {
                    arrived: arrived + 1,
                    votes: votes + u64::from(predicate),
                    line,
                    latest: thread,
                };
                self.try_to_open_barrier();
            }
            Request::ClusterArrive => {
                warp.ready |= bit;
                if self.arrivals[thread].replace(cluster.phase).is_some() {
                    return Err(self.misuse("a thread arrives twice at its cluster's barrier", [thread]));
                }
                cluster.arrive();
            }
            Request::ClusterWait => match self.arrivals[thread].take() {
                Some(phase) if phase < cluster.phase => warp.ready |= bit,
                Some(_) => warp.at_cluster_barrier |= bit,
                None => return Err(self.misuse("a thread waits for its cluster without arriving", [thread])),
            },
            Request::Exit => {
                warp.exit(lane);
                self.alive -= 1;
                self.try_to_open_barrier();
                cluster.exit(self.arrivals[thread] == Some(cluster.phase));
                grid.has_progressed.set(true);
            }
            Request::Fault(fault) => return Err(*fault),
        }
        Ok(())
    }

    fn try_to_open_barrier(&mut self) {
        if self.barrier.arrived == self.alive {
            let votes = take(&mut self.barrier).votes;
            self.release(|warp| {
                warp.results.fill(votes);
                take(&mut warp.at_barrier)
            });
        }
    }

    fn misuse<const COUNT: usize>(&mut self, summary: &str, threads: [usize; COUNT]) -> Fault {
        let traces = threads.into_iter().flat_map(|thread| self.trace(thread)).collect();
        Fault { code: Code::ILLEGAL_INSTRUCTION, summary: summary.to_owned(), traces }
    }

    /// Where a thread has stopped. It cannot go on afterwards.
    fn trace(&mut self, thread: usize) -> Vec<Trace> {
        match self.fibers[thread].resume(None) {
            Request::Fault(fault) => fault.traces,
            _ => unreachable!("a thread that is asked where it is says so"),
        }
    }

    pub fn stuck_threads(&mut self) -> Vec<Trace> {
        let threads = self.warps.iter().enumerate();
        let threads =
            threads.flat_map(|(index, warp)| lanes_of(warp.alive).map(move |lane| index * WARP + lane));
        threads.collect::<Vec<_>>().into_iter().flat_map(|thread| self.trace(thread)).collect()
    }
}
