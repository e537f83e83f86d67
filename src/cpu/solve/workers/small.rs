//! One short system, for which copies and scratch would cost more than solving it.

use crate::cpu::buffer::HostPointer;
use crate::cpu::prefetch::Lookahead;
use crate::cpu::solve::check::{QuickCheck, RowCheck};
use crate::cpu::solve::math::{Number, Real};
use crate::cpu::solve::memory::{Entries, Form, Inputs};
use crate::cpu::solve::methods::solve_open;
use crate::problem::{Bound, Ends, Operands, Spec};
use crate::{Accuracy, ElementType, Operand};

/// Beyond this, a worker's fixed costs are less than the solve's.
const MOST_ROWS: usize = 32;

/// Solves such a system on the stack, if it needs no conversion and the quick check accepts the answer. If not, it
/// writes nothing and says so.
///
/// # Safety
/// As for `Solver::solve`.
pub unsafe fn solve_if_small(spec: &Spec, buffers: &Operands<Bound<HostPointer>>) -> bool {
    let suits = spec.batch == 1
        && (1..=MOST_ROWS).contains(&spec.n)
        && spec.ends == Ends::Open
        && !spec.is_shifted()
        && !spec.form.is_composed()
        && spec.accuracy != Accuracy::Pivoted
        && spec.arrays.values().all(|array| array.element == spec.arithmetic);
    // SAFETY: the caller's promise, and every array is of this type.
    unsafe {
        match spec.arithmetic {
            ElementType::F32 if suits => solve::<f32>(spec, buffers),
            ElementType::F64 if suits => solve::<f64>(spec, buffers),
            _ => false,
        }
    }
}

/// # Safety
/// The buffers must hold one open system of `R`, of at most `MOST_ROWS`.
unsafe fn solve<R: Real>(spec: &Spec, buffers: &Operands<Bound<HostPointer>>) -> bool {
    let entries = std::convert::identity(
        #[inline(always)]
        |operand| {
            let buffer = buffers.get(operand).unwrap_or_else(|| &buffers[Operand::Solution]);
            Entries::at_origin(spec, operand, buffer.origin_pointer().0)
        },
    );
    let (inputs, solution) = (Inputs::OPERANDS.map(entries), entries(Operand::Solution));
    // SAFETY: the system has this row.
    let entry =
        |entries: Entries, i| Number([entries.at(i).map_or(R::zero(), |at| unsafe { *at.cast::<R>() })]);
    let [mut ratios, mut x] = [[Number([R::zero()]); MOST_ROWS]; 2];
    let check: QuickCheck<R> = solve_open(
        #[inline(always)]
        |i| Form::AsStored.make_row(i, inputs.map(|entries| entry(entries, i))),
        &mut ratios,
        &mut x[..spec.n],
        &mut Lookahead::idle(),
    );
    let check = check.standard();
    let is_solved = check.is_easy::<1>(spec.n) && check.fault().is_none();
    for (i, x) in x[..spec.n].iter().enumerate().filter(|_| is_solved) {
        // SAFETY: the system has this row, and the solution is borrowed exclusively.
        unsafe { *solution.strided(i).cast::<R>() = x.re() };
    }
    is_solved
}
