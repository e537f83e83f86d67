mod long;
mod one_pass;
mod streaming;

use num_complex::Complex;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::check::{Reduction, ResidualNorms, Traits};
use super::math::{Number, Row};
use crate::cpu::convert::convert;
use crate::{
    Accuracy, Cpu, Device, ElementType, Error, Layout, Operand, Problem, Scalar, Status, Statuses, Strategy,
    Tridiagonal,
};

fn pool(threads: usize) -> rayon::ThreadPool {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap()
}

type C64 = Complex<f64>;

fn run<T: Scalar>(problem: &Problem<T>, [lower, diag, upper, rhs]: &[Vec<T>; 4]) -> (Vec<T>, Statuses) {
    let mut x = rhs.clone();
    let mut plan = Cpu.plan(problem).unwrap();
    plan.solve(Tridiagonal::new(lower, diag, upper), rhs, &mut x).unwrap();
    (x, plan.status().unwrap())
}

fn one_system<T: Scalar>(n: usize) -> Problem<T> {
    Problem::new(Layout::strided(n, 1))
}

/// Entries uniform in (-1, 1), with `shift` added to the diagonal.
fn random<T: Scalar>(len: usize, shift: f64) -> [Vec<T>; 4] {
    let mut rng = StdRng::seed_from_u64(len as u64);
    [0.0, shift, 0.0, 0.0].map(|shift| {
        let mut entry = || Complex::new(shift + rng.random_range(-1.0..1.0), rng.random_range(-1.0..1.0));
        (0..len).map(|_| if T::TYPE.is_complex() { convert(entry()) } else { convert(entry().re) }).collect()
    })
}

/// `|rhs - A x| / (|A| |x|)` of one system, in 1-norms.
fn backward_error<T: Scalar>(system: &[Vec<T>; 4], x: &[T], periodic: bool) -> f64 {
    let (n, wide) = (x.len(), convert::<T, C64>);
    let (mut residual, mut columns) = (0.0, vec![0.0; n]);
    for (i, &rhs) in system[3].iter().enumerate() {
        let mut rest = wide(rhs);
        for (diagonal, column) in [(0, i + n - 1), (1, i + n), (2, i + n + 1)] {
            if periodic || column / n == 1 {
                rest -= wide(system[diagonal][i]) * wide(x[column % n]);
                columns[column % n] += wide(system[diagonal][i]).norm();
            }
        }
        residual += rest.norm();
    }
    residual / columns.into_iter().fold(0.0, f64::max) / x.iter().map(|&x| wide(x).norm()).sum::<f64>()
}

fn assert_batches_match_lone_systems<T: Scalar>(eps: f64) {
    let batch = 37;
    for (n, shift, periodic) in [1, 2, 3, 4, 5, 11, 150]
        .into_iter()
        .flat_map(|n| [(n, 0.0, false), (n, 4.0, false), (n, 0.0, true), (n, 4.0, true)])
    {
        let arrays = random::<T>(n * batch, shift);
        for layout in [Layout::strided(n, batch), Layout::interleaved(n, batch)] {
            for accuracy in [Accuracy::Verified, Accuracy::Pivoted] {
                let options = |problem: Problem<T>| {
                    if periodic { problem.periodic() } else { problem }.with_accuracy(accuracy)
                };
                let (x, statuses) = run(&options(Problem::new(layout)), &arrays);
                assert_eq!(statuses.all_solved(), Ok(()));
                assert!(statuses.repaired() == 0 || (shift == 0.0 && accuracy == Accuracy::Verified));
                for system in 0..batch {
                    let place = |i| system * layout.strides()[0] as usize + i * layout.strides()[1] as usize;
                    let pick = |array: &Vec<T>| (0..n).map(|i| array[place(i)]).collect::<Vec<_>>();
                    let alone = arrays.each_ref().map(pick);
                    assert_eq!(pick(&x), run(&options(one_system(n)), &alone).0);
                    assert!(
                        backward_error(&alone, &pick(&x), periodic) <= 30.0 * eps,
                        "{n} {periodic} {accuracy}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_system_gets_the_same_stable_answer_in_a_batch_as_alone() {
    let (single, double) = (f64::from(f32::EPSILON) / 2.0, f64::EPSILON / 2.0);
    assert_batches_match_lone_systems::<f32>(single);
    assert_batches_match_lone_systems::<f64>(double);
    assert_batches_match_lone_systems::<Complex<f32>>(single);
    assert_batches_match_lone_systems::<C64>(double);
}

#[test]
fn the_thread_count_changes_no_bit_and_no_count() {
    let arrays = random::<f32>(300 * 1001, 0.0);
    for layout in [Layout::strided(300, 1001), Layout::interleaved(300, 1001)] {
        let [one, several] = [1, 5].map(|threads| {
            let pool = pool(threads);
            pool.install(|| run(&Problem::new(layout), &arrays))
        });
        assert!(one.1.repaired() > 0);
        assert!(one == several);
    }
}

#[test]
fn short_interleaved_systems_in_wide_panels_get_the_bits_of_strided_ones() {
    let (n, batch) = (32, 4999);
    let arrays = random::<f32>(n * batch, 0.0);
    let interleave = |array: &Vec<f32>| (0..n * batch).map(|at| array[at % batch * n + at / batch]).collect();
    let (x, statuses) = run(&Problem::new(Layout::strided(n, batch)), &arrays);
    let interleaved = run(&Problem::new(Layout::interleaved(n, batch)), &arrays.each_ref().map(interleave));
    assert!(interleaved == (interleave(&x), statuses));
}

#[test]
fn the_channels_of_a_short_last_axis_get_the_bits_of_strided_systems() {
    for (outer, n, channels, shift) in [(331, 150, 3, 0.0), (40, 2, 7, 0.0), (9, 40_001, 2, 4.0)] {
        let (batch, len) = (outer * channels, outer * n * channels);
        let arrays = random::<f32>(len, shift);
        let place = |at: usize| (at / (n * channels) * channels + at % channels) * n + at / channels % n;
        let mingle = |array: &Vec<f32>| (0..len).map(|at| array[place(at)]).collect::<Vec<_>>();
        let (x, statuses) = run(&Problem::new(Layout::strided(n, batch)), &arrays);
        let problem = Problem::new(Layout::c_order(&[outer, n, channels]).unwrap()).along(1);
        for threads in [1, 5] {
            let own = pool(threads).install(|| run(&problem, &arrays.each_ref().map(mingle)));
            assert!(own == (mingle(&x), statuses.clone()), "{problem:?} on {threads} threads");
        }
    }
}

#[test]
fn panels_that_shift_to_meet_cache_lines_solve_each_system_once() {
    // Rows are whole cache lines apart, and a run's last panel is full or nearly empty.
    for (n, batch) in [(17, 4096), (17, 4112)] {
        let arrays = random::<f32>(n * batch, 0.0);
        let problem = Problem::new(Layout::interleaved(n, batch));
        let (expected, statuses) = run(&problem, &arrays);
        assert_eq!(statuses.all_solved(), Ok(()));
        let (mut plan, mut buffer) = (Cpu.plan(&problem.in_place()).unwrap(), vec![0.0; n * batch + 16]);
        for offset in 0..16 {
            let x = &mut buffer[offset..][..n * batch];
            x.copy_from_slice(&arrays[3]);
            plan.solve_in_place(Tridiagonal::new(&arrays[0], &arrays[1], &arrays[2]), &mut *x).unwrap();
            assert!(*x == expected && plan.status().unwrap() == statuses, "{batch} systems at {offset}");
        }
    }
}

#[test]
fn long_single_precision_poisson_needs_no_repair() {
    for n in [2048, 4096, 65_536] {
        let (_, statuses) = run(&one_system(n), &[-1.0f32, 2.0, -1.0, 1.0].map(|value| vec![value; n]));
        assert_eq!((statuses.all_solved(), statuses.repaired()), (Ok(()), 0));
    }
}

#[test]
fn each_lane_needs_a_proof_of_its_own() {
    let (n, batch) = (2700, 16);
    let mut arrays = [-1.0f32, 2.0, -1.0, 1.0].map(|value| vec![value; n * batch]);
    // All the answers are large, but only this matrix has no strictly dominant end.
    (arrays[1][5 * n], arrays[1][6 * n - 1]) = (1.0, 1.0 + f32::EPSILON);
    let (_, statuses) = run(&Problem::new(Layout::strided(n, batch)), &arrays);
    assert_eq!(statuses.unsolved().collect::<Vec<_>>(), [(5, Status::Singular)]);
}

#[test]
fn each_system_has_its_own_status_and_non_finite_input_comes_before_singular() {
    let (zero_pivot, singular) = ([0.0, 0.0, 1.0], [1.0, 2.0, 1.0]);
    let arrays = [
        [[0.0, 1.0, 1.0], [0.0, -1.0, -1.0], [0.0; 3]].concat(),
        [zero_pivot, singular, [0.0; 3]].concat(),
        [[1.0, 1.0, 0.0], [-1.0, -1.0, 0.0], [0.0; 3]].concat(),
        [[2.0, 4.0, 5.0], [1.0, 0.0, 0.0], [0.0, 0.0, f64::INFINITY]].concat(),
    ];
    let (x, statuses) = run(&Problem::new(Layout::strided(3, 3)), &arrays);
    assert_eq!(statuses.as_slice(), [Status::Solved, Status::Singular, Status::NonFinite]);
    assert_eq!((&x[..3], statuses.repaired()), (&[1.0, 2.0, 3.0][..], 1));
    assert!(x[3..].iter().all(|x| x.is_nan()));
}

#[test]
fn entries_at_either_end_of_the_range_are_solved_by_scaling() {
    for scale in [f32::from_bits(1), 2f32.powi(126)] {
        let arrays =
            [[0.0, 3.0], [3.0, -3.0], [2.0, 0.0], [-1.0, 3.0]].map(|pair| pair.map(|v| v * scale).to_vec());
        let (x, statuses) = run(&one_system(2), &arrays);
        assert_eq!(statuses.all_solved(), Ok(()));
        assert!((x[0] - 0.2).abs() < 1e-6 && (x[1] + 0.8).abs() < 1e-6, "{x:?}");
    }
}

#[test]
fn an_answer_that_overflows_its_storage_is_not_finite() {
    for accuracy in [Accuracy::Verified, Accuracy::Pivoted] {
        let problem =
            Problem::<f32>::new(Layout::strided(1, 2)).with_type(Operand::Solution, ElementType::F16);
        let mut plan = Cpu.plan(&problem.with_accuracy(accuracy)).unwrap();
        let (ones, mut x) = ([1.0f32; 2], [half::f16::ZERO; 2]);
        plan.solve(Tridiagonal::new(&ones, &ones, &ones), &[65_519.0f32, -65_520.0], &mut x).unwrap();
        assert_eq!(plan.status().unwrap().as_slice(), [Status::Solved, Status::NonFinite]);
        assert!(x[0] == half::f16::MAX && x[1].is_nan());
        assert_eq!(plan.failures(), Ok(1));
    }
}

#[test]
fn a_shared_real_matrix_serves_complex_right_hand_sides_and_is_read_afresh() {
    let problem = Problem::<C64>::new(Layout::strided(3, 19))
        .with_layout(Operand::MATRIX, Layout::c_order(&[3]).unwrap())
        .with_type(Operand::MATRIX, ElementType::I16)
        .transposed();
    let mut plan = Cpu.plan(&problem).unwrap();
    let unit = C64::new(1.0, 2.0);
    let (rhs, mut x) = ([6.0, 19.0, 20.0].map(|value| unit * value).repeat(19), vec![unit; 57]);
    for sign in [1i16, -1] {
        let [lower, diag, upper] =
            [[99, 1, 2], [4, 5, 6], [3, 1, 99]].map(|entries| entries.map(|v| v * sign));
        plan.solve(Tridiagonal::new(&lower, &diag, &upper), &rhs, &mut x).unwrap();
        let expected = [1, 2, 3].map(|value| unit * f64::from(value * sign));
        assert!(x.iter().zip(expected.iter().cycle()).all(|(x, expected)| (x - expected).norm() < 1e-14));
    }
}

#[test]
fn strategies_of_the_gpu_are_refused() {
    for strategy in [Strategy::CUSPARSE_STRIDED, "native/r9-s1-b1".parse().unwrap()] {
        let plan = Cpu.plan(&one_system::<f32>(4).with_strategy(strategy));
        assert!(matches!(plan, Err(Error::Unsupported { .. })));
    }
}

#[test]
fn the_check_rejects_one_bad_row_however_it_is_scaled() {
    let n = 50_000;
    for scale in [1e-20f32, 1.0, 1e20] {
        let passes = |error: f32| {
            let row = |i| {
                let entries = if i == 777 {
                    [-1.0, 4.0, -1.0, 2.0 + error].map(|entry| entry * scale)
                } else {
                    [-1.0, 4.0, -1.0, 2.0]
                };
                let [lower, diag, upper, rhs] = entries.map(|entry| Number([entry]));
                Row { exact_sum: None, lower, diag, upper, rhs }
            };
            ResidualNorms::of_rows(0f32, 0..n, |i| ResidualNorms::of_row(row(i), [Number([1.0]); 3]))
                .residual_is_small::<1>(n)
        };
        assert_eq!([0.0, 1e-4, f32::NAN].map(passes), [true, false, false]);
    }
}

#[test]
fn dominance_proves_a_dirichlet_last_row_regular_but_not_neumann_ends() {
    let proved = |first: f64, last: f64| {
        let rows = [[0.0, first, -1.0], [-1.0, 2.0, -1.0], [-1.0, last, 0.0]].map(|entries| {
            let [lower, diag, upper] = entries.map(|entry| Number([entry]));
            Row { exact_sum: None, lower, diag, upper, rhs: diag }
        });
        Traits::of_rows(0.0, 0..rows.len(), |i| Traits::of_row(rows[i])).is_provably_regular()
    };
    assert!(proved(2.0, 2.0) && proved(1.0, 2.0));
    assert!(!proved(1.0, 1.0) && !proved(0.5, 2.0));
}
