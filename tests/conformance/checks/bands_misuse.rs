//! Five diagonals and blocks through the plain calls, and what those refuse.

use tribatch::{Arguments, Boundary, Device, Error, Layout, Operand, Pentadiagonal, Problem, Tridiagonal};

use crate::harness::Target;

const X: [f64; 5] = [1.0, 2.0, 3.0, 4.0, 5.0];
const RHS: [f64; 5] = [17.0, 16.0, 26.0, 61.0, 44.0];
/// From the lowest.
const DIAGONALS: [[f64; 5]; 5] = [
    [0.0, 0.0, 1.0, 2.0, -1.0],
    [0.0, 2.0, -1.0, 1.0, 3.0],
    [9.0, 8.0, 10.0, 11.0, 7.0],
    [1.0, -2.0, 3.0, 2.0, 0.0],
    [2.0, 1.0, -3.0, 0.0, 0.0],
];

fn assert_is_x(found: &[f64], factor: f64) {
    assert!(
        found.len() == 5 && found.iter().zip(X).all(|(found, x)| (found - factor * x).abs() < 1e-13),
        "{found:?}"
    );
}

fn five() -> Problem<f64> {
    Problem::new(Layout::c_order(&[5]).unwrap()).pentadiagonal()
}

pub fn band_storage_is_only_a_layout<D: Device>(target: &Target<D>) {
    let device = &target.device;
    let scipy = Layout::c_order(&[5, 5]).unwrap();
    let lapack = Layout::fortran_order(&[7, 5]).and_then(|whole| whole.slice(0, 2..7)).unwrap();
    for layout in [scipy, lapack] {
        let mut ab = vec![f64::NAN; layout.buffer_len()];
        for (i, j) in
            (0..5usize).flat_map(|i| (0..5).map(move |j| (i, j))).filter(|(i, j)| i.abs_diff(*j) <= 2)
        {
            let [band, column] = [0, 1].map(|axis| layout.strides()[axis] as usize);
            ab[layout.offset() + (2 + i - j) * band + j * column] = DIAGONALS[2 + j - i][i];
        }
        let (ab, mut x) = (device.upload(&ab).unwrap(), device.upload(&RHS).unwrap());
        let mut plan = target.plan_problem(five().with_band_storage(layout).unwrap().in_place()).unwrap();
        plan.solve_in_place(Pentadiagonal::short(&ab, &ab, &ab, &ab, &ab), &mut x).unwrap();
        assert_is_x(&device.download(&x).unwrap(), 1.0);
    }
    assert!(
        five()
            .with_band_storage(Layout::c_order(&[7, 5]).unwrap())
            .unwrap_err()
            .to_string()
            .contains("slice")
    );
}

pub fn five_diagonals_take_sides_ragged_batches_and_owned_factors<D: Device>(target: &Target<D>) {
    let device = &target.device;
    let upload = |values: &[f64]| device.upload(values).unwrap();
    let [a, b, c, d, e] = DIAGONALS.map(|diagonal| upload(&diagonal));
    let (mut x, mut twice) = (upload(&RHS), upload(&RHS.map(|rhs| 2.0 * rhs)));
    let arguments = Arguments::new(&mut x).with_matrix(Pentadiagonal::new(&a, &b, &c, &d, &e));
    target
        .plan_problem(five().with_sides(2).in_place())
        .unwrap()
        .solve_with(arguments.with_side(Arguments::new(&mut twice)))
        .unwrap();
    assert_is_x(&device.download(&x).unwrap(), 1.0);
    assert_is_x(&device.download(&twice).unwrap(), 2.0);

    let mut factored =
        target.plan_problem(five()).unwrap().into_factored_pentadiagonal(a, b, c, d, e).unwrap();
    factored.solve(&upload(&RHS), &mut twice).unwrap();
    assert_is_x(&device.download(&twice).unwrap(), 1.0);

    // The middle row alone, three times, then the system, nothing, and the system again.
    let packed = |entries: [f64; 5]| upload(&[&[entries[2]; 3][..], &entries, &entries].concat());
    let ([a, b, c, d, e], mut x) = (DIAGONALS.map(packed), packed(RHS));
    let problem = Problem::<f64>::new(Layout::c_order(&[13]).unwrap()).pentadiagonal().in_place();
    let mut plan = device.plan_ragged(&problem, &[0, 1, 2, 3, 8, 8, 13]).unwrap();
    plan.solve_in_place(Pentadiagonal::new(&a, &b, &c, &d, &e), &mut x).unwrap();
    let x = device.download(&x).unwrap();
    assert!(x[..3].iter().all(|x| (x - 2.6).abs() < 1e-15));
    assert_is_x(&x[3..8], 1.0);
    assert_is_x(&x[8..], 1.0);
}

pub fn wide_problems_with_no_meaning_are_refused<D: Device>(target: &Target<D>) {
    let (device, c_order) = (&target.device, |shape: &[usize]| Layout::c_order(shape).unwrap());
    let blocks = |shape: &[usize]| Problem::<f64>::new(c_order(shape)).with_blocks();
    for (problem, cause) in [
        (blocks(&[4, 9]), "at most 8 x 8"),
        (blocks(&[4, 0]), "at least one"),
        (blocks(&[4]), "unknowns of a block"),
        (blocks(&[4, 2]).along(1), "unknowns of a block"),
        (blocks(&[3, 4, 2]).with_capacity_along(2), "unknowns of a block"),
        (blocks(&[2; 8]), "9"),
        (blocks(&[4, 2]).pentadiagonal(), "five diagonals"),
        (blocks(&[4, 2]).with_shift(), "a shift"),
        (blocks(&[4, 2]).with_ranges(), "ranges"),
        (blocks(&[4, 2]).with_step(), "a step"),
        (blocks(&[4, 2]).with_layout(Operand::Lower, Layout::scalar()), "lower"),
        (blocks(&[4, 2]).with_layout(Operand::Upper, c_order(&[4, 1, 1])), "upper"),
        (Problem::new(Layout::fortran_order(&[4, 2]).unwrap()).with_blocks(), "with_layout"),
        (five().with_step(), "a step"),
        (five().with_conductances([Boundary::Fixed; 2]), "conductances"),
        (Problem::new(c_order(&[5])).with_layout(Operand::FIVE_DIAGONALS, Layout::scalar()), "pentadiagonal"),
    ] {
        let message = target.plan_problem(problem).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    assert!(device.plan_ragged(&blocks(&[4, 2]), &[0, 4]).unwrap_err().to_string().contains("blocks"));
    for problem in [five(), blocks(&[4, 2])] {
        for error in [device.plan_apply(&problem).err(), device.plan_error_bounds(&problem).err()] {
            assert!(error.unwrap().to_string().contains("neither five diagonals nor blocks"));
        }
    }

    let (a, mut x) = (device.upload(&DIAGONALS[2]).unwrap(), device.upload(&RHS).unwrap());
    let mut plans =
        [five(), Problem::new(c_order(&[5]))].map(|problem| target.plan_problem(problem.in_place()).unwrap());
    let errors = [
        plans[0].solve_in_place(Tridiagonal::new(&a, &a, &a), &mut x).err(),
        plans[0].factor(Tridiagonal::new(&a, &a, &a)).err(),
        plans[0].solve_in_place(Pentadiagonal::short(&a, &a, &a, &a, &a), &mut x).err(),
        plans[1].solve_in_place(Pentadiagonal::new(&a, &a, &a, &a, &a), &mut x).err(),
        plans[1].factor(Pentadiagonal::new(&a, &a, &a, &a, &a)).err(),
    ];
    assert!(
        errors
            .into_iter()
            .flatten()
            .map(|error: Error| error.to_string())
            .filter(|text| text.contains("entadiagonal"))
            .count()
            == 5
    );
    assert_eq!(device.download(&x).unwrap(), RHS);
}
