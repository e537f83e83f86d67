//! What factoring keeps, and a worker's part in making and using it.

use std::any::Any;
use std::sync::OnceLock;

use num_traits::{Float, One};

use super::band::{Rows, equilibrated, is_finite};
use super::evidence::Evidence;
use super::glance::{AfterPivoting, screen_tile};
use super::job::Job;
use super::lanes::{Lanes, MOST_LANES, Real};
use super::lu::Lu;
use super::measure::wrapped;
use super::number::Number;
use super::panels::Panel;
use super::prefetch::Stream;
use super::remedy::Remedy;
use super::verdict::{Source, Verdict};
use super::worker::Worker;
use crate::problem::{Ends, Matrices, Spec};
use crate::{Accuracy, Result, Status};

/// Set for a matrix that needs pivoting.
pub(super) type Slot = OnceLock<Kept>;

pub(super) enum Kept {
    /// An `Lu`.
    Factors(Box<dyn Any + Send + Sync>),
    /// The matrix is singular or not finite.
    Fault,
    /// It is pivoted afresh in every solve.
    Nothing,
}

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
        let Kept::Factors(lu) = self.slots[lane * self.stride].get()? else { return None };
        lu.downcast_ref()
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
            let verdicts =
                &mut [Verdict::Pivot(Remedy::plain(true)); MOST_LANES][..V::COUNT.min(panel.systems - first)];
            if spec.accuracy == Accuracy::Verified {
                let screen = self.screened(spec, tile, &idle);
                self.judge(spec, tile, (&screen, Source::Fast), verdicts, &|_| true);
            }
            for (lane, &verdict) in verdicts.iter().enumerate() {
                let (rows, _) = self.tiles.get(tile, spec.n);
                let row = |i| rows.row_of_lane(i, lane);
                let status = match verdict {
                    Verdict::Unsolved(status) => status,
                    Verdict::Amend(remedy) | Verdict::Pivot(remedy) if remedy.pins => Status::Singular,
                    Verdict::Amend(remedy) if remedy.has_floating_part(spec.n, &row) => Status::Singular,
                    Verdict::Pivot(remedy) if !remedy.is_diffusion => {
                        let (status, lu) = factor(spec, &row, self.pivoter.unknowns())?;
                        bytes += lu.as_ref().map_or(0, Lu::bytes);
                        slots[panel.status(spec, first + lane)].get_or_init(|| match lu {
                            Some(lu) => Kept::Factors(Box::new(lu)),
                            None if status == Status::Solved => Kept::Nothing,
                            None => Kept::Fault,
                        });
                        status
                    }
                    _ => Status::Solved,
                };
                job.set_status(panel, first + lane, status);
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
                    let weight = row.weight().smaller(zero.splat(V::Real::max_value()));
                    row.rhs = Number([zero; X]);
                    row.rhs.0[0] = weight * zero.splat(sign);
                    tiles.set_row(tile, i, row);
                }
            },
        );
    }

    /// Solves the lanes that need pivoting by their factors, and gives them their verdicts.
    pub(super) fn substitute(
        &mut self,
        spec: &Spec,
        tile: usize,
        slots: TileSlots,
        verdicts: &mut [Verdict<V::Real>],
    ) {
        let ((rows, x), lu) = (self.tiles.get(tile, spec.n), |lane| slots.lu::<V::Real, M>(lane));
        if let Some(shared) = lu(0).filter(|_| slots.stride == 0) {
            x[0].re().vectorize(
                #[inline(always)]
                || {
                    for (i, x) in x.iter_mut().enumerate() {
                        *x = rows.row(i).rhs;
                    }
                    shared.substitute(x);
                },
            );
        } else {
            let alone = self.pivoter.unknowns();
            for (lane, lu) in (0..verdicts.len()).filter_map(|lane| Some((lane, lu(lane)?))) {
                substitute_alone(lu, &|i| rows.row_of_lane(i, lane), alone);
                x.iter_mut().zip(&*alone).for_each(|(x, value)| x.set_lane(lane, *value));
            }
        }

        // These are the terms on which `Pivoter` keeps each of its two answers.
        let screen = screen_tile::<AfterPivoting<V>, V, M, X>(rows, x, wrapped(x));
        let has_plain_factors = |lane| lu(lane).is_some_and(|lu| !lu.is_equilibrated());
        for (lane, verdict) in verdicts.iter_mut().enumerate() {
            let own = screen.lane::<V::Real>(lane);
            let is_finite_input =
                || own.traits.inputs.is_finite() || (0..spec.n).all(|i| is_finite(rows.row_of_lane(i, lane)));
            *verdict = match slots.slots[lane * slots.stride].get() {
                None => continue,
                Some(Kept::Factors(_))
                    if own.norms.residuals.is_finite() && own.norms.largest_x.is_finite() =>
                {
                    Verdict::Solved(own.norms.largest_x)
                }
                Some(_) if !is_finite_input() => Verdict::Unsolved(Status::NonFinite),
                Some(Kept::Fault) => Verdict::Unsolved(Status::Singular),
                Some(_) => Verdict::Pivot(Remedy::plain(own.traits.is_cut(spec))),
            };
        }
        self.judge(spec, tile, (&screen, Source::Pivoting), verdicts, &has_plain_factors);
    }
}

fn substitute_alone<R: Real, const M: usize, const X: usize>(
    lu: &Lu<R, M>,
    row: Rows<R, M, X>,
    x: &mut [Number<R, X>],
) {
    x.iter_mut().enumerate().for_each(|(i, x)| *x = row(i).rhs);
    lu.substitute(x);
}

/// A matrix's status, with LAPACK's factors, or those of equilibrated rows if a trial leaves a large residual in
/// some row. `x` is scratch.
fn factor<R: Real, const M: usize, const X: usize>(
    spec: &Spec,
    row: Rows<R, M, X>,
    x: &mut [Number<R, X>],
) -> Result<(Status, Option<Lu<R, M>>)> {
    let (n, periodic) = (spec.n, spec.ends == Ends::Periodic);
    if !(0..n).map(row).all(|mut row| {
        row.rhs = row.rhs.zeroed();
        is_finite(row)
    }) {
        return Ok((Status::NonFinite, None));
    }
    let mut plain = Lu::new(n, periodic, false)?;
    let first = plain.factor(row);
    if first.is_ok() {
        substitute_alone(&plain, row, x);
        if Evidence::of(x, row).is_stable::<X>(spec) {
            return Ok((Status::Solved, Some(plain)));
        }
    }
    drop(plain);
    let mut scaled = Lu::new(n, periodic, true)?;
    let is_factored = scaled.factor(row).is_ok();
    if first == Err(Status::Singular) {
        let is_regular = is_factored && {
            substitute_alone(&scaled, row, x);
            let trial = Evidence::of(x, |i| equilibrated(row(i)));
            trial.is_stable::<X>(spec) && trial.looks_regular::<X>()
        };
        if !is_regular {
            return Ok((Status::Singular, None));
        }
    }
    Ok((Status::Solved, is_factored.then_some(scaled)))
}
