//! Rejected systems are gathered whole, shared out among the ranks, and solved on their CPUs as any batch would be.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};

use super::agreement::{Fault, agree, all_gather};
use super::engine::{RankEngine, Window};
use super::phases::Progress;
use super::split::Split;
use super::{RankPlan, Transport};
use crate::error::try_vec;
use crate::problem::{Bound, Given, Spec};
use crate::{
    Arguments, Buffer, BufferMut, Cpu, Device, Error, Layout, Operand, Problem, Result, Status, View,
};

/// About the most that a rank sends at once, and the most whole systems that it holds, unless one is larger.
const WINDOW_BYTES: usize = 16 << 20;
const WORDS_OF_ROW: usize = Operand::INPUTS.len();

/// What became of the rejected systems.
#[derive(Default)]
pub(super) struct Repaired {
    pub unsolved: Vec<(usize, Status)>,
    pub solved: usize,
}

impl<D: Device> RankPlan<D> {
    /// Ends a solve, given the rejected systems of this rank's share or the fault that it has met.
    pub(super) fn finish(
        &mut self,
        transport: &mut dyn Transport,
        arguments: &mut Arguments<'_, D>,
        own: Result<Vec<usize>>,
    ) -> Result<()> {
        (self.progress, self.repaired) = (Progress::Idle, None);
        // A rank that failed has sent nothing worth keeping.
        let repaired =
            self.repair_all(transport, arguments, own).inspect_err(|_| self.has_kept_matrix = false)?;
        self.repaired = Some(repaired);
        Ok(())
    }

    fn repair_all(
        &mut self,
        transport: &mut dyn Transport,
        arguments: &mut Arguments<'_, D>,
        own: Result<Vec<usize>>,
    ) -> Result<Repaired> {
        let (call, own) = (self.call("repair"), own.and_then(|own| Ok((own, self.bind(arguments)?))));
        let counts = agree(transport, &call, own.as_ref().map(|(own, _)| own.len()).map_err(Error::clone))?;
        let ((own, buffers), most) = (own?, counts.iter().copied().max().unwrap_or(0));
        let Some(engine) = self.engine.as_mut().filter(|_| most > 0) else { return Ok(Repaired::default()) };

        let mut own: Vec<u32> = own.into_iter().map(|system| system as u32).collect();
        own.resize(most, 0);
        let lists = all_gather(transport, &own)?;
        let of_rank = |(rank, list): (usize, &[u32])| {
            list[..counts[rank]]
                .iter()
                .map(|&system| rank * self.split.share + system as usize)
                .collect::<Vec<_>>()
        };
        let rejected: Vec<usize> = lists.chunks(most).enumerate().flat_map(of_rank).collect();

        let mut repair = Repair::<D>::new(&self.spec, &self.split, engine, &buffers, rejected.len());
        if rejected.iter().any(|&system| system >= self.spec.batch) {
            repair.fault.attempt(|| Err::<(), _>(Error::of_transport("a list of systems arrived damaged")));
        }
        let mut repaired = Repaired::default();
        for systems in rejected.chunks(repair.each * transport.size()) {
            for (&system, code) in systems.iter().zip(repair.solve(transport, systems)?) {
                match Status::from_code(code) {
                    Some(Status::Solved) => repaired.solved += 1,
                    status => repaired.unsolved.push((system, status.unwrap_or(Status::NonFinite))),
                }
            }
        }
        agree(transport, &call, repair.fault.or(0)).map(|_| repaired)
    }
}

struct Repair<'a, D: Device> {
    spec: &'a Spec,
    split: &'a Split,
    engine: &'a mut D::RankEngine,
    buffers: &'a Given<Bound<D::Handle>>,
    /// The systems that a rank solves at a time, and the rows of each that a rank sends at a time.
    each: usize,
    pitch: usize,
    fault: Fault,
}

impl<'a, D: Device> Repair<'a, D> {
    fn new(
        spec: &'a Spec,
        split: &'a Split,
        engine: &'a mut D::RankEngine,
        buffers: &'a Given<Bound<D::Handle>>,
        rejected: usize,
    ) -> Self {
        let (size, fitting_rows) = (split.rows.len(), WINDOW_BYTES / WORDS_OF_ROW / spec.arithmetic.size());
        let each = (fitting_rows / split.n).clamp(1, rejected.div_ceil(size));
        let pitch =
            split.most_rows().div_ceil(split.most_rows().div_ceil(fitting_rows.div_ceil(size * each)));
        Self { spec, split, engine, buffers, each, pitch, fault: Fault::default() }
    }

    /// Solves up to `each` systems on every rank, and gives their codes. Only the transport can fail it.
    fn solve(&mut self, transport: &mut dyn Transport, systems: &[usize]) -> Result<Vec<u8>> {
        let (spec, own) = (self.spec, systems.chunks(self.each).nth(self.split.rank).map_or(0, <[_]>::len));
        let (row_bytes, x_bytes) =
            (WORDS_OF_ROW * spec.arithmetic.size(), spec.arrays[Operand::Solution].element.size());
        let room = |bytes: usize| {
            try_vec(0.0f64, own.saturating_mul(self.split.n).saturating_mul(bytes).div_ceil(8))
        };
        let mut whole = self.fault.attempt(|| Ok([room(row_bytes)?, room(x_bytes)?]));
        let buffers = |bytes| [(); 2].map(|()| vec![0u8; transport.size() * self.each * self.pitch * bytes]);
        let ([mut sent_rows, mut rows], [mut sent_x, mut x]) = (buffers(row_bytes), buffers(x_bytes));

        for first in (0..self.split.most_rows()).step_by(self.pitch) {
            if let Some(window) = self.window(systems, first) {
                // SAFETY: the buffers are the caller's, the systems exist, and there is room for `each` on every rank.
                self.fault.attempt(|| unsafe { self.engine.gather(self.buffers, &window, &mut sent_rows) });
            }
            transport.all_to_all(&sent_rows, &mut rows).map_err(Error::of_transport)?;
            if let Some([whole, _]) = &mut whole {
                for (in_message, in_whole) in self.runs(own, first, row_bytes) {
                    cast_slice_mut(whole)[in_whole].copy_from_slice(&rows[in_message]);
                }
            }
        }

        let mut codes = vec![0; self.each];
        if let Some([rows, x]) = &mut whole {
            self.fault.attempt(|| solve_whole(spec, self.split.n, rows, x, &mut codes[..own]));
        }

        for first in (0..self.split.most_rows()).step_by(self.pitch) {
            if let Some([_, whole]) = &whole {
                for (in_message, in_whole) in self.runs(own, first, x_bytes) {
                    sent_x[in_message].copy_from_slice(&cast_slice(whole)[in_whole]);
                }
            }
            transport.all_to_all(&sent_x, &mut x).map_err(Error::of_transport)?;
            if let Some(window) = self.window(systems, first) {
                // SAFETY: as for gathering.
                self.fault.attempt(|| unsafe { self.engine.scatter(self.buffers, &window, &x) });
            }
        }
        all_gather(transport, &codes)
    }

    /// This rank's rows from `first` on, if it has any.
    fn window<'s>(&self, systems: &'s [usize], first: usize) -> Option<Window<'s>> {
        let rows = first..self.spec.n.min(first + self.pitch);
        (!rows.is_empty()).then_some(Window { systems, rows, pitch: self.pitch })
    }

    /// Where each rank's rows from `first` on lie, for each of this rank's `own` systems: in a message, and in the whole systems.
    fn runs(
        &self,
        own: usize,
        first: usize,
        bytes: usize,
    ) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
        let (n, each, pitch) = (self.split.n, self.each, self.pitch);
        let starts = self.split.rows.iter().scan(0, |end, &rows| Some(std::mem::replace(end, *end + rows)));
        let holders =
            self.split.rows.iter().zip(starts).enumerate().filter(move |&(_, (&rows, _))| rows > first);
        holders.flat_map(move |(rank, (&rows, start))| {
            let run = move |at: usize| at * bytes..(at + pitch.min(rows - first)) * bytes;
            (0..own).map(move |system| (run((rank * each + system) * pitch), run(system * n + start + first)))
        })
    }
}

/// Solves a system of `n` gathered rows for each of `codes`.
fn solve_whole(spec: &Spec, n: usize, rows: &[f64], x: &mut [f64], codes: &mut [u8]) -> Result<()> {
    if codes.is_empty() {
        return Ok(());
    }
    let (stored, len) = (spec.arrays[Operand::Solution].element, n * codes.len());
    let column =
        |word| Layout::new(word, &[codes.len(), n], &[(n * WORDS_OF_ROW) as isize, WORDS_OF_ROW as isize]);
    let problem = Problem::of_type(spec.arithmetic, Layout::strided(n, codes.len()))
        .with_layout(Operand::INPUTS, column(0)?)
        .with_type(Operand::Solution, stored)
        .with_accuracy(spec.accuracy);
    let mut plan = Cpu::new().plan(&if spec.is_periodic() { problem.periodic() } else { problem })?;

    let rows = rows.as_input().recast(spec.arithmetic, len * WORDS_OF_ROW);
    let mut x = x.as_output().recast(stored, len);
    let mut arguments = Arguments::new(&mut x);
    for (word, &operand) in Operand::INPUTS.iter().enumerate() {
        arguments.set(operand, View::new(&rows, column(word)?)?);
    }
    plan.solve_with(arguments)?;
    codes.iter_mut().zip(plan.status()?.as_slice()).for_each(|(code, &status)| *code = status as u8);
    Ok(())
}
