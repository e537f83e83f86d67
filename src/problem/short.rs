//! Problems so small that checking their buffers in the usual way would cost more than solving them.

use super::{Form, Problem};
use crate::{Accuracy, ElementType};

/// One short, open system with no options, whose arrays are dense and of the type of its arithmetic.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Short {
    pub(crate) n: usize,
    pub(crate) arithmetic: ElementType,
    pub(crate) in_place: bool,
    pub(crate) short_off_diagonals: bool,
}

impl Short {
    /// Beyond this, a worker's fixed costs are less than the solve's.
    pub(crate) const MOST_ROWS: usize = 32;

    #[inline]
    pub(crate) fn of<T>(problem: &Problem<T>) -> Option<Self> {
        let &Problem { ref layout, arithmetic, in_place, short_off_diagonals, .. } = problem;
        let (n, is_dense) = match (layout.shape(), layout.strides()) {
            (&[n] | &[1, n], [.., stride]) => {
                (n, *stride == 1 && layout.offset() == 0 && layout.buffer_len() == n)
            }
            _ => return None,
        };
        let is_plain = problem.form == Form::PLAIN
            && problem.layouts.values().next().is_none()
            && problem.types.values().next().is_none()
            && (problem.axis, problem.varying, problem.strategy) == (None, None, None)
            && !(problem.periodic || problem.transposed)
            && problem.accuracy != Accuracy::Pivoted;
        let short = Self { n, arithmetic, in_place, short_off_diagonals };
        (is_dense && is_plain && (1..=Self::MOST_ROWS).contains(&n)).then_some(short)
    }
}
