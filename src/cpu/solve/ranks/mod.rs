//! What the CPU does for a rank.

mod share;

use bytemuck::cast_slice;

use super::math::{Number, Real};
use super::memory::{Entries, System};
use super::schedule::{Call, Panel, Panels, Records, Task, WorkerPool};
use super::solver::check_strategy;
use super::workers::{Purpose, choose_workers};
use crate::cpu::buffer::HostPointer;
use crate::cpu::device::Cpu;
use crate::error::try_vec;
use crate::problem::{Bound, Given, Spec};
use crate::ranks::engine::{RankEngine, Window};
use crate::ranks::split::{Message, Split};
use crate::{ElementType, Operand, Result};

pub struct CpuRank {
    spec: Spec,
    split: Split,
    /// `None` if the rank has no rows.
    pool: Option<WorkerPool>,
    typed: Typed,
    outgoing: Vec<u8>,
    reduced: Vec<u8>,
    incoming: Vec<u8>,
}

/// The work that takes one system at a time, in the problem's types.
struct Typed {
    solve_share: unsafe fn(&Spec, &Split, [Records; 3]),
    check_share: unsafe fn(&Spec, &Split, Records) -> Vec<usize>,
    copy_row: fn(&System, usize, &mut [u8]),
}

impl Typed {
    fn in_precision<R: Real>(spec: &Spec) -> Self {
        match (spec.matrix_arithmetic().is_complex(), spec.arithmetic.is_complex()) {
            (true, _) => Self::in_parts::<R, 2, 2>(),
            (false, true) => Self::in_parts::<R, 1, 2>(),
            (false, false) => Self::in_parts::<R, 1, 1>(),
        }
    }

    fn in_parts<R: Real, const M: usize, const X: usize>() -> Self {
        let copy_row = |system: &System, i, to: &mut [u8]| {
            let row = system.row::<R, X, X>(i);
            let words = [row.lower, row.diag, row.upper, row.rhs].map(|Number(parts)| parts);
            to.copy_from_slice(cast_slice(words.as_flattened()));
        };
        Self { solve_share: share::solve::<R, M, X>, check_share: share::check::<R, X>, copy_row }
    }
}

impl CpuRank {
    pub(crate) fn new(spec: &Spec, split: &Split) -> Result<Self> {
        check_strategy(spec)?;
        Ok(Self {
            spec: spec.clone(),
            split: split.clone(),
            pool: if spec.is_empty() { None } else { choose_workers(spec, Purpose::Rank)? },
            typed: match spec.arithmetic.real() {
                ElementType::F32 => Typed::in_precision::<f32>(spec),
                _ => Typed::in_precision::<f64>(spec),
            },
            outgoing: try_vec(0, split.most_bytes(spec))?,
            reduced: try_vec(0, split.bytes(spec, Message::Reduced))?,
            incoming: try_vec(0, split.most_bytes(spec))?,
        })
    }

    fn outgoing(&mut self, message: Message) -> Records {
        Records::new(&mut self.outgoing, message.record_bytes(&self.spec))
    }

    fn incoming(&mut self, message: Message) -> Records {
        let bytes = message.record_bytes(&self.spec);
        Records::new(self.on_host(message).1, bytes)
    }

    /// # Safety
    /// As for the methods of `RankEngine`, and the task's records must be this one's.
    unsafe fn perform(&mut self, task: Task, buffers: &Given<Bound<HostPointer>>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.pool.as_mut().expect("the rank has rows").perform(task, &self.spec, buffers) };
        Ok(())
    }

    /// Visits each system of a window, with the number of its first row in host memory.
    ///
    /// # Safety
    /// As for `RankEngine::gather`.
    unsafe fn visit(
        &self,
        buffers: &Given<Bound<HostPointer>>,
        window: &Window,
        mut visit: impl FnMut(Panel, usize),
    ) {
        // SAFETY: the caller's promise. No panel is taken but one system's at a time.
        unsafe {
            let call = Call::new(&self.spec, buffers, Panels::default(), &[], None);
            for (place, &system) in window.systems.iter().enumerate() {
                visit(call.system(system), place * window.pitch);
            }
        }
    }
}

impl RankEngine<Cpu> for CpuRank {
    unsafe fn reduce(&mut self, buffers: &Given<Bound<HostPointer>>, message: Message) -> Result<()> {
        let task = Task::Reduce(self.outgoing(message));
        // SAFETY: the caller's promise.
        unsafe { self.perform(task, buffers) }
    }

    fn solve_share(&mut self, message: Message) -> Result<()> {
        let reduced = self.incoming(Message::Reduced);
        let sides = if message == Message::Reduced { reduced } else { self.incoming(message) };
        let records = [reduced, sides, self.outgoing(Message::Interfaces)];
        // SAFETY: the buffers are this one's own, and the outgoing one is apart.
        unsafe { (self.typed.solve_share)(&self.spec, &self.split, records) };
        Ok(())
    }

    unsafe fn substitute(&mut self, buffers: &Given<Bound<HostPointer>>) -> Result<()> {
        let task = Task::Substitute(self.incoming(Message::Interfaces), self.outgoing(Message::Residuals));
        // SAFETY: the caller's promise.
        unsafe { self.perform(task, buffers) }
    }

    fn check_share(&mut self) -> Result<Vec<usize>> {
        let residuals = self.incoming(Message::Residuals);
        // SAFETY: the buffer is this one's own.
        Ok(unsafe { (self.typed.check_share)(&self.spec, &self.split, residuals) })
    }

    fn on_host(&mut self, message: Message) -> (&[u8], &mut [u8]) {
        let bytes = self.split.bytes(&self.spec, message);
        let incoming = if message == Message::Reduced { &mut self.reduced } else { &mut self.incoming };
        (&self.outgoing[..bytes], &mut incoming[..bytes])
    }

    fn scratch_bytes(&self) -> usize {
        let messages = self.outgoing.len() + self.reduced.len() + self.incoming.len();
        messages + self.pool.as_ref().map_or(0, WorkerPool::scratch_bytes)
    }

    unsafe fn gather(
        &mut self,
        buffers: &Given<Bound<HostPointer>>,
        window: &Window,
        to: &mut [u8],
    ) -> Result<()> {
        let bytes = Operand::INPUTS.len() * self.spec.arithmetic.size();
        let copy = |panel: Panel, first| {
            let (system, places) = (System::new(&panel, 0), to[first * bytes..].chunks_exact_mut(bytes));
            window.rows.clone().zip(places).for_each(|(i, place)| (self.typed.copy_row)(&system, i, place));
        };
        // SAFETY: the caller's promise.
        unsafe { self.visit(buffers, window, copy) };
        Ok(())
    }

    unsafe fn scatter(
        &mut self,
        buffers: &Given<Bound<HostPointer>>,
        window: &Window,
        from: &[u8],
    ) -> Result<()> {
        let bytes = self.spec.arrays[Operand::Solution].element.size();
        let copy = |panel: Panel, first| {
            let solution = Entries::of(&panel, Operand::Solution);
            for (i, unknown) in window.rows.clone().zip(from[first * bytes..].chunks_exact(bytes)) {
                // SAFETY: the system has this row, and is this thread's to write.
                unsafe { solution.strided(i).copy_from_nonoverlapping(unknown.as_ptr(), bytes) };
            }
        };
        // SAFETY: the caller's promise.
        unsafe { self.visit(buffers, window, copy) };
        Ok(())
    }
}
