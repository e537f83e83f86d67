//! One system where it lies in the caller's arrays, element by element.

use super::job::Job;
use super::lanes::Real;
use super::number::{Number, Row};
use super::panels::Panel;
use super::transfer::{read_element, write_element};
use crate::Operand;
use crate::cpu::convert::with_element;
use crate::problem::{Ends, Spec};

pub(super) struct System<'a> {
    spec: &'a Spec,
    /// Indexed by `Operand`.
    origins: [*mut u8; 5],
}

impl<'a> System<'a> {
    /// # Safety
    /// The job's buffers must be borrowed while this lives, and the panel must be this thread's and have that lane.
    pub unsafe fn new(job: &Job<'a>, panel: &Panel, lane: usize) -> Self {
        let offset =
            |index: usize| panel.offsets[index] + lane as isize * job.spec.batch_axes[0].strides[index];
        Self { spec: job.spec, origins: std::array::from_fn(|index| job.address(index, offset(index))) }
    }

    /// An open system's corners are zero.
    #[inline(always)]
    pub fn row<R: Real, const M: usize, const X: usize>(&self, i: usize) -> Row<R, M, X> {
        assert!(i < self.spec.n);
        // SAFETY: the system has this row, and its corners are told apart.
        unsafe {
            Row {
                lower: self.entry(Operand::Lower, i, i == 0),
                diag: self.entry(Operand::Diag, i, false),
                upper: self.entry(Operand::Upper, i, i + 1 == self.spec.n),
                rhs: self.entry(Operand::Rhs, i, false),
            }
        }
    }

    #[inline(always)]
    pub fn put<R: Real, const X: usize>(&self, i: usize, value: Number<R, X>) {
        assert!(i < self.spec.n);
        let (array, origin) =
            (&self.spec.arrays[Operand::Solution], self.origins[Operand::Solution as usize]);
        // SAFETY: the system has this row, and is this thread's to write.
        with_element!(array.element, E => unsafe {
            write_element(origin.cast::<E>().offset(i as isize * array.row_stride), |part| value.0[part]);
        });
    }

    /// # Safety
    /// The system must have row `i`, and `is_corner` must be true of it.
    #[inline(always)]
    unsafe fn entry<R: Real, const PARTS: usize>(
        &self,
        operand: Operand,
        i: usize,
        is_corner: bool,
    ) -> Number<R, PARTS> {
        let (array, origin) = (&self.spec.arrays[operand], self.origins[operand as usize]);
        let position = match (is_corner, self.spec.ends) {
            (false, _) => array.row_zero + i as isize * array.row_stride,
            (true, Ends::Open) => return Number::all(R::zero()),
            (true, _) => array.corner,
        };
        let conjugated = self.spec.conjugated && operand != Operand::Rhs;
        // SAFETY: the spec places that entry in the buffer.
        let parts = unsafe {
            match array.element == R::TYPE {
                true => [*origin.cast::<R>().offset(position), R::zero()],
                false => {
                    with_element!(array.element, E => read_element(origin.cast::<E>().offset(position), conjugated))
                }
            }
        };
        Number(std::array::from_fn(|part| parts[part]))
    }
}
