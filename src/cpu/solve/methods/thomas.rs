//! The Thomas algorithm, or elimination without pivoting: the fast method, whose answers are then checked.
//!
//! The pivots of a diffusion matrix are differences of nearly equal numbers, and in a long system lose every digit.
//! So wherever a row's sum is far smaller than its diagonal entry, the pivot is made from row sums instead. That is the
//! same number in exact arithmetic, but for a diffusion matrix it takes no subtraction.
//!
//! That is done only where `row_sums` is true, which may be false if every row is strongly dominant.
//!
//! Each row waits on a division, which leaves time to fetch memory `ahead`.

use num_traits::{One, Zero};

use crate::cpu::prefetch::Lookahead;
use crate::cpu::solve::check::{Reduction, RowCheck};
use crate::cpu::solve::math::{Lanes, Number, Row};

/// An eliminated row, which says that its unknown is `y - last * z - next * ratio`. `next` is the unknown after it,
/// and `last` is the last of a periodic system: without that row and column the matrix is open.
#[derive(Clone, Copy)]
pub struct EliminatedRow<V, const M: usize, const X: usize> {
    pub ratio: Number<V, M>,
    pub z: Number<V, M>,
    /// Its row sum, `1 + ratio + z`, to full precision however small that is.
    pub sum: Number<V, M>,
    pub y: Number<V, X>,
}

impl<V: Lanes, const M: usize, const X: usize> EliminatedRow<V, M, X> {
    /// What lies beyond either end of the open rows: `last`, or else zero.
    #[inline(always)]
    pub fn beyond(any: V, periodic: bool) -> Self {
        let zero = any.splat(V::Real::zero());
        let nought = Number([zero; M]);
        let mut current = Self { ratio: nought, z: nought, sum: nought, y: Number([zero; X]) };
        if periodic {
            current.z.0[0] = any.splat(-V::Real::one());
        }
        current
    }

    /// Eliminates the row after this one.
    #[inline(always)]
    pub fn followed_by(self, row: &Row<V, M, X>, periodic: bool, row_sums: bool) -> Self {
        let Row { lower, diag, upper, rhs, .. } = *row;
        let (mut pivot, mut sum) = (diag - self.ratio * lower, self.sum);
        if row_sums {
            let by_sums = suits_row_sums(row);
            let (inner_sum, others) =
                if periodic { (sum - self.z, self.ratio + self.z) } else { (sum, self.ratio) };
            pivot = Number::if_greater(by_sums, row.sum() - upper, diag)
                - Number::if_greater(by_sums, inner_sum, self.ratio) * lower;
            sum = Number::if_greater(by_sums, row.sum(), diag + upper)
                - Number::if_greater(by_sums, sum, others) * lower;
            sum = sum / pivot;
        }
        Self {
            ratio: upper / pivot,
            z: if periodic { (pivot.zeroed() - self.z * lower) / pivot } else { self.z },
            sum,
            y: (rhs - self.y * lower) / pivot,
        }
    }

    /// The same with a sum of zero, so that the compiler drops the work that made it.
    #[inline(always)]
    pub fn without_sum(self) -> Self {
        Self { sum: self.sum.zeroed(), ..self }
    }

    /// Substitutes the next unknown, which must be resolved itself: its ratio is zero.
    #[inline(always)]
    pub fn resolved(self, next: Self) -> Self {
        let Self { ratio, z, sum, y } = self;
        Self { ratio: next.ratio, z: z - next.z * ratio, sum: sum - next.sum * ratio, y: y - next.y * ratio }
    }

    /// Its unknown, once it is resolved.
    #[inline(always)]
    pub fn unknown(self, last: Number<V, X>) -> Number<V, X> {
        self.y - last * self.z
    }

    /// The last unknown of a periodic system, from its row and the resolved ones on either side of it.
    #[inline(always)]
    pub fn last_unknown(row: &Row<V, M, X>, before: Self, after: Self, row_sums: bool) -> Number<V, X> {
        let Row { lower, diag, upper, rhs, .. } = *row;
        let mut pivot = diag - before.z * lower - after.z * upper;
        if row_sums {
            pivot = Number::if_greater(
                suits_row_sums(row),
                row.sum() - before.sum * lower - after.sum * upper,
                pivot,
            );
        }
        (rhs - before.y * lower - after.y * upper) / pivot
    }
}

/// The first is greater where a row's sum is below 2^-10 of its diagonal entry. A larger sum costs a pivot few digits,
/// but an exact one is always used, so that a step conserves its total.
#[inline(always)]
fn suits_row_sums<V: Lanes, const M: usize, const X: usize>(row: &Row<V, M, X>) -> [V; 2] {
    let size = row.diag.sum_of_parts();
    if row.exact_sum.is_some() {
        return [size.constant(1.0), size.constant(0.0)];
    }
    [size * size.constant(1.0 / 1024.0), row.sum().sum_of_parts()]
}

/// Eliminates the first rows, given the eliminated one above them, and gives the last.
#[inline(always)]
pub fn sweep_down<V: Lanes, const M: usize, const X: usize>(
    row: impl Fn(usize) -> Row<V, M, X>,
    eliminated: &mut [EliminatedRow<V, M, X>],
    mut current: EliminatedRow<V, M, X>,
    (periodic, row_sums): (bool, bool),
    ahead: &mut Lookahead,
) -> EliminatedRow<V, M, X> {
    let ahead = [(); 4].map(|()| ahead.take(eliminated.len()));
    for (i, kept) in eliminated.iter_mut().enumerate() {
        ahead.iter().for_each(|ahead| ahead.fetch(i));
        current = current.followed_by(&row(i), periodic, row_sums);
        // Only these are read again.
        (kept.ratio, kept.y) = (current.ratio, current.y);
        if periodic {
            kept.z = current.z;
        }
        if periodic && row_sums {
            kept.sum = current.sum;
        }
    }
    current
}

/// Resolves `eliminated`, from last to first, given the resolved one below them, and gives the first.
#[inline(always)]
pub fn sweep_up<V: Lanes, const M: usize, const X: usize>(
    eliminated: &[EliminatedRow<V, M, X>],
    mut next: EliminatedRow<V, M, X>,
    mut visit: impl FnMut(usize, EliminatedRow<V, M, X>),
) -> EliminatedRow<V, M, X> {
    for (i, current) in eliminated.iter().enumerate().rev() {
        next = current.resolved(next);
        visit(i, next);
    }
    next
}

/// Eliminates rows of a system whose corners are zero, given the eliminated one above them, and gives the last. Each row
/// keeps the eliminated one above it, in `ratios` and `x`, since its check needs the unknown above.
#[inline(always)]
pub fn eliminate_open<S: RowCheck<V>, V: Lanes, const M: usize, const X: usize>(
    row: impl Fn(usize) -> Row<V, M, X>,
    ratios: &mut [Number<V, M>],
    x: &mut [Number<V, X>],
    mut current: EliminatedRow<V, M, X>,
    ahead: &mut Lookahead,
) -> (EliminatedRow<V, M, X>, S::OfInput) {
    let (ratios, mut input) = (&mut ratios[..x.len()], S::OfInput::none(current.y.re()));
    let ahead = [(); 3].map(|()| ahead.take(x.len()));
    for i in 0..x.len() {
        ahead.iter().for_each(|ahead| ahead.fetch(i));
        let row = row(i);
        (ratios[i], x[i]) = (current.ratio, current.y);
        current = current.followed_by(&row, false, S::NEEDS_ROW_SUMS);
        input.include(S::of_input(row));
    }
    (current, input)
}

/// Takes what `eliminate_open` left to the answer, and measures that on the way. It starts from the unknown of the last
/// row and the one after it.
#[inline(always)]
pub fn substitute_open<S: RowCheck<V>, V: Lanes, const M: usize, const X: usize>(
    row: impl Fn(usize) -> Row<V, M, X>,
    ratio_above: impl Fn(usize) -> Number<V, M>,
    x: &mut [Number<V, X>],
    [mut own, mut after]: [Number<V, X>; 2],
    ahead: &mut Lookahead,
) -> S::OfAnswer {
    let (n, ahead) = (x.len(), [ahead.take(x.len()), ahead.take(x.len())]);
    S::OfAnswer::of_rows(
        own.re(),
        0..n,
        #[inline(always)]
        |i| {
            ahead.iter().for_each(|ahead| ahead.fetch(n - 1 - i));
            let unknowns = [x[i] - own * ratio_above(i), own, after];
            [own, after, _] = unknowns;
            x[i] = after;
            S::of_answer(row(i), unknowns)
        },
    )
}

/// Solves a whole system whose corners are zero, and checks it.
#[inline(always)]
pub fn solve_open<S: RowCheck<V>, V: Lanes, const M: usize, const X: usize>(
    row: impl Fn(usize) -> Row<V, M, X> + Copy,
    ratios: &mut [Number<V, M>],
    x: &mut [Number<V, X>],
    ahead: &mut Lookahead,
) -> S {
    let (any, ratios) = (x[0].re(), &mut ratios[..x.len()]);
    let (last, input) =
        eliminate_open::<S, V, M, X>(row, ratios, x, EliminatedRow::beyond(any, false), ahead);
    let answer = substitute_open::<S, V, M, X>(
        row,
        #[inline(always)]
        |i| ratios[i],
        x,
        [last.y, last.y.zeroed()],
        ahead,
    );
    S::of_both(input, answer)
}

/// Solves a periodic system of at least three rows. `eliminated` is scratch for all but one of them.
#[inline(always)]
pub fn solve_periodic<V: Lanes, const M: usize, const X: usize>(
    row: impl Fn(usize) -> Row<V, M, X> + Copy,
    eliminated: &mut [EliminatedRow<V, M, X>],
    x: &mut [Number<V, X>],
    row_sums: bool,
    ahead: &mut Lookahead,
) {
    let (open, beyond) = (x.len() - 1, EliminatedRow::beyond(x[0].re(), true));
    let before_last =
        sweep_down(row, &mut eliminated[..open], beyond, (true, row_sums), ahead).resolved(beyond);
    let ahead = ahead.take(open);
    let first = sweep_up(&eliminated[..open], beyond, |i, _| ahead.fetch(open - 1 - i));
    let last = EliminatedRow::last_unknown(&row(open), before_last, first, row_sums);
    x[open] = last;
    sweep_up(
        &eliminated[..open],
        beyond,
        #[inline(always)]
        |i, current| x[i] = current.unknown(last),
    );
}
