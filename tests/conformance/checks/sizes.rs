//! Every n and every batch size works.

use tribatch::{Device, ElementType};

use super::{SHORT, TINY, batch_for, solve_dominant, solve_mixed};
use crate::harness::{Arrangement, Case, Target};
use crate::oracle::System;

pub fn every_n_to_130_is_solved<D: Device>(target: &Target<D>, real: ElementType, arrangement: Arrangement) {
    for n in 0..=130 {
        for in_place in [false, true] {
            let case = Case::new(real, arrangement.layout(n, batch_for(n))).in_place(in_place);
            solve_dominant(target, &case);
            if n > 0 && in_place == (n % 3 == 0) {
                solve_mixed(target, &case);
            }
        }
    }
}

pub fn every_n_to_130_is_solved_with_padding<D: Device>(target: &Target<D>, real: ElementType) {
    every_n_to_130_is_solved(target, real, Arrangement::Padded);
}

pub fn sizes_beside_powers_of_two_are_solved<D: Device>(
    target: &Target<D>,
    real: ElementType,
    arrangement: Arrangement,
) {
    let beside_powers = (8..=16).flat_map(|power| (1 << power) - 1..=(1 << power) + 1);
    for n in beside_powers.chain([300, 1000, 20_011, 252_000]) {
        let batch = if n > 30_000 { 3 } else { batch_for(n) };
        solve_dominant(target, &Case::new(real, arrangement.layout(n, batch)).in_place(n % 2 == 1));
    }
}

/// The sizes at which kernels change form depend on the type, the layout and the GPU. This passes them all.
pub fn a_ladder_of_sizes_is_solved<D: Device>(
    target: &Target<D>,
    real: ElementType,
    arrangement: Arrangement,
) {
    let ladder = std::iter::successors(Some(131usize), |n| Some(n * 115 / 100));
    for (step, n) in ladder.take_while(|&n| n <= 71_000).enumerate() {
        let case = Case::new(real, arrangement.layout(n, batch_for(n))).in_place(step % 2 == 0);
        if step % 3 == 0 {
            solve_mixed(target, &case);
        } else {
            solve_dominant(target, &case);
        }
    }
}

pub fn awkward_batch_sizes_are_solved<D: Device>(
    target: &Target<D>,
    real: ElementType,
    arrangement: Arrangement,
) {
    for n in [TINY, SHORT] {
        for batch in [0, 1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 129, 255, 257, 1023, 1025]
        {
            solve_mixed(target, &Case::new(real, arrangement.layout(n, batch)).in_place(batch % 2 == 1));
        }
    }
}

/// Their answers are huge beside their right-hand sides, which a careless check takes for singularity.
pub fn poisson_problems_need_no_repair<D: Device>(target: &Target<D>, real: ElementType) {
    for arrangement in Arrangement::DENSE {
        for n in [SHORT, 4096, 65_536] {
            let poisson = System::from_rows(n, |_| [-1.0, 2.0, -1.0, 1.0]);
            let outcome = target.solve(&Case::new(real, arrangement.layout(n, 3)), |_| poisson.clone());
            outcome.assert_solved();
            if target.is_native() {
                outcome.assert_repaired(0);
            }
        }
    }
}

pub fn large_problems_are_solved<D: Device>(target: &Target<D>, real: ElementType, arrangement: Arrangement) {
    let sizes: &[usize] = &[100, 1025, 8, 33, 256, 8192, 70_001];
    for &n in &sizes[..if target.is_native() { target.few_or_many(sizes.len(), 2) } else { 1 }] {
        let case = Case::new(real, arrangement.layout(n, super::LARGE.div_ceil(n))).in_place(n % 2 == 1);
        super::solve_mixed(target, &case);
    }
}
