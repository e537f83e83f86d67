//! One system where it lies in the caller's arrays, element by element.

use std::marker::PhantomData;

use super::rows::{Entries, Form, Inputs, shifted};
use super::transfer::{read_element, write_element};
use crate::Operand;
use crate::cpu::convert::with_element;
use crate::cpu::solve::math::{Number, Real, Row};
use crate::cpu::solve::schedule::Panel;

pub struct System<'a> {
    n: usize,
    form: Form,
    inputs: Inputs<Entries>,
    /// The shift, and any weight.
    shift: Option<(Entries, Option<Entries>)>,
    solution: Entries,
    panel: PhantomData<Panel<'a>>,
}

impl<'a> System<'a> {
    pub fn new(panel: &Panel<'a>, lane: usize) -> Self {
        assert!(lane < panel.systems());
        let (spec, own) = (panel.spec(), panel.part(lane, 1));
        let (inputs, solution) = (Inputs::of(&own), Entries::of(&own, Operand::Solution));
        let if_given = |operand| spec.arrays.get(operand).map(|_| Entries::of(&own, operand));
        let shift = if_given(Operand::Shift).map(|shift| (shift, if_given(Operand::Weight)));
        Self { n: spec.n, form: Form::of(spec), inputs, shift, solution, panel: PhantomData }
    }

    #[inline(always)]
    pub fn row<R: Real, const M: usize, const X: usize>(&self, i: usize) -> Row<R, M, X> {
        assert!(i < self.n);
        let Inputs { lower, diag, upper, rhs } = &self.inputs;
        // SAFETY: the system is part of a panel, and has this row.
        let mut stored = unsafe {
            Inputs { lower: read(lower, i), diag: read(diag, i), upper: read(upper, i), rhs: read(rhs, i) }
        };
        if let Some((shift, weight)) = &self.shift {
            // SAFETY: as above.
            stored.diag = unsafe {
                shifted(stored.diag, read(shift, i), weight.as_ref().map(|weight| read(weight, i)))
            };
        }
        self.form.make_row(i, stored)
    }

    /// What the solution holds.
    pub fn unknown<R: Real, const X: usize>(&self, i: usize) -> Number<R, X> {
        assert!(i < self.n);
        // SAFETY: the system has this row, and its solution is this thread's.
        unsafe { read(&self.solution, i) }
    }

    #[inline(always)]
    pub fn put<R: Real, const X: usize>(&self, i: usize, value: Number<R, X>) {
        assert!(i < self.n);
        // SAFETY: the system has this row, and is this thread's to write.
        with_element!(self.solution.element, E => unsafe {
            write_element(self.solution.strided(i).cast::<E>(), |part| value.0[part]);
        });
    }
}

/// # Safety
/// The entries must be those of a system that is readable and has row `i`.
#[inline(always)]
unsafe fn read<R: Real, const PARTS: usize>(entries: &Entries, i: usize) -> Number<R, PARTS> {
    let Some(entry) = entries.at(i) else { return Number::all(R::zero()) };
    // SAFETY: the caller's promise.
    let parts = unsafe {
        match entries.element == R::TYPE {
            true => [*entry.cast::<R>(), R::zero()],
            false => with_element!(entries.element, E => read_element(entry.cast::<E>(), entries.conjugated)),
        }
    };
    Number(std::array::from_fn(|part| parts[part]))
}
