//! The fused loops that a user would write for the last axis, in `f32`.

use std::hint::black_box;
use std::ops::Range;

use tribatch::Result;
use tribatch::measure::Timer;

use crate::jobs::{TAPS, depths, entries, ragged_offsets};

/// The Thomas algorithm on `rows` of the arrays, for `SIDES` right-hand sides.
#[inline(always)]
fn thomas<const SIDES: usize>(
    rows: Range<usize>,
    ratios: &mut [f32],
    x: &mut [[f32; SIDES]],
    row: impl Fn(usize) -> ([f32; 3], [f32; SIDES]),
) {
    let (ratios, x, mut ratio, mut carried) =
        (&mut ratios[..rows.len()], &mut x[rows.clone()], 0.0, [0.0; SIDES]);
    for ((at, kept), x) in rows.zip(&mut *ratios).zip(&mut *x) {
        let ([lower, diag, upper], rhs) = row(at);
        let inverse = 1.0 / (diag - lower * ratio);
        (ratio, carried) =
            (upper * inverse, std::array::from_fn(|side| (rhs[side] - lower * carried[side]) * inverse));
        (*kept, *x) = (ratio, carried);
    }
    for (ratio, x) in ratios.iter().zip(x).rev().skip(1) {
        carried = std::array::from_fn(|side| x[side] - ratio * carried[side]);
        *x = carried;
    }
}

pub fn print(timer: &mut Timer, shape: [usize; 3]) -> Result<()> {
    let (len, n) = (shape.iter().product::<usize>(), shape[2]);
    let [lower, diag, upper, u, k] =
        [-1.0, 8.0, -1.0, 1.0, 2.0].map(|size| entries::<f32>(len + n + 4, size));
    let (ratios, x, pairs) = (&mut vec![0.0; 2000], &mut vec![[0.0; 1]; len], &mut vec![[0.0; 2]; len]);
    let (depths, offsets) = (depths(len / n, n), ragged_offsets(len));
    let systems = || (0..len).step_by(n).map(|start| start..start + n);
    let matrix = |at: usize| [lower[at], diag[at], upper[at]];
    let mut time = |name: &str, work: &mut dyn FnMut()| -> Result<()> {
        let us = timer.time_runs(|run| run.start().map(|()| work()))?.total.median_us;
        println!("{:<28}{us:>9.0}", format!("{name} f32, plain"));
        Ok(())
    };
    time("step", &mut || {
        let row = |at: usize| {
            let (before, after) = (0.5 * k[at], 0.5 * k[at + 1]);
            (
                [-before, 1.0 + before + after, -after],
                [u[at + 1] + before * (u[at] - u[at + 1]) + after * (u[at + 2] - u[at + 1])],
            )
        };
        systems().for_each(|rows| thomas(rows, ratios, black_box(&mut *x), row));
    })?;
    time("modes", &mut || {
        for (rows, shift) in systems().zip(&k) {
            let first = rows.start;
            let row = |at: usize| {
                ([lower[at - first], diag[at - first] + shift, upper[at - first]], [u[at], k[at]])
            };
            thomas(rows, ratios, black_box(&mut *pairs), row);
        }
    })?;
    // It leaves out the work that the corners of a periodic system add.
    time("compact", &mut || {
        let row = |at: usize| {
            (
                [1.0 / 3.0, 1.0, 1.0 / 3.0],
                [TAPS[3] as f32 * (u[at + 3] - u[at + 1]) + TAPS[4] as f32 * (u[at + 4] - u[at])],
            )
        };
        systems().for_each(|rows| thomas(rows, ratios, black_box(&mut *x), row));
    })?;
    time("two-sides", &mut || {
        systems()
            .for_each(|rows| thomas(rows, ratios, black_box(&mut *pairs), |at| (matrix(at), [u[at], k[at]])))
    })?;
    time("ranges", &mut || {
        for (rows, &depth) in systems().zip(&depths) {
            thomas(rows.start..rows.start + depth as usize, ratios, black_box(&mut *x), |at| {
                (matrix(at), [u[at]])
            });
        }
    })?;
    time("ragged", &mut || {
        offsets
            .windows(2)
            .for_each(|ends| thomas(ends[0]..ends[1], ratios, black_box(&mut *x), |at| (matrix(at), [u[at]])))
    })?;
    time("product", &mut || {
        let (lower, diag, upper, u) = (&lower[..len], &diag[..len], &upper[..len], &u[..len + 2]);
        for (at, y) in black_box(&mut x[..len]).iter_mut().enumerate() {
            *y = [0.5 * (lower[at] * u[at] + diag[at] * u[at + 1] + upper[at] * u[at + 2])];
        }
    })
}
