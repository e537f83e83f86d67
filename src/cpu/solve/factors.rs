//! What factoring keeps, and a worker's part in making and using it.

use std::any::Any;
use std::sync::OnceLock;

use num_traits::One;

use super::band::{Rows, is_finite};
use super::check::Measures;
use super::job::{Job, Tally};
use super::lanes::{Lanes, Real};
use super::lu::Lu;
use super::number::Number;
use super::panels::Panel;
use super::prefetch::Stream;
use super::worker::{Worker, measure};
use crate::problem::{Ends, Matrices, Spec};
use crate::{Accuracy, Result, Status};

/// Set for a matrix that needs pivoting: to its `Lu`, if it has one.
pub(super) type Slot = OnceLock<Option<Box<dyn Any + Send + Sync>>>;

pub struct CpuFactors {
    pub(super) matrices: Matrices,
    pub(super) slots: Vec<Slot>,
}

impl CpuFactors {
    /// The slot of each lane of a tile, given the status index of its first system.
    pub(super) fn of_tile<'a>(&'a self, spec: &Spec, system: usize) -> TileSlots<'a> {
        TileSlots {
            slots: &self.slots[self.matrices.of_system(spec, system)..],
            stride: self.matrices.strides[0],
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct TileSlots<'a> {
    slots: &'a [Slot],
    stride: usize,
}

impl<'a> TileSlots<'a> {
    pub fn needs_pivoting(self, lane: usize) -> bool {
        self.slots[lane * self.stride].get().is_some()
    }

    fn lu<R: Real, const M: usize>(self, lane: usize) -> Option<&'a Lu<R, M>> {
        self.slots[lane * self.stride].get()?.as_ref()?.downcast_ref()
    }
}

impl<V: Lanes, const M: usize, const X: usize> Worker<V, M, X> {
    /// Factors those of a loaded panel's matrices that need it, and says how many bytes that took.
    pub(super) fn factor_loaded(&mut self, job: &Job, panel: &Panel, slots: &[Slot]) -> Result<usize> {
        let (spec, mut bytes) = (job.spec, 0);
        for first in (0..panel.systems).step_by(V::COUNT) {
            let tile = self.open_tile(spec, first);
            self.make_up_rhs(tile, spec.n);
            let idle = [Stream::idle(spec); 5];
            let fast =
                (spec.accuracy != Accuracy::Pivoted).then(|| self.eliminate(spec, tile, idle)).flatten();
            let mut proof = None;
            for lane in 0..V::COUNT.min(panel.systems - first) {
                if fast
                    .as_ref()
                    .is_some_and(|fast| self.accepts(spec, (tile, lane), &fast.lane(lane), &mut proof))
                {
                    continue;
                }
                let (rows, _) = self.tiles.get(tile, spec.n);
                let (status, lu) = factor(
                    &|i| rows.row_of_lane(i, lane),
                    self.pivoter.unknowns(),
                    spec.ends == Ends::Periodic,
                )?;
                let matrix = panel.status(spec, first + lane);
                job.set_status(panel, first + lane, status);
                bytes += lu.as_ref().map_or(0, Lu::bytes);
                slots[matrix].get_or_init(|| lu.map(|lu| Box::new(lu) as _));
            }
        }
        Ok(bytes)
    }

    /// Each row's weight, with a sign that has no pattern.
    fn make_up_rhs(&mut self, tile: usize, n: usize) {
        let (zero, tiles) = (self.tiles.zero, &mut self.tiles);
        zero.vectorize(
            #[inline(always)]
            move || {
                let mut state = 1u32;
                for i in 0..n {
                    state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
                    let sign = if state >> 31 == 1 { -V::Real::one() } else { V::Real::one() };
                    let mut row = tiles.get(tile, n).0.row(i);
                    let weight =
                        row.lower.largest_part() + row.diag.largest_part() + row.upper.largest_part();
                    row.rhs = Number([zero; X]);
                    row.rhs.0[0] = weight * zero.splat(sign);
                    tiles.set_row(tile, i, row);
                }
            },
        );
    }

    /// If a whole tile has one matrix, with factors, solves all its lanes at once and measures the answers.
    pub(super) fn substitute_tile(
        &mut self,
        spec: &Spec,
        tile: usize,
        slots: TileSlots,
    ) -> Option<Measures<V>> {
        let lu = slots.lu::<V::Real, M>(0).filter(|_| slots.stride == 0)?;
        let (rows, x) = self.tiles.get(tile, spec.n);
        x[0].re().vectorize(
            #[inline(always)]
            || {
                for (i, x) in x.iter_mut().enumerate() {
                    *x = rows.row(i).rhs;
                }
                lu.substitute(x);
            },
        );
        Some(measure(rows, x))
    }

    /// As `settle`, for a system whose matrix needs pivoting. `of_tile` is what `substitute_tile` gave.
    pub(super) fn settle_with_factors(
        &mut self,
        spec: &Spec,
        tile: usize,
        lane: usize,
        slots: TileSlots,
        of_tile: Option<&Measures<V>>,
        tally: &mut Tally,
    ) -> Status {
        let largest = slots.lu::<V::Real, M>(lane).and_then(|lu| {
            let measures = of_tile.map(|all| all.lane(lane)).unwrap_or_else(|| {
                let ((rows, x), alone) = (self.tiles.get(tile, spec.n), self.pivoter.unknowns());
                let measures = substitute_alone(lu, &|i| rows.row_of_lane(i, lane), alone);
                x.iter_mut().zip(alone).for_each(|(x, value)| x.set_lane(lane, *value));
                measures
            });
            // These are the terms on which `Pivoter` keeps each of its two answers.
            let keeps = if lu.is_equilibrated() {
                measures.is_finite()
            } else {
                measures.residual_is_small::<X>(spec.n)
            };
            keeps.then_some(measures.largest_x)
        });
        self.settle(spec, tile, lane, largest, true, tally)
    }
}

fn substitute_alone<R: Real, const M: usize, const X: usize>(
    lu: &Lu<R, M>,
    row: Rows<R, M, X>,
    x: &mut [Number<R, X>],
) -> Measures<R> {
    x.iter_mut().enumerate().for_each(|(i, x)| *x = row(i).rhs);
    lu.substitute(x);
    Measures::of(x, row)
}

/// A matrix's status, with LAPACK's factors, or those of equilibrated rows if a trial leaves a large residual in
/// some row. `x` is scratch.
fn factor<R: Real, const M: usize, const X: usize>(
    row: Rows<R, M, X>,
    x: &mut [Number<R, X>],
    periodic: bool,
) -> Result<(Status, Option<Lu<R, M>>)> {
    let n = x.len();
    if !(0..n).map(row).all(|mut row| {
        row.rhs = row.rhs.zeroed();
        is_finite(row)
    }) {
        return Ok((Status::NonFinite, None));
    }
    let mut plain = Lu::new(n, periodic, false)?;
    match plain.factor(row) {
        Err(Status::Singular) => return Ok((Status::Singular, None)),
        Ok(()) if substitute_alone(&plain, row, x).residual_is_small::<X>(n) => {
            return Ok((Status::Solved, Some(plain)));
        }
        _ => drop(plain),
    }
    let mut scaled = Lu::new(n, periodic, true)?;
    Ok((Status::Solved, scaled.factor(row).ok().map(|()| scaled)))
}
