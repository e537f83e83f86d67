//! The records that ranks send each other. Mirrors kernels/solve/ranks/messages.cuh.

use crate::cpu::solve::math::{Number, Real};
use crate::cpu::solve::methods::{Equation, ReducedRows};

/// Of the row before a rank's, and of its last: their right-hand sides, or their unknowns.
pub type Sides<R, const X: usize> = [Number<R, X>; 2];

/// A rank does not know the `upper` of the row before its own. So it takes that as 1, and sends that of its last row.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ReducedRecord<R, const M: usize, const X: usize> {
    pub sides: Sides<R, X>,
    /// The sum and the other entry of each equation.
    entries: [[Number<R, M>; 2]; 2],
    pub upper: Number<R, M>,
}

impl<R: Real, const M: usize, const X: usize> ReducedRecord<R, M, X> {
    #[inline(always)]
    pub fn new([before, last]: [Equation<R, M, X>; 2], upper: Number<R, M>) -> Self {
        let entries = [[before.sum, before.other], [last.sum, last.other]];
        Self { sides: [before.rhs, last.rhs], entries, upper }
    }

    pub fn rows(&self, [before, last]: Sides<R, X>, upper: Number<R, M>) -> ReducedRows<R, M, X> {
        let [[before_sum, before_other], [sum, other]] = self.entries;
        ReducedRows {
            before: Equation { rhs: before * upper, sum: before_sum * upper, other: before_other * upper },
            last: Equation { rhs: last, sum, other },
        }
    }
}
