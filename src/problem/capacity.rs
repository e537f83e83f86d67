//! Plans that take any extent along one axis, up to the one that they were made for.

use std::sync::atomic::{AtomicUsize, Ordering};

/// An axis whose planned extent is the most that a call may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Capacity {
    pub extent: usize,
    /// Less than `extent` only in the spec of one call.
    pub used: usize,
    /// What a step along the axis adds to the index of a status or a mean, or 0 if they do not vary along it.
    pub result_stride: usize,
}

impl Capacity {
    /// `results` are the axes of `shape` that statuses or means have.
    pub fn new(shape: &[usize], axis: usize, results: impl Fn(usize) -> bool) -> Self {
        let later = (axis + 1..shape.len()).filter(|&later| results(later)).map(|later| shape[later]);
        let result_stride = if results(axis) { later.product() } else { 0 };
        Self { extent: shape[axis], used: shape[axis], result_stride }
    }

    pub fn is_part(&self) -> bool {
        self.used < self.extent
    }

    /// What is used of `count` things, of which each step along the axis has as many.
    pub fn share_of(&self, count: usize) -> usize {
        if self.is_part() { count / self.extent * self.used } else { count }
    }

    /// How many of the `count` planned results there are up to the last that is used.
    pub fn span_of(&self, count: usize) -> usize {
        count.saturating_sub((self.extent - self.used) * self.result_stride)
    }

    /// Results keep their planned places, so this drops those of the unused part.
    pub fn keep_used<T>(&self, results: &mut Vec<T>) {
        if self.is_part() && self.result_stride > 0 {
            let mut indices = 0..;
            results.retain(|_| {
                indices.next().is_some_and(|at| at / self.result_stride % self.extent < self.used)
            });
        }
    }
}

/// Whether a plan has run, and how much of its capacity that used. Graphs set it through a shared reference.
pub(crate) struct LastRun(AtomicUsize);

impl LastRun {
    const NEVER: usize = usize::MAX;

    pub fn never() -> Self {
        Self(AtomicUsize::new(Self::NEVER))
    }

    pub fn set(&self, capacity: Option<Capacity>) {
        self.0.store(capacity.map_or(0, |capacity| capacity.used), Ordering::Release);
    }

    /// The extent that it used, which means nothing in a plan with no capacity.
    pub fn get(&self) -> Option<usize> {
        Some(self.0.load(Ordering::Acquire)).filter(|&used| used != Self::NEVER)
    }
}
