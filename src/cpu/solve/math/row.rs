//! One equation, and the equations of a tile: systems side by side in lanes.

use bytemuck::Zeroable;
use num_traits::Float;

use super::lanes::Lanes;
use super::number::Number;

/// One equation, whose coefficients have `M` parts and whose right-hand side has `X`.
#[derive(Clone, Copy, Zeroable)]
pub struct Row<V, const M: usize, const X: usize> {
    pub lower: Number<V, M>,
    pub diag: Number<V, M>,
    pub upper: Number<V, M>,
    pub rhs: Number<V, X>,
}

impl<V: Lanes, const M: usize, const X: usize> Row<V, M, X> {
    /// In this order it is exactly zero where the diagonal entry was made by adding two conductances.
    #[inline(always)]
    pub fn sum(&self) -> Number<V, M> {
        (self.lower + self.upper) + self.diag
    }

    /// At most the sum of the moduli.
    #[inline(always)]
    pub fn weight(&self) -> V {
        (self.lower.largest_part() + self.upper.largest_part()) + self.diag.largest_part()
    }

    /// Positive unless the row is balanced: its sum is within 2 eps of its weight.
    #[inline(always)]
    pub fn imbalance(&self) -> V {
        let (sum, weight) = (self.sum().sum_of_parts(), self.weight());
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
}

impl<V: Lanes, const M: usize, const X: usize> Tile<'_, V, M, X> {
    #[inline(always)]
    pub fn row(&self, i: usize) -> Row<V, M, X> {
        Row { lower: self.lower[i], diag: self.diag[i], upper: self.upper[i], rhs: self.rhs[i] }
    }

    #[inline(always)]
    pub fn row_of_lane(&self, i: usize, lane: usize) -> Row<V::Real, M, X> {
        let (lower, diag, upper) =
            (self.lower[i].lane(lane), self.diag[i].lane(lane), self.upper[i].lane(lane));
        Row { lower, diag, upper, rhs: self.rhs[i].lane(lane) }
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
        let Self { lower, diag, upper, rhs } = self;
        Self { lower: &lower[rows..], diag: &diag[rows..], upper: &upper[rows..], rhs: &rhs[rows..] }
    }

    /// Its first `len` rows. A loop over them needs no bounds checks.
    #[inline(always)]
    pub fn first(self, len: usize) -> Self {
        Self {
            lower: &self.lower[..len],
            diag: &self.diag[..len],
            upper: &self.upper[..len],
            rhs: &self.rhs[..len],
        }
    }
}
