//! What the lanes of a warp do together.

use super::WARP;
use crate::POISON;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Operation {
    #[default]
    Meet,
    Ballot,
    Shuffle,
}

/// One lane's call.
#[derive(Clone, Copy, Default)]
pub struct Collective {
    pub operation: Operation,
    pub source: u8,
    pub mask: u32,
    pub value: u64,
}

/// Sets of lanes are masks. A live lane that is in none of the others waits for its block or its cluster.
#[derive(Default)]
pub struct Warp {
    pub alive: u32,
    pub ready: u32,
    pub asleep: u32,
    pub at_barrier: u32,
    pub at_cluster_barrier: u32,
    in_collective: u32,
    calls: [Collective; WARP],
    /// What each lane is told when it goes on.
    pub results: [u64; WARP],
}

pub fn lanes_of(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

impl Warp {
    pub fn new(lanes: usize) -> Self {
        let alive = u32::MAX >> (WARP - lanes);
        Self { alive, ready: alive, ..Self::default() }
    }

    pub fn join(&mut self, lane: usize, call: Collective) {
        self.calls[lane] = call;
        self.in_collective |= 1 << lane;
        self.try_to_complete(call);
    }

    /// A collective does not wait for lanes that have gone.
    pub fn exit(&mut self, lane: usize) {
        self.alive &= !(1 << lane);
        for waiting in lanes_of(self.in_collective) {
            self.try_to_complete(self.calls[waiting]);
        }
    }

    /// Lanes that disagree on the operation or the mask wait for ever.
    fn try_to_complete(&mut self, Collective { operation, mask, .. }: Collective) {
        let members = mask & self.alive;
        let agrees = |lane: usize| self.calls[lane].operation == operation && self.calls[lane].mask == mask;
        if members & !self.in_collective != 0 || !lanes_of(members).all(agrees) {
            return;
        }
        let ballot = lanes_of(members).fold(0, |ballot, lane| ballot | (self.calls[lane].value & 1) << lane);
        for lane in lanes_of(members) {
            let source = usize::from(self.calls[lane].source);
            self.results[lane] = match operation {
                Operation::Meet | Operation::Ballot => ballot,
                Operation::Shuffle if members >> source & 1 == 1 => self.calls[source].value,
                Operation::Shuffle => u64::from(POISON) * 0x0001_0001_0001_0001,
            };
        }
        self.in_collective &= !members;
        self.ready |= members;
    }
}
