//! Real and complex arithmetic on lanes.

use std::array;
use std::ops::{Add, Div, Mul, Sub};

use bytemuck::Zeroable;
use num_complex::Complex64;
use num_traits::{Float, One, Zero};

use super::lanes::{Lanes, Real};

/// A real number if `PARTS` is 1, or a complex one if it is 2, in each lane.
#[derive(Clone, Copy, Zeroable)]
#[repr(transparent)]
pub struct Number<V, const PARTS: usize>(pub [V; PARTS]);

impl<R: Real, const PARTS: usize> Number<R, PARTS> {
    pub fn of_scalar(scalar: Complex64) -> Self {
        Self::new(R::of(scalar.re), R::of(scalar.im))
    }
}

impl<V: Lanes, const PARTS: usize> Number<V, PARTS> {
    #[inline(always)]
    pub fn re(self) -> V {
        self.0[0]
    }

    /// Only for complex numbers.
    #[inline(always)]
    fn im(self) -> V {
        self.0[PARTS - 1]
    }

    /// A real number drops `im`, and the compiler then drops the work that made it.
    #[inline(always)]
    fn new(re: V, im: V) -> Self {
        let mut parts = [im; PARTS];
        parts[0] = re;
        Self(parts)
    }

    #[inline(always)]
    pub fn zeroed(self) -> Self {
        Self([self.re().splat(V::Real::zero()); PARTS])
    }

    /// The number 1.
    #[inline(always)]
    pub fn unit(self) -> Self {
        Self::new(self.re().constant(1.0), self.re().constant(0.0))
    }

    /// NaN in the lanes where `unsolved` is positive.
    #[inline(always)]
    pub fn blanked(self, unsolved: V) -> Self {
        Self::if_greater(
            [unsolved, unsolved.constant(0.0)],
            Self([unsolved.splat(V::Real::nan()); PARTS]),
            self,
        )
    }

    /// `then` where `sizes[0] > sizes[1]`, and `otherwise` elsewhere.
    #[inline(always)]
    pub fn if_greater(sizes: [V; 2], then: Self, otherwise: Self) -> Self {
        Self::new(
            V::if_greater(sizes, then.re(), otherwise.re()),
            V::if_greater(sizes, then.im(), otherwise.im()),
        )
    }

    /// The sum of its parts, each taken with the sign that the part has in `direction`.
    #[inline(always)]
    pub fn along(self, direction: Self) -> V {
        let zero = self.re().constant(0.0);
        let mut sum = zero;
        for (part, way) in self.0.into_iter().zip(direction.0) {
            sum = sum + V::if_greater([way, zero], part, V::if_greater([zero, way], zero - part, zero));
        }
        sum
    }

    #[inline(always)]
    pub fn imaginary_size(self) -> V {
        if PARTS == 1 { self.re().constant(0.0) } else { self.im().magnitude() }
    }

    #[inline(always)]
    pub fn scaled(self, factor: V) -> Self {
        Self::new(self.re() * factor, self.im() * factor)
    }

    /// At least the modulus, and NaN if either part is.
    #[inline(always)]
    pub fn sum_of_parts(self) -> V {
        if PARTS == 1 { self.re().magnitude() } else { self.re().magnitude() + self.im().magnitude() }
    }

    /// At most the modulus. It may hide a NaN.
    #[inline(always)]
    pub fn largest_part(self) -> V {
        if PARTS == 1 { self.re().magnitude() } else { self.re().magnitude().larger(self.im().magnitude()) }
    }

    #[inline(always)]
    pub fn lane(&self, lane: usize) -> Number<V::Real, PARTS> {
        Number(array::from_fn(|part| self.0[part].lane(lane)))
    }

    #[inline(always)]
    pub fn set_lane(&mut self, lane: usize, value: Number<V::Real, PARTS>) {
        for (part, value) in self.0.iter_mut().zip(value.0) {
            part.set_lane(lane, value);
        }
    }

    /// Trades values with `other` in the lanes where `sizes[0] > sizes[1]`.
    #[inline(always)]
    pub fn swap_if_greater(&mut self, other: &mut Self, sizes: [V; 2]) {
        for (own, other) in self.0.iter_mut().zip(&mut other.0) {
            (*own, *other) = (V::if_greater(sizes, *other, *own), V::if_greater(sizes, *own, *other));
        }
    }

    /// A quotient made without a reciprocal, as LAPACK's are: by Smith's method, if it is complex.
    #[inline(always)]
    pub fn true_quotient<const BY: usize>(self, by: Number<V, BY>) -> Self {
        if BY == 1 {
            return self / by;
        }
        // Where the divisor's imaginary part is the larger, both are first multiplied by -i.
        let (sizes, zero) = ([by.im().magnitude(), by.re().magnitude()], by.zeroed().re());
        let (re, im) =
            (V::if_greater(sizes, self.im(), self.re()), V::if_greater(sizes, zero - self.re(), self.im()));
        let (large, small) =
            (V::if_greater(sizes, by.im(), by.re()), V::if_greater(sizes, zero - by.re(), by.im()));
        let ratio = small / large;
        Self::new(re + im * ratio, im - re * ratio) / Number([large + small * ratio])
    }
}

impl<R: Real, const PARTS: usize> Number<R, PARTS> {
    pub const fn all(value: R) -> Self {
        Self([value; PARTS])
    }

    /// This number in every lane. `any` only proves that the processor has the instructions.
    #[inline(always)]
    pub fn splat<V: Lanes<Real = R>>(self, any: V) -> Number<V, PARTS> {
        Number::new(any.splat(self.re()), any.splat(self.im()))
    }

    #[inline(always)]
    pub fn is_finite(self) -> bool {
        self.re().is_finite() && self.im().is_finite()
    }
}

impl<V: Lanes, const PARTS: usize> Add for Number<V, PARTS> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self::new(self.re() + other.re(), self.im() + other.im())
    }
}

impl<V: Lanes, const PARTS: usize> Sub for Number<V, PARTS> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self::new(self.re() - other.re(), self.im() - other.im())
    }
}

/// `BY` must be at most `PARTS`.
impl<V: Lanes, const PARTS: usize, const BY: usize> Mul<Number<V, BY>> for Number<V, PARTS> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, by: Number<V, BY>) -> Self {
        if BY == 1 {
            return self.scaled(by.re());
        }
        Self::new(self.re() * by.re() - self.im() * by.im(), self.re() * by.im() + self.im() * by.re())
    }
}

/// `BY` must be at most `PARTS`.
impl<V: Lanes, const PARTS: usize, const BY: usize> Div<Number<V, BY>> for Number<V, PARTS> {
    type Output = Self;

    #[inline(always)]
    fn div(self, by: Number<V, BY>) -> Self {
        if BY == 1 {
            return Self::new(self.re() / by.re(), self.im() / by.re());
        }
        // Scaled first, so that the square of the modulus neither overflows nor underflows.
        let scale = by.re().splat(V::Real::one()) / by.largest_part();
        let unit = by.scaled(scale);
        let conjugate = Number([unit.re(), unit.re().splat(V::Real::zero()) - unit.im()]);
        self * conjugate.scaled(scale / (unit.re() * unit.re() + unit.im() * unit.im()))
    }
}
