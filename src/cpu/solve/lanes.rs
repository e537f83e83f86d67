//! The real numbers of several systems side by side, or of one system alone.
//!
//! Every operation is a single IEEE operation on each lane, and none is fused. So a system gets the same bits
//! in any lane of any instruction set, and alone.

use std::ops::{Add, Div, Mul, Sub};

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use num_traits::{AsPrimitive, Float};
use pulp::Simd;

use crate::Element;

/// Rows that are transposed at a time.
pub(super) const QUAD: usize = 4;

/// The lanes of a cache line of `f32`.
pub(super) const MOST_LANES: usize = 16;

/// `f32` or `f64`.
pub(super) trait Real: Element + Float + AsPrimitive<f64> + Lanes<Real = Self> {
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
pub(super) trait Lanes:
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

    /// Fills one vector of each of `rows` with `QUAD` neighbouring rows of that vector's systems, which lie `stride`
    /// apart. `from` is in the system of lane 0.
    ///
    /// # Safety
    /// Those elements must be readable, and `rows` writable.
    unsafe fn read_transposed(
        self,
        rows: [*mut Self; QUAD],
        vector: usize,
        from: *const Self::Real,
        stride: isize,
    );

    /// The reverse of `read_transposed`.
    ///
    /// # Safety
    /// Those elements must be writable, and `rows` readable.
    unsafe fn write_transposed(
        self,
        rows: [*mut Self; QUAD],
        vector: usize,
        to: *mut Self::Real,
        stride: isize,
    );
}

/// A cache line of reals. It spans several vectors, whose divisions overlap in time.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Line<R, S, const COUNT: usize> {
    values: [R; COUNT],
    simd: S,
}

macro_rules! vector_by_vector {
    ($vector:ident, $name:ident, $instruction:ident $(, $other:ident)?) => {
        #[inline(always)]
        fn $name(mut self $(, $other: Self)?) -> Self {
            $(let $other: &[S::$vector] = cast_slice(&$other.values);)?
            let vectors: &mut [S::$vector] = cast_slice_mut(&mut self.values);
            for index in 0..vectors.len() {
                vectors[index] = self.simd.$instruction(vectors[index] $(, $other[index])?);
            }
            self
        }
    };
}

macro_rules! reals {
    ($real:ident, $count:literal, $vector:ident, [$($operator:ident $name:ident $instruction:ident),*],
     $abs:ident, $max:ident, $min:ident, $greater:ident, $select:ident, $deinterleave:ident, $interleave:ident) => {
        impl Real for $real {
            type Line<S: Simd> = Line<$real, S, $count>;

            fn zero_line<S: Simd>(simd: S) -> Self::Line<S> {
                Line { values: [0.0; $count], simd }
            }

            #[inline(always)]
            fn of(value: f64) -> Self {
                value.as_()
            }
        }

        $(impl<S: Simd> $operator for Line<$real, S, $count> {
            type Output = Self;
            vector_by_vector!($vector, $name, $instruction, other);
        })*

        impl<S: Simd> Line<$real, S, $count> {
            const PER_VECTOR: usize = size_of::<S::$vector>() / size_of::<$real>();

            /// Which of the quads that it was given pulp deinterleaves into `lane`. This folds to a constant.
            #[inline(always)]
            fn quad_of_lane(self, lane: usize) -> usize {
                let mut vectors = [S::$vector::zeroed(); QUAD];
                for quad in 0..Self::PER_VECTOR {
                    cast_slice_mut(&mut vectors)[quad] = [quad as $real; QUAD];
                }
                cast_slice::<_, $real>(&self.simd.$deinterleave(vectors))[lane] as usize
            }
        }

        impl<S: Simd> Lanes for Line<$real, S, $count> {
            type Real = $real;
            const COUNT: usize = $count;
            const VECTORS: usize = $count / Self::PER_VECTOR;

            vector_by_vector!($vector, magnitude, $abs);
            vector_by_vector!($vector, larger, $max, other);
            vector_by_vector!($vector, smaller, $min, other);

            #[inline(always)]
            fn splat(self, value: $real) -> Self {
                Self { values: [value; $count], ..self }
            }

            #[inline(always)]
            fn if_greater([a, b]: [Self; 2], then: Self, mut otherwise: Self) -> Self {
                let (a, b): (&[S::$vector], &[S::$vector]) = (cast_slice(&a.values), cast_slice(&b.values));
                let (simd, then): (S, &[S::$vector]) = (then.simd, cast_slice(&then.values));
                let vectors: &mut [S::$vector] = cast_slice_mut(&mut otherwise.values);
                for index in 0..vectors.len() {
                    vectors[index] = simd.$select(simd.$greater(a[index], b[index]), then[index], vectors[index]);
                }
                otherwise
            }

            #[inline(always)]
            fn lane(&self, lane: usize) -> $real {
                self.values[lane]
            }

            #[inline(always)]
            fn set_lane(&mut self, lane: usize, value: $real) {
                self.values[lane] = value;
            }

            #[inline(always)]
            fn vectorize<T>(self, work: impl FnOnce() -> T) -> T {
                self.simd.vectorize(work)
            }

            #[inline(always)]
            unsafe fn read_transposed(self, rows: [*mut Self; QUAD], vector: usize, from: *const $real, stride: isize) {
                let mut quads = [S::$vector::zeroed(); QUAD];
                for lane in 0..Self::PER_VECTOR {
                    let system = (vector * Self::PER_VECTOR + lane) as isize;
                    // SAFETY: the caller vouches for these rows of this system.
                    let quad = unsafe { from.offset(system * stride).cast::<[$real; QUAD]>().read() };
                    cast_slice_mut(&mut quads)[self.quad_of_lane(lane)] = quad;
                }
                let vectors = self.simd.$deinterleave(quads);
                for row in 0..QUAD {
                    // SAFETY: the caller vouches for `rows`.
                    cast_slice_mut(unsafe { &mut (*rows[row]).values })[vector] = vectors[row];
                }
            }

            #[inline(always)]
            unsafe fn write_transposed(self, rows: [*mut Self; QUAD], vector: usize, to: *mut $real, stride: isize) {
                let mut vectors = [S::$vector::zeroed(); QUAD];
                for row in 0..QUAD {
                    // SAFETY: the caller vouches for `rows`.
                    vectors[row] = cast_slice(unsafe { &(*rows[row]).values })[vector];
                }
                let quads = self.simd.$interleave(vectors);
                for lane in 0..Self::PER_VECTOR {
                    let system = (vector * Self::PER_VECTOR + lane) as isize;
                    let quad: [$real; QUAD] = cast_slice(&quads)[self.quad_of_lane(lane)];
                    // SAFETY: the caller vouches for these rows of this system.
                    unsafe { to.offset(system * stride).cast::<[$real; QUAD]>().write(quad) };
                }
            }
        }
    };
}

reals!(f32, 16, f32s, [Add add add_f32s, Sub sub sub_f32s, Mul mul mul_f32s, Div div div_f32s],
    abs_f32s, max_f32s, min_f32s, greater_than_f32s, select_f32s, deinterleave_shfl_f32s, interleave_shfl_f32s);
reals!(f64, 8, f64s, [Add add add_f64s, Sub sub sub_f64s, Mul mul mul_f64s, Div div div_f64s],
    abs_f64s, max_f64s, min_f64s, greater_than_f64s, select_f64s, deinterleave_shfl_f64s, interleave_shfl_f64s);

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
            unsafe fn read_transposed(self, rows: [*mut Self; QUAD], _: usize, from: *const Self, _: isize) {
                // SAFETY: the caller vouches for both sides.
                (0..QUAD).for_each(|row| unsafe { *rows[row] = *from.add(row) });
            }

            #[inline(always)]
            unsafe fn write_transposed(self, rows: [*mut Self; QUAD], _: usize, to: *mut Self, _: isize) {
                // SAFETY: the caller vouches for both sides.
                (0..QUAD).for_each(|row| unsafe { *to.add(row) = *rows[row] });
            }
        }
    )*};
}

single_lanes!(f32, f64);
