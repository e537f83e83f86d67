//! Sums, maxima and minima over the rows of a system, which is all that its check needs.

use std::ops::Range;

/// Sums are made in blocks of at least this many rows, to keep their rounding error far below the margin.
pub const BLOCK_ROWS: usize = 1024;

/// What is known about some rows, in each lane of `V`.
pub trait Reduction<V>: Copy {
    /// That of no rows. `any` only proves that the processor has the instructions.
    fn none(any: V) -> Self;

    fn include(&mut self, other: Self);

    /// That of `rows`, taken from last to first.
    #[inline(always)]
    fn of_rows(any: V, rows: Range<usize>, mut of_row: impl FnMut(usize) -> Self) -> Self
    where
        V: Copy,
    {
        let (mut all, mut end) = (Self::none(any), rows.end);
        let block_rows = if rows.len() <= BLOCK_ROWS * BLOCK_ROWS { BLOCK_ROWS } else { rows.len().isqrt() };
        while end > rows.start {
            let (mut block, start) = (Self::none(any), end.saturating_sub(block_rows).max(rows.start));
            for i in (start..end).rev() {
                block.include(of_row(i));
            }
            all.include(block);
            end = start;
        }
        all
    }
}

/// Declares a `Reduction`. It is made of other reductions, and of fields that each name the operation that combines
/// them and their value for no rows.
macro_rules! reduction {
    (
        $(#[$doc:meta])*
        struct $name:ident {
            $(pub $part:ident: $kind:ident,)*
            $([$($(#[$field_doc:meta])* $seen:vis $field:ident: $combine:ident from $start:expr,)*])?
        }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $name<V> {
            $(pub $part: $kind<V>,)*
            $($($(#[$field_doc])* $seen $field: V,)*)?
        }

        impl<V: Lanes> Reduction<V> for $name<V> {
            #[inline(always)]
            fn none(any: V) -> Self {
                Self { $($part: $kind::none(any),)* $($($field: any.constant($start),)*)? }
            }

            #[inline(always)]
            fn include(&mut self, other: Self) {
                $(self.$part.include(other.$part);)*
                $($(self.$field = self.$field.$combine(other.$field);)*)?
            }
        }

        impl<V: Lanes> $name<V> {
            /// One lane's, in any precision. Long systems add theirs up in `f64`.
            #[inline(always)]
            pub fn lane<R: Real>(&self, lane: usize) -> $name<R> {
                $name {
                    $($part: self.$part.lane(lane),)*
                    $($($field: self.$field.lane(lane).cast(),)*)?
                }
            }
        }
    };
}
pub(crate) use reduction;

/// The three unknowns that row `i` multiplies. `beyond` are those before the first of `x` and after the last.
#[inline(always)]
pub fn around<T: Copy>(x: &[T], beyond: &[T; 2], i: usize) -> [T; 3] {
    [*x.get(i.wrapping_sub(1)).unwrap_or(&beyond[0]), x[i], *x.get(i + 1).unwrap_or(&beyond[1])]
}

/// What lies beyond either end of a whole system's answer. An open system's corners are zero.
#[inline(always)]
pub fn wrapped<T: Copy>(x: &[T]) -> [T; 2] {
    [x[x.len() - 1], x[0]]
}
