//! The real numbers of several systems side by side, or of one system alone.
//!
//! Every operation is a single IEEE operation on each lane, and none is fused. So a system gets the same bits
//! in any lane of any instruction set, and alone.

use std::ops::{Add, Div, Mul, Sub};

use num_traits::{AsPrimitive, Float};
use pulp::Simd;

use crate::Element;

/// Rows that are transposed at a time.
pub const QUAD: usize = 4;

/// The lanes of a cache line of `f32`.
pub const MOST_LANES: usize = 16;

/// `f32` or `f64`.
pub trait Real: Element + Float + AsPrimitive<f64> + Lanes<Real = Self> {
    /// A cache line of this type, computed on with the instructions of `S`.
    type Line<S: Simd>: Lanes<Real = Self>;

    fn zero_line<S: Simd>(simd: S) -> Self::Line<S>;

    fn of(value: f64) -> Self;

    #[inline(always)]
    fn cast<R: Real>(self) -> R {
        R::of(self.as_())
    }

    #[inline(always)]
    fn unit_roundoff() -> Self {
        Self::epsilon() / Self::of(2.0)
    }
}

/// One real number from each of `COUNT` systems, laid out as an array of them.
pub trait Lanes:
    Copy
    + Send
    + Sync
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + 'static
{
    type Real: Real;
    const COUNT: usize;
    /// The vectors that hold them.
    const VECTORS: usize;

    /// `value` in every lane. `self` only proves that the processor has the instructions.
    fn splat(self, value: Self::Real) -> Self;

    #[inline(always)]
    fn constant(self, value: f64) -> Self {
        self.splat(Self::Real::of(value))
    }

    fn magnitude(self) -> Self;

    /// From 1 to 1.125 times the reciprocal of a positive number, if both are normal. It takes one integer subtraction.
    fn reciprocal_at_least(self) -> Self;

    /// Either operand, if one is NaN.
    fn larger(self, other: Self) -> Self;

    /// Either operand, if one is NaN.
    fn smaller(self, other: Self) -> Self;

    /// `then` where `sizes[0] > sizes[1]`, and `otherwise` elsewhere.
    fn if_greater(sizes: [Self; 2], then: Self, otherwise: Self) -> Self;

    fn lane(&self, lane: usize) -> Self::Real;

    fn set_lane(&mut self, lane: usize, value: Self::Real);

    /// Runs `work` with this type's instructions enabled. That reaches only the code that is inlined into it.
    fn vectorize<T>(self, work: impl FnOnce() -> T) -> T;

    /// Fills one vector of each of `rows` with `QUAD` neighbouring rows of that vector's systems. `from` gives
    /// the first of those for a lane.
    ///
    /// # Safety
    /// Those elements must be readable, and `rows` writable.
    unsafe fn read_transposed(
        self,
        rows: [*mut Self; QUAD],
        vector: usize,
        from: impl Fn(usize) -> *mut Self::Real,
    );

    /// The reverse of `read_transposed`.
    ///
    /// # Safety
    /// Those elements must be writable, and `rows` readable.
    unsafe fn write_transposed(
        self,
        rows: [*mut Self; QUAD],
        vector: usize,
        to: impl Fn(usize) -> *mut Self::Real,
    );
}

/// A value that is positive in the lanes for which `holds` is true.
#[inline(always)]
pub fn lanes_where<V: Lanes>(mut zero: V, holds: impl Fn(usize) -> bool) -> V {
    (0..V::COUNT).for_each(|lane| zero.set_lane(lane, Real::of(f64::from(holds(lane)))));
    zero
}

macro_rules! single_lanes {
    ($($real:ty),*) => {$(
        impl Lanes for $real {
            type Real = Self;
            const COUNT: usize = 1;
            const VECTORS: usize = 1;

            #[inline(always)]
            fn splat(self, value: Self) -> Self {
                value
            }

            #[inline(always)]
            fn magnitude(self) -> Self {
                self.abs()
            }

            #[inline(always)]
            fn reciprocal_at_least(self) -> Self {
                Self::from_bits((2 * Self::to_bits(1.0)).wrapping_sub(self.to_bits()))
            }

            #[inline(always)]
            fn larger(self, other: Self) -> Self {
                if self > other { self } else { other }
            }

            #[inline(always)]
            fn smaller(self, other: Self) -> Self {
                if self < other { self } else { other }
            }

            #[inline(always)]
            fn if_greater([a, b]: [Self; 2], then: Self, otherwise: Self) -> Self {
                std::hint::select_unpredictable(a > b, then, otherwise)
            }

            #[inline(always)]
            fn lane(&self, _: usize) -> Self {
                *self
            }

            #[inline(always)]
            fn set_lane(&mut self, _: usize, value: Self) {
                *self = value;
            }

            #[inline(always)]
            fn vectorize<T>(self, work: impl FnOnce() -> T) -> T {
                work()
            }

            #[inline(always)]
            unsafe fn read_transposed(self, rows: [*mut Self; QUAD], _: usize, from: impl Fn(usize) -> *mut Self) {
                // SAFETY: the caller vouches for both sides.
                (0..QUAD).for_each(|row| unsafe { *rows[row] = *from(0).add(row) });
            }

            #[inline(always)]
            unsafe fn write_transposed(self, rows: [*mut Self; QUAD], _: usize, to: impl Fn(usize) -> *mut Self) {
                // SAFETY: the caller vouches for both sides.
                (0..QUAD).for_each(|row| unsafe { *to(0).add(row) = *rows[row] });
            }
        }
    )*};
}

single_lanes!(f32, f64);

/// Runs a closure with the instructions of these lanes enabled, which reach it only if it is inlined.
macro_rules! vectorized {
    ($lanes:expr, $($closure:tt)+) => {
        $lanes.vectorize(#[inline(always)] $($closure)+)
    };
}
pub(crate) use vectorized;
