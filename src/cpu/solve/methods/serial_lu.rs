//! The serial LU: partial pivoting for one system, with a second try on equilibrated rows.

use std::ops::Range;

use bytemuck::Zeroable;

use super::band::{Band, OPEN_WIDTH, PERIODIC_WIDTH, Window, equilibrated, is_finite, substitute};
use crate::cpu::solve::check::{FullCheck, Reduction, ResidualNorms};
use crate::cpu::solve::math::{KeptRow, Number, Real, Row};
use crate::error::try_vec;
use crate::problem::{Ends, Spec};
use crate::{Accuracy, Error, Result, Status};

/// Takes an unknown and its value.
pub type Put<'a, R, const X: usize> = &'a mut dyn FnMut(usize, Number<R, X>);

/// The rows of a system. An open system's corners are zero.
pub trait Equations<R: Real, const M: usize, const X: usize> {
    fn row(&self, i: usize) -> Row<R, M, X>;

    /// Copies the rows at some positions of a band. One call for each row would cost as much as eliminating it.
    fn copy(&self, positions: Range<usize>, periodic_n: Option<usize>, rows: &mut [KeptRow<R, M, X>]) {
        for (copy, position) in rows.iter_mut().zip(positions) {
            *copy = KeptRow::of(
                self.row(periodic_n.map_or(position, |n| Band::<PERIODIC_WIDTH> { n }.unknown(position))),
            );
        }
    }
}

impl<R: Real, const M: usize, const X: usize, F: Fn(usize) -> Row<R, M, X>> Equations<R, M, X> for F {
    #[inline(always)]
    fn row(&self, i: usize) -> Row<R, M, X> {
        self(i)
    }
}

pub type Given<'a, R, const M: usize, const X: usize> = &'a dyn Equations<R, M, X>;

/// What is known of a finite answer.
pub struct Answer<R> {
    pub norms: ResidualNorms<R>,
    pub largest_x: R,
    is_stable: bool,
    looks_regular: bool,
}

/// The scratch to solve one system at a time.
pub trait SerialLu<R: Real, const M: usize, const X: usize>: Send + Sync {
    /// Puts a finite answer, or says why there is none. Unless the system `is_cut`, its norms are all the check
    /// needs. In place, no row is read once its unknown has been put. Otherwise an unknown may be put
    /// several times, and even where there is no answer.
    fn solve(
        &mut self,
        spec: &Spec,
        is_cut: bool,
        row: Given<R, M, X>,
        put: Put<R, X>,
    ) -> Result<Answer<R>, Status>;

    /// Lends room for as many unknowns as it holds at a time.
    fn unknowns(&mut self) -> &mut [Number<R, X>];

    fn scratch_bytes(&self) -> usize;
}

/// A serial LU that holds the factors of `held` rows at a time. The answer does not depend on that. If it
/// holds them all, it takes shorter systems too.
pub fn serial_lu<R: Real, const M: usize, const X: usize>(
    spec: &Spec,
    held: usize,
) -> Result<Box<dyn SerialLu<R, M, X>>> {
    let n = if spec.accuracy == Accuracy::Unchecked { 1 } else { spec.n };
    Ok(match spec.ends {
        Ends::Periodic => Box::new(CheckpointedLu::<R, M, X, 3, PERIODIC_WIDTH>::new(n, held.min(n))?),
        Ends::Open | Ends::Folded => Box::new(CheckpointedLu::<R, M, X, 2, OPEN_WIDTH>::new(n, held.min(n))?),
    })
}

/// Goes through the band in intervals. A checkpoint keeps what crosses their ends, so each can be solved again alone.
struct CheckpointedLu<R, const M: usize, const X: usize, const HEIGHT: usize, const WIDTH: usize> {
    band: Band<WIDTH>,
    /// One interval, in the order of the band, and the rows that enter the window before it ends.
    rows: Vec<KeptRow<R, M, X>>,
    upper_factor: Vec<[Number<R, M>; WIDTH]>,
    /// The interval's unknowns, and those after it.
    x: Vec<Number<R, X>>,
    /// For each interval: the window that enters it, and the unknowns after it.
    checkpoints: Vec<(Window<R, M, X, HEIGHT, WIDTH>, [Number<R, X>; WIDTH])>,
}

impl<R: Real, const M: usize, const X: usize, const HEIGHT: usize, const WIDTH: usize>
    CheckpointedLu<R, M, X, HEIGHT, WIDTH>
{
    fn new(n: usize, held: usize) -> Result<Self> {
        Ok(Self {
            band: Band { n },
            rows: untouched_zeros(held.saturating_add(HEIGHT))?,
            upper_factor: untouched_zeros(held)?,
            x: untouched_zeros(held.saturating_add(WIDTH))?,
            checkpoints: try_vec(Zeroable::zeroed(), n.div_ceil(held))?,
        })
    }

    fn positions(&self, interval: usize) -> Range<usize> {
        let held = self.upper_factor.len();
        interval * held..self.band.n.min((interval + 1) * held)
    }

    /// Finds every checkpoint, and measures the answer. The first interval's stays in `x`.
    /// It puts the answer too, unless that would overwrite a right-hand side.
    fn attempt(
        &mut self,
        spec: &Spec,
        is_full: bool,
        row: Given<R, M, X>,
        put: Put<R, X>,
    ) -> Result<Answer<R>, Status> {
        let (band, last) = (self.band, self.checkpoints.len() - 1);
        self.checkpoints[0].0 = band.first_window(R::zero(), |i| row.row(i));
        for interval in 0..last {
            self.checkpoints[interval + 1].0 = self.eliminate(interval, row)?;
        }
        let (mut norms, mut full) = (ResidualNorms::none(0f64), FullCheck::none(0f64));
        for interval in (0..=last).rev() {
            self.solve_interval(interval, row)?;
            if !spec.in_place {
                self.put_interval(interval, put);
            }
            if interval > 0 {
                self.checkpoints[interval - 1].1.copy_from_slice(&self.x[..WIDTH]);
            }
            // A row reaches half the band's width up, so the first few wait for the interval above.
            let (Range { start, end }, reach) = (self.positions(interval), WIDTH / 2);
            let measured = if interval == 0 { 0 } else { start + reach }..band.n.min(end + reach);
            let equation = |position: usize| {
                let unknowns = band.positions_in_row(band.unknown(position));
                (self.rows[position - start].row(), unknowns.map(|position| self.x[position - start]))
            };
            if is_full {
                let of_row = |position| {
                    let (own, unknowns) = equation(position);
                    FullCheck::of_row(
                        own,
                        unknowns,
                        pull_if_decoupled(own, band.unknown(position), band.n, row),
                    )
                };
                full.include(FullCheck::of_rows(R::zero(), measured, of_row).lane(0));
            } else {
                let of_row = |position| {
                    let (own, unknowns) = equation(position);
                    ResidualNorms::of_row(own, unknowns)
                };
                norms.include(ResidualNorms::of_rows(R::zero(), measured, of_row).lane(0));
            }
        }
        let (norms, full) = (norms.lane::<R>(0), full.lane::<R>(0));
        Ok(match is_full {
            true => Answer {
                norms: full.norms,
                largest_x: full.largest_x,
                is_stable: full.is_stable::<X>(spec),
                looks_regular: full.looks_regular::<X>(),
            },
            false => Answer {
                norms,
                largest_x: norms.largest_x,
                is_stable: norms.residual_is_small::<X>(band.n),
                looks_regular: norms.answer_is_modest::<X>(),
            },
        })
    }

    fn eliminate(
        &mut self,
        interval: usize,
        row: Given<R, M, X>,
    ) -> Result<Window<R, M, X, HEIGHT, WIDTH>, Status> {
        let (positions, window) = (self.positions(interval), self.checkpoints[interval].0);
        let (band, start) = (self.band, positions.start);
        let (rows, factor, x) = (&mut self.rows[..], &mut self.upper_factor[..], &mut self.x[..]);
        row.copy(start..band.n, (WIDTH == PERIODIC_WIDTH).then_some(band.n), rows);
        let copied = |i| rows[band.position(i) - start].row();
        band.eliminate(window, positions, copied, |position, step| {
            (factor[position - start], x[position - start]) = (step.entries, step.rhs);
            step.has_pivot()
        })
    }

    fn solve_interval(&mut self, interval: usize, row: Given<R, M, X>) -> Result<(), Status> {
        self.eliminate(interval, row)?;
        let (len, mut later) = (self.positions(interval).len(), self.checkpoints[interval].1);
        self.x[len..][..WIDTH].copy_from_slice(&later);
        for (x, entries) in self.x[..len].iter_mut().zip(&self.upper_factor[..len]).rev() {
            *x = substitute(entries, *x, &mut later);
            if !x.is_finite() {
                return Err(Status::NonFinite);
            }
        }
        Ok(())
    }

    fn put_interval(&self, interval: usize, put: Put<R, X>) {
        self.positions(interval).zip(&self.x).for_each(|(position, &x)| put(self.band.unknown(position), x));
    }

    /// Puts the answer of the last attempt, which had these rows.
    fn put_answer(&mut self, row: Given<R, M, X>, put: Put<R, X>) -> Result<(), Status> {
        for interval in 0..self.checkpoints.len() {
            if interval > 0 {
                self.solve_interval(interval, row)?;
            }
            self.put_interval(interval, put);
        }
        Ok(())
    }
}

impl<R: Real, const M: usize, const X: usize, const HEIGHT: usize, const WIDTH: usize> SerialLu<R, M, X>
    for CheckpointedLu<R, M, X, HEIGHT, WIDTH>
{
    fn solve(
        &mut self,
        spec: &Spec,
        is_cut: bool,
        row: Given<R, M, X>,
        put: Put<R, X>,
    ) -> Result<Answer<R>, Status> {
        self.band.n = spec.n;
        let scaled = |i| equilibrated(row.row(i));
        let (row, answer): (Given<R, M, X>, _) = match self.attempt(spec, is_cut, row, put) {
            Ok(answer) if answer.is_stable => (row, answer),
            _ if !(0..spec.n).all(|i| is_finite(row.row(i))) => return Err(Status::NonFinite),
            // Rows of very different scale can make a pivot zero too. Only a sound answer proves that they did.
            Err(Status::Singular) => match self.attempt(spec, true, &scaled, put) {
                Ok(answer) if answer.is_stable && answer.looks_regular => (&scaled, answer),
                _ => return Err(Status::Singular),
            },
            first => match (first, self.attempt(spec, is_cut, &scaled, put)) {
                (_, Ok(answer)) => (&scaled, answer),
                // The first answer is still stable in norm, unless underflow ruled its elimination.
                (Ok(first), Err(Status::Singular))
                    if first.norms.largest_weight >= R::min_positive_value() / R::epsilon() =>
                {
                    (row, self.attempt(spec, is_cut, row, put)?)
                }
                (_, Err(status)) => return Err(status),
            },
        };
        if spec.in_place {
            self.put_answer(row, put)?;
        }
        Ok(answer)
    }

    fn unknowns(&mut self) -> &mut [Number<R, X>] {
        &mut self.x[..self.upper_factor.len()]
    }

    fn scratch_bytes(&self) -> usize {
        size_of_val(&self.rows[..])
            + size_of_val(&self.upper_factor[..])
            + size_of_val(&self.x[..])
            + size_of_val(&self.checkpoints[..])
    }
}

/// The size of the entries by which its neighbours are coupled to row `i`, which is `own`. It matters only if that
/// row is coupled to nothing itself.
fn pull_if_decoupled<R: Real, const M: usize, const X: usize>(
    own: Row<R, M, X>,
    i: usize,
    n: usize,
    row: Given<R, M, X>,
) -> R {
    match (own.lower.largest_part() + own.upper.largest_part()).is_zero() {
        true => row.row((i + n - 1) % n).upper.largest_part() + row.row((i + 1) % n).lower.largest_part(),
        false => R::zero(),
    }
}

/// Zeros from the allocator, which cost no physical memory until a system needs pivoting.
fn untouched_zeros<T: Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len)
        .map_err(|()| Error::OutOfMemory { bytes: len.saturating_mul(size_of::<T>()) })
}
