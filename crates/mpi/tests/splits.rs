//! Seeded uneven splits over real MPI, against the answer of one rank. `.ci/run mpi` runs it on 1 to 4 ranks, which use the
//! GPU if it is given the word `gpu`.

use mpi::traits::Communicator;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use tribatch::num_complex::{Complex32, Complex64};
use tribatch::ranks::{RankPlan, Transport};
use tribatch::{Cpu, Device, Error, Gpu, Layout, Problem, Scalar, Tridiagonal};
use tribatch_mpi::MpiTransport;

trait Number: Scalar {
    const EPS: f64;
    fn of(value: Complex64) -> Self;
    fn wide(self) -> Complex64;
}

macro_rules! numbers {
    ($($number:ty: $real:ty, $of:expr, $wide:expr;)*) => {$(
        impl Number for $number {
            const EPS: f64 = <$real>::EPSILON as f64;
            fn of(value: Complex64) -> Self {
                $of(value)
            }
            fn wide(self) -> Complex64 {
                $wide(self)
            }
        }
    )*};
}

numbers! {
    f32: f32, |z: Complex64| z.re as f32, |x| f64::from(x).into();
    f64: f64, |z: Complex64| z.re, Complex64::from;
    Complex32: f32, |z: Complex64| Complex32::new(z.re as f32, z.im as f32), |z: Complex32| Complex64::new(z.re.into(), z.im.into());
}

/// Every rank draws the same whole problem. Of each five systems, one needs pivoting and one is singular.
fn solve_a_split<D: Device, T: Number>(device: &D, transport: &mut dyn Transport, seed: u64) {
    let mut random = SmallRng::seed_from_u64(seed);
    let (n, batch) = (2 * random.random_range(2..200), random.random_range(1..70));
    let (periodic, is_interleaved) = (seed % 2 == 1, seed % 4 >= 2);
    let mut ends: Vec<usize> =
        (1..transport.size()).map(|_| random.random_range(0..=n + n / 4).min(n)).collect();
    ends.extend([0, n]);
    ends.sort_unstable();
    let own = ends[transport.rank()]..ends[transport.rank() + 1];

    let whole = [0, 1, 2, 3].map(|operand| {
        let entry = |at: usize| {
            let (system, i) = (at / n, at % n);
            let strong = if system % 5 == 1 { 2 - i % 2 * 2 } else { 1 };
            let noise = Complex64::new(random.random_range(-1.0..1.0), random.random_range(-1.0..1.0));
            let is_zero =
                (operand == 1 && strong != 1) || (operand < 3 && system % 5 == 3 && i == system % n);
            T::of(if is_zero { Complex64::ZERO } else { noise + if operand == strong { 6.0 } else { 0.0 } })
        };
        (0..n * batch).map(entry).collect::<Vec<_>>()
    });
    let problem = |layout| if periodic { Problem::<T>::new(layout).periodic() } else { Problem::new(layout) };
    let (mut alone, mut exact) =
        (Cpu::new().plan(&problem(Layout::strided(n, batch))).unwrap(), whole[3].clone());
    alone.solve(Tridiagonal::new(&whole[0], &whole[1], &whole[2]), &whole[3], &mut exact).unwrap();

    let part = |array: &[T]| -> Vec<T> {
        let place =
            |at| if is_interleaved { (at % batch, at / batch) } else { (at / own.len(), at % own.len()) };
        (0..own.len() * batch).map(place).map(|(system, i)| array[system * n + own.start + i]).collect()
    };
    let layout = if is_interleaved { Layout::interleaved } else { Layout::strided }(own.len(), batch);
    let mut plan = RankPlan::new(device, &problem(layout).in_place(), transport).unwrap();
    plan.keep_matrix(true);
    for _ in 0..2 {
        let [lower, diag, upper, mut x] = whole.each_ref().map(|array| device.upload(&part(array)).unwrap());
        plan.solve_in_place(transport, Tridiagonal::new(&lower, &diag, &upper), &mut x).unwrap();
        assert_eq!(plan.status().unwrap(), alone.status().unwrap(), "seed {seed}, ends {ends:?}");
        for (found, exact) in device.download(&x).unwrap().into_iter().zip(part(&exact)) {
            let (found, exact) = (found.wide(), exact.wide());
            let is_right =
                if exact.is_nan() { found.is_nan() } else { (found - exact).norm() <= 4.0 * T::EPS };
            assert!(is_right, "{found} is not {exact}: seed {seed}, ends {ends:?}");
        }
    }
}

fn misuse_on_the_last_rank_fails_on_all<D: Device>(device: &D, transport: &mut dyn Transport) {
    let (last, is_last) = (transport.size() - 1, transport.rank() + 1 == transport.size());
    let problem = |batch| Problem::<f32>::new(Layout::strided(3, batch)).in_place();
    let uneven = RankPlan::new(device, &problem(4 + usize::from(is_last)), transport);
    assert_eq!(uneven.is_err_and(|error| error.to_string().contains("the ranks disagree")), last > 0);

    let mut plan = RankPlan::new(device, &problem(4), transport).unwrap();
    let (ones, mut x) =
        (device.upload(&[1.0f32; 12]).unwrap(), device.zeros::<f32>(12 - usize::from(is_last)).unwrap());
    match plan.solve_in_place(transport, Tridiagonal::new(&ones, &ones, &ones), &mut x) {
        Err(Error::LengthMismatch { .. }) if is_last => {}
        Err(Error::OtherRank { rank, .. }) if !is_last => assert_eq!(rank, last),
        other => panic!("{other:?}"),
    }
}

fn run<D: Device>(device: &D, transport: &mut dyn Transport, seeds: u64) {
    misuse_on_the_last_rank_fails_on_all(device, transport);
    for seed in 0..seeds {
        [solve_a_split::<D, f32>, solve_a_split::<D, f64>, solve_a_split::<D, Complex32>][seed as usize % 3](
            device, transport, seed,
        );
    }
    if transport.rank() == 0 {
        println!("{seeds} splits over {} ranks on {device} give the answer of one rank", transport.size());
    }
}

fn main() {
    let universe = mpi::initialize().unwrap();
    let world = universe.world();
    // A rank that panicked would otherwise wait for the others in `MPI_Finalize`.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        mpi::topology::SimpleCommunicator::world().abort(1);
    }));
    let mut transport = MpiTransport::new(&world).unwrap();
    match std::env::args().any(|word| word == "gpu") {
        true => run(&Gpu::new(0).unwrap(), &mut transport, 6),
        false => run(&Cpu::new(), &mut transport, 24),
    }
}
