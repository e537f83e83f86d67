//! Matrices that are known to defeat tridiagonal solvers. Their right-hand sides are left to the caller.

use std::sync::LazyLock;

use super::Random;
use super::conditioned::{geometric, with_singular_values};
use crate::oracle::{Precision, System};

pub const HARD_N: usize = 512;

/// The twenty types that Klein and Strzodka test with. Four take cubic time to make, so they are made once.
pub static TWENTY_TYPES: LazyLock<Vec<System>> =
    LazyLock::new(|| (1..=20).map(|number| hard_type(number).without_corners()).collect());

fn hard_type(number: u64) -> System {
    const CONDITION: f64 = 1e15;
    let n = HARD_N;
    let mut random = Random::new(number);
    let spectrum = |value: &dyn Fn(usize) -> f64| (0..n).map(value).collect::<Vec<_>>();
    let singular_values = match number {
        8 => spectrum(&|i| if i + 1 == n { 1.0 / CONDITION } else { 1.0 }),
        9 => geometric(n, CONDITION),
        10 => spectrum(&|i| if i == 0 { 1.0 } else { 1.0 / CONDITION }),
        11 => spectrum(&|i| 1.0 - (1.0 - 1.0 / CONDITION) * i as f64 / (n - 1) as f64),
        _ => return entrywise_type(number, n),
    };
    with_singular_values(&singular_values, &mut random)
}

/// The hard types that are given entry by entry, and so can be of any length.
pub const ENTRYWISE_TYPES: [u64; 16] = [1, 2, 3, 4, 5, 6, 7, 12, 13, 14, 15, 16, 17, 18, 19, 20];

pub fn entrywise_type(number: u64, n: usize) -> System {
    let mut random = Random::new(number);
    System::from_rows(n, |row| {
        let [lower, diag, upper] = hard_row(number, row + 1, n, &mut random);
        [lower, diag, upper, 0.0]
    })
}

/// Row `i` of `n`, counting from 1.
fn hard_row(number: u64, i: usize, n: usize, random: &mut Random) -> [f64; 3] {
    let [lower, diag, upper] = [(); 3].map(|()| random.uniform());
    let mut or_zero = |entry| if random.one_in(2) { 0.0 } else { entry };
    let position = i as f64;
    match number {
        1 => [lower, diag, upper],
        2 => [lower, 1e8, upper],
        3 => [1.0 / position, -(2.0 * position + 3.0), position + 1.0],
        4 => [if i == n / 2 { lower * 1e-50 } else { lower }, diag, upper],
        5 => [or_zero(lower), diag, or_zero(upper)],
        6 => [lower, 64.0, upper],
        7 => [-2.0 / 3.0, if i == 1 || i == n { 4.0 / 3.0 } else { 5.0 / 3.0 }, -2.0 / 3.0],
        12 => [lower * 1e-50, diag, upper],
        13 => dorr_row(i, n),
        14 => [lower, 1e-8, upper],
        15 => [lower, 0.0, upper],
        16 => [1.0, 1e-8, 1.0],
        17 => [1.0, 1e8, 1.0],
        18 => [-1.0, 4.0, -1.0],
        19 => [-1.0, 4.0, 1.0],
        20 => [-1.0, 4.0, upper],
        _ => panic!("type {number} is not given entry by entry"),
    }
}

fn dorr_row(i: usize, n: usize) -> [f64; 3] {
    let step = 1.0 / (n + 1) as f64;
    let diffusion = 1e-4 / (step * step);
    let drift = (0.5 - i as f64 * step) / step;
    let (lower, upper) =
        if i <= n / 2 { (-diffusion, -diffusion - drift) } else { (-diffusion + drift, -diffusion) };
    [lower, -(lower + upper), upper]
}

/// Which of LAPACK's types are singular.
pub const SINGULAR_LAPACK_TYPES: std::ops::RangeInclusive<usize> = 8..=10;

/// One of the twelve types, counting from 1, that LAPACK tests `xGTSV` with.
pub fn lapack_type(number: usize, n: usize, precision: Precision) -> System {
    let mut random = Random::new((100 * n + number) as u64);
    let Precision { eps, tiny } = precision;
    let near_underflow = 0.25 * tiny / eps;
    let uniform = random.system(n);
    let mut conditioned = |condition| with_singular_values(&geometric(n, condition), &mut random);
    let zeroed = |columns: std::ops::Range<usize>| {
        columns.fold(uniform.clone(), |system, column| system.with_column_scaled(column, 0.0))
    };
    match number {
        1 => {
            let diag = geometric(n, 2.0);
            System::from_rows(n, |i| [0.0, diag[i].copysign(uniform.diag[i].re), 0.0, 0.0])
        }
        2 => conditioned(2.0),
        3 => conditioned((0.1 / eps).sqrt()),
        4 => conditioned(0.1 / eps),
        5 => conditioned(2.0).map_matrix(|entry| entry * near_underflow),
        6 => conditioned(2.0).map_matrix(|entry| entry / near_underflow),
        7 => uniform,
        8 => zeroed(0..n.min(1)),
        9 => zeroed(n.saturating_sub(1)..n),
        10 => zeroed(n / 2..n),
        11 => uniform.map_matrix(|entry| entry * near_underflow),
        12 => uniform.map_matrix(|entry| entry / near_underflow),
        _ => panic!("LAPACK has no type {number}"),
    }
}
