//! Moving a block of elements unchanged, by vectors where its strides allow.

use std::array::from_fn;

use bytemuck::Pod;

use super::block::Block;
use crate::cpu::prefetch::{CACHE_LINE, prefetch};

/// Copies a block to another of the same type, writing row after row.
///
/// # Safety
/// `from` must be readable and `to` writable over `shape`. Both must be aligned, and they must not meet.
pub(super) unsafe fn move_block(from: Block, to: Block, shape: [usize; 2]) {
    // SAFETY: the caller's promise. A complex number may be aligned like its parts.
    unsafe {
        match from.start.element.size() {
            1 => move_as::<u8, 16>(from, to, shape),
            2 => move_as::<u16, 8>(from, to, shape),
            4 => move_as::<u32, 4>(from, to, shape),
            8 => move_as::<[u32; 2], 2>(from, to, shape),
            _ => move_as::<[u32; 4], 1>(from, to, shape),
        }
    }
}

/// # Safety
/// As for `move_block`. `T` has the size of an element, and `N` of them fill 16 bytes.
unsafe fn move_as<T: Pod, const N: usize>(from: Block, to: Block, shape @ [rows, columns]: [usize; 2]) {
    let (source, target) = (from.start.address.cast::<T>().cast_const(), to.start.address.cast::<T>());
    let transposes = from.row_stride == 1 && to.column_stride == 1;
    let (zips, unzips) = (transposes && to.is_dense(columns), transposes && from.transposed().is_dense(rows));
    // SAFETY: the caller's promise; each arm has the strides that it assumes.
    unsafe {
        match shape {
            [_, 2] if zips => zip_columns::<T, 2>(source, from.column_stride, target.cast(), rows),
            [_, 3] if zips => zip_columns::<T, 3>(source, from.column_stride, target.cast(), rows),
            [_, 4] if zips => zip_columns::<T, 4>(source, from.column_stride, target.cast(), rows),
            [2, _] if unzips => unzip_rows::<T, 2>(source.cast(), target, to.row_stride, columns),
            [3, _] if unzips => unzip_rows::<T, 3>(source.cast(), target, to.row_stride, columns),
            [4, _] if unzips => unzip_rows::<T, 4>(source.cast(), target, to.row_stride, columns),
            _ if transposes && rows.min(columns) >= N => {
                transpose_squares::<T, N>(source, from.column_stride, target, to.row_stride, shape)
            }
            _ => {
                for row in 0..rows as isize {
                    let (source, target) =
                        (source.offset(row * from.row_stride), target.offset(row * to.row_stride));
                    if (from.column_stride, to.column_stride) == (1, 1) {
                        source.copy_to_nonoverlapping(target, columns);
                        continue;
                    }
                    for column in 0..columns as isize {
                        *target.offset(column * to.column_stride) =
                            *source.offset(column * from.column_stride);
                    }
                }
            }
        }
    }
}

/// # Safety
/// `K` runs of `len` elements, `pitch` apart, must be readable, and `len` groups writable elsewhere.
unsafe fn zip_columns<T: Pod, const K: usize>(
    source: *const T,
    pitch: isize,
    target: *mut [T; K],
    len: usize,
) {
    pulp::Arch::new().dispatch(
        #[inline(always)]
        move || {
            for at in 0..len {
                // A small group that is written whole becomes one integer, which the compiler vectorises badly.
                for k in 0..K {
                    // SAFETY: the caller's promise.
                    unsafe { (*target.add(at))[k] = *source.offset(k as isize * pitch).add(at) };
                }
            }
        },
    );
}

/// # Safety
/// `len` groups must be readable, and `K` runs of `len` elements, `pitch` apart, writable elsewhere.
unsafe fn unzip_rows<T: Pod, const K: usize>(
    source: *const [T; K],
    target: *mut T,
    pitch: isize,
    len: usize,
) {
    pulp::Arch::new().dispatch(
        #[inline(always)]
        move || {
            for at in 0..len {
                for k in 0..K {
                    // SAFETY: the caller's promise.
                    unsafe { *target.offset(k as isize * pitch).add(at) = (*source.add(at))[k] };
                }
            }
        },
    );
}

/// Transposes squares of `N` by `N`. The last along each side overlaps the one before.
///
/// # Safety
/// The source's columns and the target's rows must be contiguous, their pitches apart, and at least `N` long.
unsafe fn transpose_squares<T: Pod, const N: usize>(
    source: *const T,
    source_pitch: isize,
    target: *mut T,
    target_pitch: isize,
    [rows, columns]: [usize; 2],
) {
    let starts = |len: usize| (0..len.div_ceil(N)).map(move |square| (square * N).min(len - N) as isize);
    for row in starts(rows) {
        for column in starts(columns) {
            // The rows are too short for the processor to see the next ones coming.
            if (column as usize * size_of::<T>()).is_multiple_of(CACHE_LINE) {
                for below in row + N as isize..row + 2 * N as isize {
                    prefetch(
                        target
                            .wrapping_offset(below.wrapping_mul(target_pitch))
                            .wrapping_offset(column)
                            .addr(),
                    );
                }
            }
            // SAFETY: the square is inside the block.
            let mut square: [[T; N]; N] = from_fn(|k| unsafe {
                source.offset((column + k as isize) * source_pitch + row).cast::<[T; N]>().read()
            });
            // A perfect shuffle rotates the bits of each element's index by one.
            for _ in 0..N.ilog2() {
                square = from_fn(|k| zip(square[k / 2], square[(k + N) / 2])[k % 2]);
            }
            for (k, vector) in square.into_iter().enumerate() {
                // SAFETY: as above.
                unsafe {
                    target.offset((row + k as isize) * target_pitch + column).cast::<[T; N]>().write(vector)
                };
            }
        }
    }
}

/// The elements of `a` and `b` in turn.
#[inline(always)]
fn zip<T: Pod, const N: usize>(a: [T; N], b: [T; N]) -> [[T; N]; 2] {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
    {
        use std::arch::x86_64::*;
        let [a, b]: [__m128i; 2] = bytemuck::cast([a, b]);
        // SAFETY: the target has SSE2.
        bytemuck::cast(unsafe {
            match size_of::<T>() {
                1 => [_mm_unpacklo_epi8(a, b), _mm_unpackhi_epi8(a, b)],
                2 => [_mm_unpacklo_epi16(a, b), _mm_unpackhi_epi16(a, b)],
                4 => [_mm_unpacklo_epi32(a, b), _mm_unpackhi_epi32(a, b)],
                _ => [_mm_unpacklo_epi64(a, b), _mm_unpackhi_epi64(a, b)],
            }
        })
    }
    #[cfg(not(all(target_arch = "x86_64", target_feature = "sse2")))]
    [0, N].map(|first| from_fn(|at| [a, b][(first + at) % 2][(first + at) / 2]))
}
