//! A cache line of lanes, computed on with the processor's vector instructions.

use std::ops::{Add, Div, Mul, Sub};

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use num_traits::AsPrimitive;
use pulp::Simd;

use super::lanes::{Lanes, QUAD, Real};

/// A cache line of reals. It spans several vectors, whose divisions overlap in time.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Line<R, S, const COUNT: usize> {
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
     $abs:ident, $max:ident, $min:ident, $greater:ident, $select:ident, $deinterleave:ident, $interleave:ident,
     $bits:ident, $splat_bits:ident, $subtract_bits:ident) => {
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
            fn reciprocal_at_least(mut self) -> Self {
                let twice_one = self.simd.$splat_bits(2 * $real::to_bits(1.0));
                for bits in cast_slice_mut::<_, S::$bits>(&mut self.values) {
                    *bits = self.simd.$subtract_bits(twice_one, *bits);
                }
                self
            }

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
            unsafe fn read_transposed(self, rows: [*mut Self; QUAD], vector: usize, from: impl Fn(usize) -> *mut $real) {
                let mut quads = [S::$vector::zeroed(); QUAD];
                for lane in 0..Self::PER_VECTOR {
                    let system = vector * Self::PER_VECTOR + lane;
                    // SAFETY: the caller vouches for these rows of this system.
                    let quad = unsafe { from(system).cast::<[$real; QUAD]>().read() };
                    cast_slice_mut(&mut quads)[self.quad_of_lane(lane)] = quad;
                }
                let vectors = self.simd.$deinterleave(quads);
                for row in 0..QUAD {
                    // SAFETY: the caller vouches for `rows`.
                    cast_slice_mut(unsafe { &mut (*rows[row]).values })[vector] = vectors[row];
                }
            }

            #[inline(always)]
            unsafe fn write_transposed(self, rows: [*mut Self; QUAD], vector: usize, to: impl Fn(usize) -> *mut $real) {
                let mut vectors = [S::$vector::zeroed(); QUAD];
                for row in 0..QUAD {
                    // SAFETY: the caller vouches for `rows`.
                    vectors[row] = cast_slice(unsafe { &(*rows[row]).values })[vector];
                }
                let quads = self.simd.$interleave(vectors);
                for lane in 0..Self::PER_VECTOR {
                    let system = vector * Self::PER_VECTOR + lane;
                    let quad: [$real; QUAD] = cast_slice(&quads)[self.quad_of_lane(lane)];
                    // SAFETY: the caller vouches for these rows of this system.
                    unsafe { to(system).cast::<[$real; QUAD]>().write(quad) };
                }
            }
        }
    };
}

reals!(f32, 16, f32s, [Add add add_f32s, Sub sub sub_f32s, Mul mul mul_f32s, Div div div_f32s],
    abs_f32s, max_f32s, min_f32s, greater_than_f32s, select_f32s, deinterleave_shfl_f32s, interleave_shfl_f32s,
    u32s, splat_u32s, sub_u32s);
reals!(f64, 8, f64s, [Add add add_f64s, Sub sub sub_f64s, Mul mul mul_f64s, Div div div_f64s],
    abs_f64s, max_f64s, min_f64s, greater_than_f64s, select_f64s, deinterleave_shfl_f64s, interleave_shfl_f64s,
    u64s, splat_u64s, sub_u64s);
