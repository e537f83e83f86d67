//! Whether threads share a system that needs pivoting, and the tree that they solve it as.

use bytemuck::{Pod, Zeroable};

use super::estimate::{sharing_us, walking_us};
use super::recipe::is_large;
use super::systems::RHS;
use super::tiling::{WARP, systems_first};
use crate::cuda::Limits;
use crate::cuda::kernel::SECTOR;
use crate::problem::Spec;

pub(super) const LEAF_ROWS: usize = 8;
/// The most systems that a warp takes at once.
pub(super) const LARGEST_GROUP: usize = 8;
/// The size of `Tickets` in kernels/solve/turns.cuh.
pub(super) const TICKETS_BYTES: usize = 3 * size_of::<u32>();
/// One thread walks this many rows about as soon as a warp would solve them.
const MOST_ROWS_TO_WALK: usize = 32;
/// The trees of fewer systems take no more room than the checkpoints of one.
const MANY_SYSTEMS: usize = 10;

/// What a plan's scratch may take: a tenth of the input, or 64 MiB if that is more.
pub(super) fn scratch_allowance(spec: &Spec) -> usize {
    let input_bytes = spec.arrays[..=RHS]
        .iter()
        .map(|array| array.reach.len() * array.element.size())
        .fold(0, usize::saturating_add);
    (input_bytes / 10).max(64 << 20)
}

/// Who shares a system before one thread has to walk it. It depends on the problem alone, never on how many
/// systems are rejected, since each way rounds differently. Mirrors `Sharing` in kernels/solve/band.cuh.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sharing {
    Nobody,
    /// Some or all of a warp's.
    Lanes,
    Grid,
}

impl Sharing {
    fn for_size(spec: &Spec) -> Self {
        match spec.n {
            ..=MOST_ROWS_TO_WALK => Self::Nobody,
            n if n <= WARP * LEAF_ROWS => Self::Lanes,
            // Only narrow input beside a shared matrix leaves too little room for the trees.
            _ if spec.batch >= MANY_SYSTEMS && global_bytes(spec) > scratch_allowance(spec) => Self::Nobody,
            _ => Self::Grid,
        }
    }

    /// Rejected systems are taken to be few, so what counts is how long one of them takes. But if all are, sharing
    /// must not be many times slower than walking them.
    pub fn for_repair(spec: &Spec, limits: &Limits) -> Self {
        match Self::for_size(spec) {
            Self::Grid if sharing_us(spec, limits) > 4.0 * walking_us(spec, limits) => Self::Nobody,
            sharing => sharing,
        }
    }

    /// A thread to each system does less work, but needs many systems to fill the device.
    pub fn for_every_system(spec: &Spec, limits: &Limits) -> Self {
        if sharing_us(spec, limits) < walking_us(spec, limits) { Self::for_size(spec) } else { Self::Nobody }
    }

    /// Only a thread that walks a system can use its factors, which does not pay for a few long ones.
    pub fn for_factored(spec: &Spec, limits: &Limits) -> Self {
        match Self::for_every_system(spec, limits) {
            Self::Grid => Self::Grid,
            Self::Nobody | Self::Lanes => Self::Nobody,
        }
    }
}

/// Mirrors `Trees` in kernels/solve/job.cuh.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Trees {
    nodes: u64,
    tickets: u64,
    leaves: i64,
    root_level: u32,
    systems_first: u32,
    lanes: u32,
    group: u32,
}

impl Trees {
    pub fn new(spec: &Spec) -> Self {
        let (leaves, systems_first) = (spec.n.div_ceil(LEAF_ROWS), systems_first(spec));
        // A group that fills sectors needs more shared memory than an idle launch for a small problem should ask for.
        let to_fill_sectors =
            if systems_first && is_large(spec) { SECTOR / spec.arithmetic.size() } else { 1 };
        Self {
            nodes: 0,
            tickets: 0,
            leaves: leaves as i64,
            root_level: inner_widths(spec).count() as u32 + 1,
            systems_first: systems_first.into(),
            lanes: leaves.min(WARP).next_power_of_two() as u32,
            group: (WARP / leaves).max(to_fill_sectors).min(LARGEST_GROUP) as u32,
        }
    }

    /// The grid needs the addresses of `global_bytes` for its nodes, and of `TICKETS_BYTES` of zeros.
    pub fn at(self, nodes: u64, tickets: u64) -> Self {
        Self { nodes, tickets, ..self }
    }

    /// Where lanes share, the leaves of one warp's group.
    pub fn shared_bytes(&self, spec: &Spec) -> usize {
        self.group as usize * self.leaves as usize * node_bytes(spec)
    }
}

/// A node holds two equations, each of four entries and a right-hand side.
pub(super) fn node_bytes(spec: &Spec) -> usize {
    10 * spec.arithmetic.size()
}

/// Where the grid shares, the nodes of every system.
pub(super) fn global_bytes(spec: &Spec) -> usize {
    inner_widths(spec).sum::<usize>().saturating_mul(node_bytes(spec)).saturating_mul(spec.batch)
}

/// The nodes of each level between the leaves and the root.
fn inner_widths(spec: &Spec) -> impl Iterator<Item = usize> {
    let widths = std::iter::successors(Some(spec.n.div_ceil(LEAF_ROWS)), |width| Some(width.div_ceil(WARP)));
    widths.skip(1).take_while(|&width| width > 1)
}
