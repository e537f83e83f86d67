//! The right-hand sides that a stencil makes.

use crate::Stencil;
use crate::cpu::solve::math::{Lanes, Number};

/// The inner taps wrap around, which only a periodic system's reach far enough to do.
#[inline(always)]
pub fn pass_stencil<'a, V: Lanes, const X: usize>(
    stencil: &'a Stencil,
    input: &[Number<V, X>],
    sides: &mut [Number<V, X>],
) {
    let (n, [first, last], reach) = (input.len(), &stencil.ends, stencil.reach());
    let (inner, zero) = (first.len().max(reach)..n - last.len().max(reach), input[0].zeroed());
    let weights = |taps: &'a [f64]| {
        let used = taps.iter().enumerate().filter(|&(_, &tap)| tap != 0.0);
        used.map(move |(step, &tap)| (step, zero.re().constant(tap)))
    };
    sides.fill(zero);
    for (step, weight) in weights(&stencil.taps).filter(|_| !inner.is_empty()) {
        for (side, entry) in sides[inner.clone()].iter_mut().zip(&input[inner.start + step - reach..]) {
            *side = *side + entry.scaled(weight);
        }
    }
    for i in (0..inner.start).chain(inner.end.max(inner.start)..n) {
        let (taps, start) = match (first.get(i), (i + last.len()).checked_sub(n)) {
            (Some(taps), _) => (taps, 0),
            (_, Some(row)) => (&last[row], n - last[row].len()),
            _ => (&stencil.taps, i + n - reach),
        };
        for (step, weight) in weights(taps) {
            sides[i] = sides[i] + input[(start + step) % n].scaled(weight);
        }
    }
}
