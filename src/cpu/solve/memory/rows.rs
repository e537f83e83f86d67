//! How a row is made from the caller's arrays, for every worker, check and repair.
//!
//! `Entries` says where an operand keeps its entry of a row, and `Form::make_row` makes the equation from those.

use std::ops::Range;

use crate::cpu::solve::math::{Lanes, Number, Row};
use crate::cpu::solve::schedule::Panel;
use crate::problem::{Ends, Spec};
use crate::{ElementType, Operand};

/// Something for each operand that a row is made from.
#[derive(Clone, Copy)]
pub struct Inputs<Matrix, Side = Matrix> {
    pub lower: Matrix,
    pub diag: Matrix,
    pub upper: Matrix,
    pub rhs: Side,
}

impl Inputs<Operand> {
    pub const OPERANDS: Self =
        Self { lower: Operand::Lower, diag: Operand::Diag, upper: Operand::Upper, rhs: Operand::Rhs };
}

impl Inputs<Entries> {
    #[inline(always)]
    pub fn of(panel: &Panel) -> Self {
        Inputs::OPERANDS.map(
            #[inline(always)]
            |operand| Entries::of(panel, operand),
        )
    }
}

impl<T> Inputs<T> {
    #[inline(always)]
    pub fn map<U>(self, of: impl Fn(T) -> U) -> Inputs<U> {
        Inputs { lower: of(self.lower), diag: of(self.diag), upper: of(self.upper), rhs: of(self.rhs) }
    }
}

/// How a row's stored entries become its equation.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    AsStored,
    /// A periodic system of one or two rows, whose corners are added to the entries that they overlap.
    Folded {
        n: usize,
    },
}

impl Form {
    #[inline(always)]
    pub fn of(spec: &Spec) -> Self {
        if spec.ends == Ends::Folded { Self::Folded { n: spec.n } } else { Self::AsStored }
    }

    #[inline(always)]
    pub fn make_row<V: Lanes, const M: usize, const X: usize>(
        self,
        i: usize,
        Inputs { lower, diag, upper, rhs }: Inputs<Number<V, M>, Number<V, X>>,
    ) -> Row<V, M, X> {
        self.fold(i, Row::new(lower, diag, upper, rhs))
    }

    #[inline(always)]
    pub fn fold<V: Lanes, const M: usize, const X: usize>(self, i: usize, row: Row<V, M, X>) -> Row<V, M, X> {
        let (zero, both) = (row.diag.zeroed(), row.lower + row.upper);
        match self {
            Self::AsStored => row,
            Self::Folded { n: 1 } => {
                Row { lower: zero, diag: row.exact_sum.unwrap_or(row.diag + both), upper: zero, ..row }
            }
            Self::Folded { .. } if i == 0 => Row { lower: zero, upper: both, ..row },
            Self::Folded { .. } => Row { lower: both, upper: zero, ..row },
        }
    }
}

/// The diagonal entry that `Form::make_row` is given in a shifted problem.
#[inline(always)]
pub fn shifted<V: Lanes, const M: usize>(
    diag: Number<V, M>,
    shift: Number<V, M>,
    weight: Option<Number<V, M>>,
) -> Number<V, M> {
    match weight {
        Some(weight) => diag + shift * weight,
        None => diag + shift,
    }
}

/// One operand of the first system of a panel.
#[derive(Clone, Copy)]
pub struct Entries {
    pub element: ElementType,
    pub conjugated: bool,
    row_zero: *mut u8,
    row_bytes: isize,
    /// The first row whose entry is a corner of the matrix, and where that is stored if it counts.
    corner_row: Option<usize>,
    corner: Option<*mut u8>,
}

impl Entries {
    #[inline(always)]
    pub fn of(panel: &Panel, operand: Operand) -> Self {
        Self::at_origin(panel.spec(), operand, panel.origin(operand))
    }

    /// Those of the system whose element `[0, 0, ...]` is at `origin`.
    #[inline(always)]
    pub fn at_origin(spec: &Spec, operand: Operand, origin: *mut u8) -> Self {
        let array = &spec.arrays[operand];
        let bytes = |elements: isize| elements.wrapping_mul(array.element.size() as isize);
        Self {
            element: array.element,
            conjugated: spec.conjugated && operand.is_of_matrix(),
            row_zero: origin.wrapping_offset(bytes(array.row_zero)),
            row_bytes: bytes(array.row_stride),
            corner_row: match operand.offset() {
                0 => None,
                ..0 => Some(0),
                offset => Some(spec.n.saturating_sub(offset as usize)),
            },
            corner: (spec.ends != Ends::Open || spec.form.reaches_rank(operand))
                .then(|| origin.wrapping_offset(bytes(array.corner))),
        }
    }

    /// Where the entry of row `i` is stored. An open system's corners are zero, and must not be read.
    #[inline(always)]
    pub fn at(&self, i: usize) -> Option<*mut u8> {
        if self.corner_row == Some(i) { self.corner } else { Some(self.strided(i)) }
    }

    /// As `at`, for a row that has no corner.
    #[inline(always)]
    pub fn strided(&self, i: usize) -> *mut u8 {
        self.row_zero.wrapping_offset(self.row_bytes.wrapping_mul(i as isize))
    }

    /// Splits `rows` into runs whose entries are evenly spaced. A corner is a run of its own.
    #[inline(always)]
    pub fn runs(&self, Range { start, end }: Range<usize>) -> impl Iterator<Item = Range<usize>> + use<> {
        let split = self.corner_row.map_or(end, |row| row.max(1).clamp(start, end));
        [start..split, split..end].into_iter().filter(|run| !run.is_empty())
    }
}
