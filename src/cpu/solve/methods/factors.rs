//! What factoring keeps for each matrix, and how it chooses that.

use std::any::Any;
use std::sync::OnceLock;

use super::band::{equilibrated, is_finite};
use super::stored_lu::StoredLu;
use crate::cpu::solve::check::FullCheck;
use crate::cpu::solve::math::{Number, Real, Rows};
use crate::problem::{Ends, Matrices, Spec};
use crate::{Result, Status};

/// Set for a matrix that needs pivoting.
pub type Slot = OnceLock<Kept>;

pub enum Kept {
    /// A `StoredLu`.
    Factors(Box<dyn Any + Send + Sync>),
    /// The matrix is singular or not finite.
    Fault,
    /// It is pivoted afresh in every solve.
    Nothing,
}

pub struct CpuFactors {
    pub(crate) matrices: Matrices,
    pub(crate) slots: Vec<Slot>,
}

impl CpuFactors {
    /// The slot of each lane of a tile, given the status index of its first system.
    pub(crate) fn of_tile(&self, system: usize) -> TileSlots<'_> {
        TileSlots { slots: &self.slots[self.matrices.of_system(system)..], stride: self.matrices.strides[0] }
    }
}

#[derive(Clone, Copy)]
pub struct TileSlots<'a> {
    slots: &'a [Slot],
    /// Zero if the lanes share their matrix.
    pub stride: usize,
}

impl<'a> TileSlots<'a> {
    /// `None` unless the lane's matrix needs pivoting.
    pub fn get(self, lane: usize) -> Option<&'a Kept> {
        self.slots[lane * self.stride].get()
    }

    pub fn lu<R: Real, const M: usize>(self, lane: usize) -> Option<&'a StoredLu<R, M>> {
        let Kept::Factors(lu) = self.get(lane)? else { return None };
        lu.downcast_ref()
    }
}

pub fn substitute_alone<R: Real, const M: usize, const X: usize>(
    lu: &StoredLu<R, M>,
    row: Rows<R, M, X>,
    x: &mut [Number<R, X>],
) {
    x.iter_mut().enumerate().for_each(|(i, x)| *x = row(i).rhs);
    lu.substitute(x);
}

/// A matrix's status, with LAPACK's factors, or those of equilibrated rows if a trial leaves a large residual in
/// some row. `x` is scratch.
pub fn factor_matrix<R: Real, const M: usize, const X: usize>(
    spec: &Spec,
    row: Rows<R, M, X>,
    x: &mut [Number<R, X>],
) -> Result<(Status, Option<StoredLu<R, M>>)> {
    let (n, periodic) = (spec.n, spec.ends == Ends::Periodic);
    if !(0..n).map(row).all(|mut row| {
        row.rhs = row.rhs.zeroed();
        is_finite(row)
    }) {
        return Ok((Status::NonFinite, None));
    }
    let mut plain = StoredLu::new(n, periodic, false)?;
    let first = plain.factor(row);
    if first.is_ok() {
        substitute_alone(&plain, row, x);
        if FullCheck::of(x, row).is_stable::<X>(spec) {
            return Ok((Status::Solved, Some(plain)));
        }
    }
    drop(plain);
    let mut scaled = StoredLu::new(n, periodic, true)?;
    let is_factored = scaled.factor(row).is_ok();
    if first == Err(Status::Singular) {
        let is_regular = is_factored && {
            substitute_alone(&scaled, row, x);
            let trial = FullCheck::of(x, |i| equilibrated(row(i)));
            trial.is_stable::<X>(spec) && trial.looks_regular::<X>()
        };
        if !is_regular {
            return Ok((Status::Singular, None));
        }
    }
    Ok((Status::Solved, is_factored.then_some(scaled)))
}
