//! Runs `y = alpha A x + beta y` on a case, and judges every row.

use tribatch::{ApplyPlan, Device};

use super::Case;
use super::image::images;
use super::outcome::{system_to_solve, written};
use super::target::{by_role, on_device};
use crate::matrices::Kind;
use crate::oracle::{Precision, Value};

/// `x` is the right-hand side of dominant systems. Where `beta` is zero, `y` starts as NaN.
pub fn check_product<D: Device>(device: &D, plan: &ApplyPlan<D>, case: &Case, alpha: Value, beta: Value) {
    let (label, n) = (format!("{alpha} A x + {beta} y: {case:?}"), case.n());
    let mut before = images(case, &mut |index| Kind::Dominant.system(case, index));
    for index in 0..case.batch() {
        let old = |row| {
            if beta == Value::ZERO { f64::NAN.into() } else { Value::new(((index + row) % 97) as f64, -9.0) }
        };
        before.last_mut().unwrap().store(index, &(0..n).map(old).collect::<Vec<_>>());
    }
    let after =
        on_device(device, &before, |views, y| plan.apply_with(alpha, beta, by_role(&before, views, y)));
    let after = after.unwrap_or_else(|error| panic!("{error}\n{label}"));
    let y = written(&before, &after, &label);
    let (eps, stored_eps) = (Precision::of(case.arithmetic).eps, Precision::of(y.element).eps);
    for index in 0..case.batch() {
        let (system, old) = (system_to_solve(case, &before, index), before.last().unwrap().load(index, n));
        for (row, found) in y.load(index, n).into_iter().enumerate() {
            let kept = if beta == Value::ZERO { beta } else { beta * old[row] };
            let terms = system.row(row).map(|(column, entry)| alpha * entry * system.rhs[column]);
            let (exact, size) = (
                terms.iter().sum::<Value>() + kept,
                terms.map(Value::norm).iter().sum::<f64>() + kept.norm(),
            );
            let is_close =
                (found - exact).norm() <= 8.0 * eps * size + 2.0 * stored_eps * (exact.norm() + 1e-3);
            assert!(is_close, "row {row} of system {index} is {found}, not {exact}\n{label}");
        }
    }
}
