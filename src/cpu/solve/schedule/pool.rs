//! The workers of a plan, one for each thread that its panels can occupy.

use rayon::prelude::*;

use super::call::{Call, Panel, Task};
use super::panels::Panels;
use crate::cpu::buffer::HostPointer;
use crate::cpu::solve::check::Tally;
use crate::cpu::solve::methods::Slot;
use crate::problem::{Bound, Given, Spec};
use crate::{Error, Result};

/// One thread's scratch and method, with its types erased.
pub trait Worker: Send + Sync {
    /// Forgets whatever it kept of the last call's arrays.
    fn begin(&mut self) {}

    /// Takes a panel to its answers and statuses, while it fetches the `next`.
    fn solve_panel(&mut self, panel: &Panel, next: Option<&Panel>, tally: &mut Tally);

    /// Solves panels of the call until none is left.
    fn solve(&mut self, call: &Call) -> Tally {
        let mut tally = Tally::default();
        self.begin();
        while let Some(mut panels) = call.take_share().map(Iterator::peekable) {
            while let Some(panel) = panels.next() {
                match call.is_second {
                    true => {
                        panel.runs_left().for_each(|run| self.solve_panel(&run, panels.peek(), &mut tally))
                    }
                    false => self.solve_panel(&panel, panels.peek(), &mut tally),
                }
            }
        }
        tally
    }

    /// Fills the slots of the matrices that need pivoting, in the order of their statuses, and counts the bytes of
    /// their factors. It touches only the diagonals.
    fn factor(&mut self, _: &Call, _: &[Slot]) -> Result<usize> {
        Err(Error::invalid("factors need a worker that holds whole systems"))
    }

    fn scratch_bytes(&self) -> usize;
}

/// How workers hold their systems. Using factors needs whole ones.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WorkerKind {
    Whole,
    Long,
    OnePass,
    Streaming,
}

pub struct WorkerPool {
    pub panels: Panels,
    pub kind: WorkerKind,
    workers: Vec<Box<dyn Worker>>,
}

impl WorkerPool {
    pub fn new<W: Worker + 'static>(
        panels: Panels,
        kind: WorkerKind,
        make: impl Fn() -> Result<W>,
    ) -> Result<Self> {
        let workers = (0..panels.threads).map(|_| Ok(Box::new(make()?) as _)).collect::<Result<_>>()?;
        Ok(Self { panels, kind, workers })
    }

    pub fn scratch_bytes(&self) -> usize {
        self.workers.iter().map(|worker| worker.scratch_bytes()).sum()
    }

    /// For the spec that it was made for, or a part of that.
    pub fn panels_of(&self, spec: &Spec) -> Panels {
        if spec.is_part() { self.panels.covering(spec) } else { self.panels }
    }

    /// Does a task that has no statuses.
    ///
    /// # Safety
    /// As for `Call::new`. The workers must be able to do the task.
    pub unsafe fn perform(&mut self, task: Task, spec: &Spec, buffers: &Given<Bound<HostPointer>>) {
        // SAFETY: the caller's promise.
        let mut call = unsafe { Call::new(spec, buffers, self.panels_of(spec), &[], None) };
        call.task = task;
        self.run(call.panels.threads, |worker| worker.solve(&call), Tally::plus);
    }

    /// Has `threads` workers do `work` at once, and combines what they give back.
    pub fn run<T: Send>(
        &mut self,
        threads: usize,
        work: impl Fn(&mut dyn Worker) -> T + Sync,
        combine: fn(T, T) -> T,
    ) -> T {
        let work = |worker: &mut Box<dyn Worker>| work(&mut **worker);
        match &mut self.workers[..threads] {
            [only] => work(only),
            several => several.par_iter_mut().map(work).reduce_with(combine).expect("a pool has a worker"),
        }
    }
}
