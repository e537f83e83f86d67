//! The residual check of wide systems. docs/bands.md says how it differs from that of tridiagonal ones.

use num_traits::Float;

use super::shape::Shape;
use super::tile::Tile;
use crate::Accuracy;
use crate::cpu::solve::check::{Reduction, ResidualNorms, reduction};
use crate::cpu::solve::math::{Lanes, Number, Real};
use crate::problem::Spec;

reduction! {
    /// A decoupled row adds nothing to the size of the answer in `norms`, so that a fill value hides no error.
    struct WideCheck {
        pub norms: ResidualNorms,
        [
            /// In any row.
            pub largest_x: larger from 0.0,
            /// Positive if a residual is large beside the terms of its row.
            excess: larger from 0.0,
            /// Positive if some row does not sum to zero.
            imbalance: larger from 0.0,
        ]
    }
}

/// One equation, summed up against the unknowns of its tile.
#[derive(Clone, Copy)]
pub struct Equation<V, const M: usize, const X: usize> {
    pub remainder: Number<V, X>,
    pub sum: Number<V, M>,
    pub weight: V,
    terms: V,
}

impl<V: Lanes, const M: usize, const X: usize> Equation<V, M, X> {
    #[inline(always)]
    pub fn of(tile: &Tile<V, M, X>, shape: Shape, [i, row]: [usize; 2]) -> Self {
        let zero = tile.zero;
        let mut sums = Self {
            remainder: tile.rhs[i * shape.block + row],
            sum: Number([zero; M]),
            weight: zero,
            terms: zero,
        };
        tile.for_each_entry(
            shape,
            [i, row],
            #[inline(always)]
            |entry, neighbour, column| {
                let (x, size) = (tile.x[neighbour * shape.block + column], entry.largest_part());
                (sums.remainder, sums.sum) = (sums.remainder - x * entry, sums.sum + entry);
                (sums.weight, sums.terms) = (sums.weight + size, sums.terms + size * x.largest_part());
            },
        );
        sums
    }

    /// Positive unless the row is balanced.
    #[inline(always)]
    pub fn imbalance(&self) -> V {
        self.sum.largest_part() - self.weight * self.weight.splat(V::Real::of(4.0) * V::Real::unit_roundoff())
    }
}

impl<V: Lanes> WideCheck<V> {
    /// `shape` is the tile's.
    #[inline(always)]
    pub fn of<const M: usize, const X: usize>(tile: &Tile<V, M, X>, shape: Shape) -> Self {
        Self::of_rows(
            tile.zero,
            0..shape.n,
            #[inline(always)]
            |i| {
                let mut all = Self::none(tile.zero);
                for row in 0..shape.block {
                    all.include(Self::of_equation(tile, shape, [i, row]));
                }
                all
            },
        )
    }

    #[inline(always)]
    fn of_equation<const M: usize, const X: usize>(
        tile: &Tile<V, M, X>,
        shape: Shape,
        [i, row]: [usize; 2],
    ) -> Self {
        let (zero, own, equation) = (tile.zero, i * shape.block + row, Equation::of(tile, shape, [i, row]));
        let (weight, size) = (equation.weight, tile.x[own].largest_part());
        let (eps, tiny) = (zero.splat(V::Real::unit_roundoff()), zero.splat(V::Real::min_positive_value()));
        let per_weight = zero.constant(1.0) / weight;
        let (scaled, load) =
            (equation.remainder.sum_of_parts() * per_weight, tile.rhs[own].largest_part() * per_weight);
        let is_coupled = [weight, tile.diagonal_entry(shape, i, row).largest_part()];
        let (x, alone) = (V::if_greater(is_coupled, size, zero), V::if_greater(is_coupled, zero, size));
        // NaN must survive this choice.
        let residual = V::if_greater([zero.constant(8.0) * eps * alone, scaled], zero, scaled);
        let allowed =
            zero.constant(1024.0) * eps * (equation.terms * per_weight) + zero.constant(65536.0) * tiny;
        let norms = ResidualNorms {
            residuals: residual,
            x,
            loads: load,
            largest_residual: residual,
            largest_x: x,
            largest_weight: weight,
            smallest_weight: weight,
        };
        Self { norms, largest_x: size, excess: scaled - allowed, imbalance: equation.imbalance() }
    }
}

impl<R: Real> WideCheck<R> {
    /// Conditions 1 and 2.
    pub fn passes<const X: usize>(&self, shape: Shape) -> bool {
        self.norms.residual_is_small::<X>(shape.unknowns())
            && self.norms.is_outweighed::<X>(self.largest_x, shape.unknowns())
    }

    /// Conditions 1 to 3.
    pub fn is_stable<const X: usize>(&self, shape: Shape) -> bool {
        self.passes::<X>(shape) && self.excess.is_zero()
    }

    /// Whether the fast method's answer stands.
    pub fn is_accepted<const X: usize>(&self, spec: &Spec, shape: Shape) -> bool {
        let is_regular = self.norms.answer_is_modest::<X>() && (self.imbalance > R::zero() || shape.n == 0);
        spec.accuracy == Accuracy::Unchecked || (self.is_stable::<X>(shape) && is_regular)
    }

    /// Whether the residual is known to break the promise of `Solved`.
    pub fn is_refuted(&self, shape: Shape) -> bool {
        // Each is at most the answer's 1-norm, which their sum is not.
        let size =
            self.norms.x.max(self.largest_x) + R::of(shape.unknowns() as f64) * R::min_positive_value();
        self.norms.residuals / R::unit_roundoff() > R::of(30.0) * size
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_that_is_one_spike_is_refuted_at_lapacks_limit() {
        let shape = Shape { n: 5, block: 1, reach: 2, is_periodic: false };
        let refuted = [29.0, 31.0].map(|ratio| {
            let mut check = WideCheck::none(0.0f64);
            (check.norms.x, check.largest_x) = (1.0, 1.0);
            check.norms.residuals = ratio * f64::unit_roundoff();
            check.is_refuted(shape)
        });
        assert_eq!(refuted, [false, true]);
    }
}
