//! Elimination without pivoting: the fast method, whose answers are then checked.
//!
//! Each row waits on a division, which leaves time to fetch the three streams `ahead`.

use super::lanes::Lanes;
use super::number::{Number, Row};
use super::prefetch::Stream;

/// Solves a system whose corners are zero. `ratios` is scratch, as long as `rows` and `x`.
#[inline(always)]
pub(super) fn solve_open<V: Lanes, const M: usize, const X: usize>(
    rows: &[Row<V, M, X>],
    ratios: &mut [Number<V, M>],
    x: &mut [Number<V, X>],
    ahead: [Stream; 3],
) {
    let n = rows.len();
    let (ratios, x) = (&mut ratios[..n], &mut x[..n]);
    let (mut ratio, mut value) = (rows[0].diag.zeroed(), rows[0].rhs.zeroed());
    for i in 0..n {
        ahead[0].fetch(i);
        ahead[1].fetch(i);
        let row = &rows[i];
        let pivot = row.diag - ratio * row.lower;
        (ratio, value) = (row.upper / pivot, (row.rhs - value * row.lower) / pivot);
        (ratios[i], x[i]) = (ratio, value);
    }
    for i in (0..n - 1).rev() {
        ahead[2].fetch(rows.len() - 2 - i);
        value = x[i] - value * ratios[i];
        x[i] = value;
    }
}

/// Solves a periodic system of at least three rows. Without its last row and column the matrix is open, so
/// `x = y - x[last] * z`, where `y` answers the right-hand side and `z` that column.
#[inline(always)]
pub(super) fn solve_periodic<V: Lanes, const M: usize, const X: usize>(
    rows: &[Row<V, M, X>],
    ratios: &mut [Number<V, M>],
    z: &mut [Number<V, M>],
    x: &mut [Number<V, X>],
    ahead: [Stream; 3],
) {
    let last = rows.len() - 1;
    let first = &rows[0];
    (ratios[0], z[0], x[0]) = (first.upper / first.diag, first.lower / first.diag, first.rhs / first.diag);
    for i in 1..last {
        ahead[0].fetch(i);
        ahead[1].fetch(i);
        let row = &rows[i];
        let pivot = row.diag - ratios[i - 1] * row.lower;
        ratios[i] = row.upper / pivot;
        z[i] = (pivot.zeroed() - z[i - 1] * row.lower) / pivot;
        x[i] = (row.rhs - x[i - 1] * row.lower) / pivot;
    }
    z[last - 1] = z[last - 1] + ratios[last - 1];
    for i in (0..last - 1).rev() {
        ahead[2].fetch(rows.len() - 2 - i);
        z[i] = z[i] - z[i + 1] * ratios[i];
        x[i] = x[i] - x[i + 1] * ratios[i];
    }
    let Row { lower, diag, upper, rhs } = rows[last];
    x[last] = (rhs - x[last - 1] * lower - x[0] * upper) / (diag - z[last - 1] * lower - z[0] * upper);
    for i in 0..last {
        x[i] = x[i] - x[last] * z[i];
    }
}
