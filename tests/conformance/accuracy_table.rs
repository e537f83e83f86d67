//! The table of docs/accuracy.md: LAPACK's ratio on the hard matrices, beside that of bare cuSPARSE.

use tribatch::cuda::cusparse::{Algorithm, InterleavedBatch, StridedBatch};
use tribatch::{Accuracy, Device, Gpu, Scalar, Status, Strategy};

use crate::harness::{Arrangement, Case, Outcome, Target};
use crate::matrices::Random;
use crate::matrices::hard::{TWENTY_TYPES, lapack_type};
use crate::oracle::{LAPACK_LIMIT, Precision, System, Value};

const SIDES: usize = 15;
const LAPACK_N: usize = 50;
const HEADER: &str = "| Type | Matrix | `Verified` | `Pivoted` | Strided | Thomas | LU | QR |\n|---|---|---|---|---|---|---|---|";

const TWENTY_NAMES: [&str; 20] = [
    "(U, U, U)",
    "(U, 1e8, U)",
    "(1/i, -2i - 3, i + 1)",
    "1, with one lower entry times 1e-50",
    "1, with half the off-diagonals zero",
    "(U, 64, U)",
    "(-2/3, 5/3, -2/3), 4/3 at the ends",
    "Condition 1e15: one small singular value",
    "Condition 1e15: geometric",
    "Condition 1e15: one large",
    "Condition 1e15: arithmetic",
    "1, with lower times 1e-50",
    "Dorr",
    "(U, 1e-8, U)",
    "(U, 0, U)",
    "(1, 1e-8, 1)",
    "(1, 1e8, 1)",
    "(-1, 4, -1)",
    "(-1, 4, 1)",
    "(-1, 4, U)",
];
const LAPACK_NAMES: [&str; 12] = [
    "Diagonal",
    "Condition 2",
    "Condition sqrt(0.1 / eps)",
    "Condition 0.1 / eps",
    "2, near underflow",
    "2, near overflow",
    "(U, U, U)",
    "7, with the first column zero",
    "7, with the last column zero",
    "7, with the last half of the columns zero",
    "7, near underflow",
    "7, near overflow",
];

/// The worst ratio of one solver on one matrix. `None` if it reported that there is no answer.
type Ratio = Option<f64>;

trait Real: Scalar + Into<f64> {
    fn nearest(value: f64) -> Self;
}

impl Real for f32 {
    fn nearest(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    fn nearest(value: f64) -> Self {
        value
    }
}

/// The harness fails the test if an answer of ours is `Solved` and misses the ratio.
#[test]
#[ignore = "needs a GPU"]
fn hard_matrices_beside_bare_cusparse() {
    let target = Target::gpu(Strategy::NATIVE);
    print_table(&target, &TWENTY_NAMES, |_| TWENTY_TYPES.clone());
    print_table(&target, &LAPACK_NAMES, |precision| {
        (1..=LAPACK_NAMES.len()).map(|number| lapack_type(number, LAPACK_N, precision)).collect()
    });
}

fn print_table(target: &Target<Gpu>, names: &[&str], matrices: impl Fn(Precision) -> Vec<System>) {
    let double = columns::<f64>(target, &matrices(Precision::DOUBLE));
    let single = columns::<f32>(target, &matrices(Precision::SINGLE));
    println!("\n{HEADER}");
    for (row, name) in names.iter().enumerate() {
        let cells = double.iter().zip(&single).map(|(a, b)| format!("{} / {}", cell(a[row]), cell(b[row])));
        println!("| {} | {name} | {} |", row + 1, cells.collect::<Vec<_>>().join(" | "));
    }
}

fn cell(ratio: Ratio) -> String {
    match ratio {
        None => "singular".to_owned(),
        Some(ratio) if ratio <= LAPACK_LIMIT => format!("{ratio:.1}"),
        Some(ratio) if ratio < 1e3 => format!("**{ratio:.0}**"),
        Some(ratio) if ratio.is_finite() => format!("**{ratio:.0e}**"),
        Some(_) => "**NaN**".to_owned(),
    }
}

/// For each solver, the ratio on each matrix.
fn columns<T: Real>(target: &Target<Gpu>, matrices: &[System]) -> Vec<Vec<Ratio>> {
    let (n, batch) = (matrices[0].n(), matrices.len() * SIDES);
    let system =
        |index: usize| matrices[index / SIDES].clone().solved_by(&Random::new(index as u64).answer(n));
    let ours = [Accuracy::Verified, Accuracy::Pivoted].map(|accuracy| {
        let case = |arrangement: Arrangement| {
            Case::new(T::TYPE, arrangement.layout(n, batch)).with_accuracy(accuracy)
        };
        Arrangement::DENSE.map(|arrangement| target.solve(&case(arrangement), system))
    });
    let Outcome { systems, precision, .. } = &ours[0][0];
    let column = |ratio: &dyn Fn(usize) -> Ratio| {
        let worst =
            |matrix| (0..SIDES).try_fold(0.0, |worst, side| Some(ratio(matrix * SIDES + side)?.max(worst)));
        (0..matrices.len()).map(worst).collect()
    };
    let of_ours = |outcome: &Outcome, index: usize| match outcome.status(index) {
        Status::Singular => None,
        _ => Some(systems[index].ratio(&outcome.answers[index], *precision)),
    };
    let mut columns: Vec<_> =
        ours.iter().map(|[a, b]| column(&|index| Some(of_ours(a, index)?.max(of_ours(b, index)?)))).collect();
    for algorithm in [None, Some(Algorithm::Thomas), Some(Algorithm::Lu), Some(Algorithm::Qr)] {
        let answers = solve_bare::<T>(&target.device, algorithm, systems).unwrap();
        columns.push(column(&|index| Some(systems[index].ratio(&answers[index], *precision))));
    }
    columns
}

/// By the interleaved routine's `algorithm`, or with none by the strided routine.
fn solve_bare<T: Real>(
    gpu: &Gpu,
    algorithm: Option<Algorithm>,
    systems: &[System],
) -> tribatch::Result<Vec<Vec<Value>>> {
    let (n, batch) = (systems[0].n(), systems.len());
    let place = |system, row| if algorithm.is_some() { row * batch + system } else { system * n + row };
    let upload = |operand: usize| {
        let mut values = vec![T::default(); n * batch];
        for (index, system) in systems.iter().enumerate() {
            (0..n).for_each(|row| values[place(index, row)] = T::nearest(system.arrays()[operand][row].re));
        }
        gpu.upload(&values)
    };
    let (mut dl, mut d, mut du, mut x) = (upload(0)?, upload(1)?, upload(2)?, upload(3)?);
    match algorithm {
        Some(algorithm) => {
            InterleavedBatch::<T>::new(gpu, algorithm, n, batch)?.solve(&mut dl, &mut d, &mut du, &mut x)?
        }
        None => StridedBatch::<T>::new(gpu, n, batch, n)?.solve(&dl, &d, &du, &mut x)?,
    }
    let x = gpu.download(&x)?;
    Ok((0..batch)
        .map(|system| (0..n).map(|row| Value::new(x[place(system, row)].into(), 0.0)).collect())
        .collect())
}
