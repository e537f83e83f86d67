//! One equation, and the equations of a tile: systems side by side in lanes.

use bytemuck::Zeroable;
use num_traits::Float;

use super::lanes::Lanes;
use super::number::Number;

/// One equation, whose coefficients have `M` parts and whose right-hand side has `X`.
#[derive(Clone, Copy)]
pub struct Row<V, const M: usize, const X: usize> {
    pub lower: Number<V, M>,
    pub diag: Number<V, M>,
    pub upper: Number<V, M>,
    pub rhs: Number<V, X>,
    /// Conductances give it, where the diagonal entry would round it away.
    pub exact_sum: Option<Number<V, M>>,
}

/// A row as it is kept where an exact sum is of no use.
#[derive(Clone, Copy, Zeroable)]
pub struct KeptRow<V, const M: usize, const X: usize> {
    pub lower: Number<V, M>,
    pub diag: Number<V, M>,
    pub upper: Number<V, M>,
    pub rhs: Number<V, X>,
}

impl<V: Lanes, const M: usize, const X: usize> KeptRow<V, M, X> {
    #[inline(always)]
    pub fn of(Row { lower, diag, upper, rhs, .. }: Row<V, M, X>) -> Self {
        Self { lower, diag, upper, rhs }
    }

    #[inline(always)]
    pub fn row(self) -> Row<V, M, X> {
        Row::new(self.lower, self.diag, self.upper, self.rhs)
    }
}

impl<V: Lanes, const M: usize, const X: usize> Row<V, M, X> {
    #[inline(always)]
    pub fn new(lower: Number<V, M>, diag: Number<V, M>, upper: Number<V, M>, rhs: Number<V, X>) -> Self {
        Self { lower, diag, upper, rhs, exact_sum: None }
    }

    #[inline(always)]
    pub fn of_sum(lower: Number<V, M>, sum: Number<V, M>, upper: Number<V, M>, rhs: Number<V, X>) -> Self {
        Self { lower, diag: sum - (lower + upper), upper, rhs, exact_sum: Some(sum) }
    }

    /// Neighbouring rows of conductances get the very same flux through their face, so it cancels in the total.
    #[inline(always)]
    pub fn times(&self, [before, x, after]: [Number<V, X>; 3]) -> Number<V, X> {
        match self.exact_sum {
            Some(sum) => (before - x) * self.lower + (after - x) * self.upper + x * sum,
            None => before * self.lower + after * self.upper + x * self.diag,
        }
    }

    /// In this order it is exactly zero where the diagonal entry was made by adding two conductances.
    #[inline(always)]
    pub fn sum(&self) -> Number<V, M> {
        self.exact_sum.unwrap_or((self.lower + self.upper) + self.diag)
    }

    /// At most the sum of the moduli.
    #[inline(always)]
    pub fn weight(&self) -> V {
        (self.lower.largest_part() + self.upper.largest_part()) + self.diag.largest_part()
    }

    /// Positive unless the row is balanced: its sum is within 2 eps of its weight or, if it is exact, zero.
    #[inline(always)]
    pub fn imbalance(&self) -> V {
        let (sum, weight) = (self.sum().sum_of_parts(), self.weight());
        if self.exact_sum.is_some() {
            return sum;
        }
        // A weight that overflows must not make every sum look small.
        sum * sum.splat(V::Real::epsilon().recip()) - weight.smaller(sum.splat(V::Real::max_value()))
    }

    /// At least the modulus of the residual, given the three unknowns that the row multiplies.
    #[inline(always)]
    pub fn residual(&self, [before, x, after]: [Number<V, X>; 3]) -> V {
        (self.rhs - x * self.diag - before * self.lower - after * self.upper).sum_of_parts()
    }
}

/// Gives row `i` of a system. An open system's corners are zero.
pub type Rows<'a, R, const M: usize, const X: usize> = &'a dyn Fn(usize) -> Row<R, M, X>;

/// The right-hand sides of one tile, and room for their answers.
pub type Sides<'a, V, const X: usize> = (&'a [Number<V, X>], &'a mut [Number<V, X>]);

/// The equations of one tile.
#[derive(Clone, Copy)]
pub struct Tile<'a, V, const M: usize, const X: usize> {
    pub lower: &'a [Number<V, M>],
    pub diag: &'a [Number<V, M>],
    pub upper: &'a [Number<V, M>],
    pub rhs: &'a [Number<V, X>],
    /// Empty unless the rows have exact sums.
    pub sums: &'a [Number<V, M>],
}

impl<V: Lanes, const M: usize, const X: usize> Tile<'_, V, M, X> {
    #[inline(always)]
    pub fn row(&self, i: usize) -> Row<V, M, X> {
        Row {
            exact_sum: self.sums.get(i).copied(),
            ..Row::new(self.lower[i], self.diag[i], self.upper[i], self.rhs[i])
        }
    }

    #[inline(always)]
    pub fn row_of_lane(&self, i: usize, lane: usize) -> Row<V::Real, M, X> {
        let (lower, diag, upper) =
            (self.lower[i].lane(lane), self.diag[i].lane(lane), self.upper[i].lane(lane));
        let exact_sum = self.sums.get(i).map(|sum| sum.lane(lane));
        Row { lower, diag, upper, rhs: self.rhs[i].lane(lane), exact_sum }
    }

    /// Gives each of its first `len` rows.
    #[inline(always)]
    pub fn reader(self, len: usize) -> impl Fn(usize) -> Row<V, M, X> + Copy {
        let rows = self.first(len);
        #[inline(always)]
        move |i| rows.row(i)
    }

    /// Without its first `rows`.
    #[inline(always)]
    pub fn after(self, rows: usize) -> Self {
        let (Self { lower, diag, upper, rhs, .. }, sums) = (self, self.sums.get(rows..).unwrap_or_default());
        Self { lower: &lower[rows..], diag: &diag[rows..], upper: &upper[rows..], rhs: &rhs[rows..], sums }
    }

    /// Its first `len` rows. A loop over them needs no bounds checks.
    #[inline(always)]
    pub fn first(self, len: usize) -> Self {
        Self {
            lower: &self.lower[..len],
            diag: &self.diag[..len],
            upper: &self.upper[..len],
            rhs: &self.rhs[..len],
            sums: self.sums,
        }
    }
}

/// The values that row `i` multiplies. Beyond the ends of an open system they are zero.
#[inline(always)]
pub fn wrapped_neighbours<V: Lanes, const X: usize>(
    x: &[Number<V, X>],
    i: usize,
    is_periodic: bool,
) -> [Number<V, X>; 3] {
    let (last, zero) = (x.len() - 1, x[i].zeroed());
    let before = if i > 0 {
        x[i - 1]
    } else if is_periodic {
        x[last]
    } else {
        zero
    };
    let after = if i < last {
        x[i + 1]
    } else if is_periodic {
        x[0]
    } else {
        zero
    };
    [before, x[i], after]
}
