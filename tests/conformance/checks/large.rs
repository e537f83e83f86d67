//! Batches too large for the harness, whose offsets need more than 32 bits.

use rayon::prelude::*;
use tribatch::{Device, Layout, Operand, Problem, Tridiagonal};

use crate::harness::{Arrangement, Target};
use crate::oracle::{LAPACK_LIMIT, Precision};

/// Between 4 and 8, with a prime period so that an offset that wraps around finds another value.
fn entry(position: usize) -> f32 {
    4.0 + (position % 1021) as f32 / 256.0
}

/// One array serves as the diagonal and the right-hand side, and both off-diagonals are scalars.
pub fn a_large_batch_is_solved<D: Device>(
    target: &Target<D>,
    n: usize,
    batch: usize,
    arrangement: Arrangement,
) {
    let (device, layout) = (&target.device, arrangement.layout(n, batch));
    let [lower, upper] = [-1.0f32, -2.0];
    let x = {
        let entries = device.upload(&(0..n * batch).into_par_iter().map(entry).collect::<Vec<_>>()).unwrap();
        let [lower, upper] = [lower, upper].map(|value| device.upload(&[value]).unwrap());
        let mut x = device.zeros::<f32>(n * batch).unwrap();
        let problem =
            Problem::<f32>::new(layout).with_layout([Operand::Lower, Operand::Upper], Layout::scalar());
        let mut plan = target.plan_problem(problem).unwrap();
        plan.solve(Tridiagonal::new(&lower, &entries, &upper), &entries, &mut x).unwrap();
        let statuses = plan.status().unwrap();
        assert_eq!((statuses.all_solved(), statuses.repaired()), (Ok(()), 0), "{plan}");
        device.download(&x).unwrap()
    };

    // Each row is held to LAPACK's limit on its own, since a norm over so many would hide a wrong one.
    let step = layout.strides()[1] as usize;
    let is_right = |position: usize| {
        let (row, diag) = (position / step % n, f64::from(entry(position)));
        let before = if row > 0 { f64::from(lower * x[position - step]) } else { 0.0 };
        let after = if row + 1 < n { f64::from(upper * x[position + step]) } else { 0.0 };
        let own = diag * f64::from(x[position]);
        let size = before.abs() + own.abs() + after.abs();
        size.is_finite() && (diag - before - own - after).abs() <= LAPACK_LIMIT * Precision::SINGLE.eps * size
    };
    assert_eq!((0..n * batch).into_par_iter().find_first(|&position| !is_right(position)), None);
}
