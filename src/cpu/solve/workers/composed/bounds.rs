//! The work between the solves that bound an error, one system at a time. `Stage` explains it.

use std::ops::Range;

use crate::Operand;
use crate::Result;
use crate::cpu::solve::check::Tally;
use crate::cpu::solve::math::{Number, Real, wrapped_neighbours};
use crate::cpu::solve::memory::{Entries, Region, Tiles, range_of};
use crate::cpu::solve::schedule::{Panel, Task, Worker};
use crate::error_bound::Stage;
use crate::problem::Spec;

pub struct BoundWorker<R, const M: usize, const X: usize>(Tiles<R, M, X>);

/// Infinite if it is not finite, so that comparisons keep it.
fn modulus<R: Real, const PARTS: usize>(number: Number<R, PARTS>) -> R {
    match number.is_finite() {
        true if PARTS == 2 => number.0[0].hypot(number.0[PARTS - 1]),
        true => number.re().abs(),
        false => R::infinity(),
    }
}

fn real<R: Real, const PARTS: usize>(value: f64) -> Number<R, PARTS> {
    Number::all(R::zero()).unit().scaled(R::of(value))
}

impl<R: Real, const M: usize, const X: usize> BoundWorker<R, M, X> {
    pub fn new(spec: &Spec) -> Result<Self> {
        Tiles::composed(spec, 1, R::zero()).map(Self)
    }

    /// For each row, the residual, and its size with what rounding may hide of it, over the largest unknown.
    fn weights(&mut self, system: &Panel, range: &Range<usize>) -> impl Fn(usize) -> (Number<R, X>, R) {
        match system.spec().form.is_ranged() {
            true => self.0.load_ranges(system, std::slice::from_ref(range), range.len()),
            false => self.0.load_composed(&Region::whole(system)),
        }
        let ((rows, x), is_periodic) = (self.0.get(0, range.len()), system.spec().is_periodic());
        let largest = x.iter().map(|&x| modulus(x)).fold(R::zero(), R::max);
        let (four, eps, tiny) = (R::of(4.0), R::unit_roundoff(), R::min_positive_value());
        move |i| {
            let (row, unknowns) = (rows.row(i), wrapped_neighbours(x, i, is_periodic));
            let terms = [row.lower, row.diag, row.upper].into_iter().zip(unknowns);
            let terms = terms.fold(modulus(row.rhs), |sum, (entry, x)| sum + modulus(entry) * modulus(x));
            let underflow = if eps * terms > four * tiny { R::zero() } else { four * tiny };
            let residual = row.rhs - row.times(unknowns);
            let weight = modulus(residual) + four * eps * terms + underflow;
            (residual, weight / if largest > R::zero() { largest } else { R::one() })
        }
    }

    fn advance(&mut self, system: &Panel, stage: Stage, bound: &mut R) {
        let range = range_of(system, 0);
        let (vector, weights) = (Entries::of(system, Operand::Solution), Entries::of(system, Operand::Mass));
        // SAFETY: both are dense arrays of these types, whose system is this thread's, and each row comes once.
        let row = |i| unsafe {
            (&mut *vector.strided(i).cast::<Number<R, X>>(), &mut *weights.strided(i).cast::<R>())
        };
        let rows = || range.clone().map(row);
        let len = range.len() as f64;
        match stage {
            _ if range.is_empty() => *bound = R::zero(),
            Stage::Start => {
                let weight_of = self.weights(system, &range);
                rows().enumerate().for_each(|(i, (v, weight))| (*v, *weight) = weight_of(i));
                *bound = R::zero();
            }
            Stage::Measure => {
                let mut sum = 0.0;
                for (v, &mut weight) in rows() {
                    let size = modulus(*v);
                    sum += modulus(v.scaled(weight)).as_();
                    *v = if size > R::min_positive_value() { *v / Number([size]) } else { real(1.0) }
                        .scaled(weight);
                }
                *bound = bound.max(R::of(sum));
            }
            Stage::Pick => {
                let sizes = rows().map(|(v, _)| modulus(*v)).enumerate();
                let higher = |peak: (usize, R), next: (usize, R)| if next.1 > peak.1 { next } else { peak };
                let (row, size) = sizes.fold((0, R::zero()), higher);
                rows().enumerate().for_each(|(i, (v, _))| *v = real(f64::from(i == row)));
                *bound = if size.is_finite() { *bound } else { size };
            }
            Stage::Level => rows().for_each(|(v, _)| *v = real(1.0 / len)),
            Stage::Alternate => rows().enumerate().for_each(|(i, (v, _))| {
                let size = (1.0 + i as f64 / (len - 1.0).max(1.0)) * 2.0 / (3.0 * len);
                *v = real(if i % 2 == 0 { size } else { -size });
            }),
        }
    }
}

impl<R: Real, const M: usize, const X: usize> Worker for BoundWorker<R, M, X> {
    fn solve_panel(&mut self, panel: &Panel, _: Option<&Panel>, _: &mut Tally) {
        let Task::BoundErrors(stage, bounds) = panel.call().task else {
            unreachable!("it has no other task")
        };
        for lane in 0..panel.systems() {
            // SAFETY: there is a real for each system, and this one is this thread's.
            let bound = unsafe { &mut *bounds.0.cast::<R>().add(panel.status_index(lane)) };
            self.advance(&panel.part(lane, 1), stage, bound);
        }
    }

    fn scratch_bytes(&self) -> usize {
        self.0.bytes()
    }
}
