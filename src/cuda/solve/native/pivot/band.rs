//! The band that a serial elimination works on. Mirrors kernels/solve/pivot/serial/band.cuh.

use crate::cuda::driver::{Source, same_values};
use crate::problem::{Ends, Spec};

/// Mirrors `Task` there.
#[derive(Clone, Copy)]
pub(super) enum Task {
    Solve,
    Factor,
    Substitute,
    Repair,
}

pub(super) fn mirrors() -> String {
    same_values(&[
        ("SOLVE", Task::Solve as usize),
        ("FACTOR", Task::Factor as usize),
        ("SUBSTITUTE", Task::Substitute as usize),
        ("REPAIR", Task::Repair as usize),
    ])
}

pub(super) struct Band {
    half_width: usize,
    /// Rows between checkpoints.
    interval: usize,
    checkpoint_bytes: usize,
    n: usize,
}

impl Band {
    pub fn of(spec: &Spec) -> Self {
        let half_width = spec.form.diagonals().len() / 2 * if spec.ends == Ends::Periodic { 2 } else { 1 };
        let (value, matrix) = (spec.arithmetic.size(), spec.matrix_arithmetic().size());
        // An interval and its factors must fit in registers.
        let interval = if half_width * value >= 16 { 4 } else { 8 };
        Self {
            half_width,
            interval,
            checkpoint_bytes: half_width * (value + 2 * half_width * matrix),
            n: spec.n,
        }
    }

    /// The checkpoints of one thread. The first interval and the last need none.
    pub fn checkpoint_bytes(&self) -> usize {
        ((self.n - 1) / self.interval).saturating_sub(1) * self.checkpoint_bytes
    }

    pub fn specialise(&self, source: Source, task: Task, is_unrolled: bool) -> Source {
        source
            .constant("TASK", task as u32)
            .constant("UNROLLS_SERIAL_LU", is_unrolled)
            .constant("INTERVAL", self.interval)
            .constant("CHECKPOINT_BYTES", self.checkpoint_bytes)
    }
}

/// The bytes of one matrix's `Store::entries`, and of its `Store::swaps`.
pub fn factor_bytes(spec: &Spec) -> [usize; 2] {
    let Band { half_width, interval, .. } = Band::of(spec);
    let (intervals, planes) = (spec.n.div_ceil(interval) + 1, 3 * half_width + 1);
    [planes * interval * spec.matrix_arithmetic().size(), size_of::<u16>()].map(|bytes| intervals * bytes)
}
