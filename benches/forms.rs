//! The forms that simulations have, each against a floor that moves only the bytes that it needs.
//!
//! `cargo bench --bench forms` prints the table. Every answer is checked.

use rayon::prelude::*;
use tribatch::cuda::cusparse::Gtsv2;
use tribatch::measure::{Budget, Data, Floor, Timer, Workload};
use tribatch::num_complex::Complex;
use tribatch::{Device, ElementType, Gpu, Layout, Operand, Problem, Result, Scalar};

const UNKNOWNS: usize = 1 << 25;
const SIZES: [usize; 3] = [64, 256, 512];
const AXES: usize = 3;

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Plain,
    Shared,
    Periodic,
    Half,
}

impl Form {
    /// Along one axis of a 3-D grid whose other two extents are as even as can be.
    fn problem<T: Scalar>(self, n: usize, axis: usize) -> Result<Problem<T>> {
        let systems = UNKNOWNS / n;
        let side = 1 << (systems.ilog2() / 2);
        let mut shape = vec![side, systems / side];
        shape.insert(axis, n);
        let problem = Problem::new(Layout::c_order(&shape)?).along(axis);
        Ok(match self {
            Self::Plain => problem,
            Self::Shared => problem.with_layout(Operand::MATRIX, Layout::c_order(&[n])?),
            Self::Periodic => problem.periodic(),
            Self::Half => problem.with_type(Operand::ALL, ElementType::F16),
        })
    }
}

struct Bench {
    gpu: Gpu,
    timer: Timer,
    floor: Floor<Gpu>,
    workload: Workload<Gpu>,
}

impl Bench {
    fn row<T: Scalar>(&mut self, name: &str, form: Form) -> Result<()> {
        let problems = SIZES.iter().flat_map(|&n| (0..AXES).map(move |axis| form.problem::<T>(n, axis)));
        let problems = problems.collect::<Result<Vec<_>>>()?;
        let plans = problems.par_iter().map(|problem| self.gpu.plan(problem)).collect::<Result<Vec<_>>>()?;
        print!("{:<18}", format!("{name} {}", T::TYPE));
        for (problem, mut plan) in problems.iter().zip(plans) {
            self.workload.load(problem, Data::Dominant, 1)?;
            let solve = self.workload.time_plan(&mut self.timer, &mut plan)?;
            assert!(solve.is_right(), "{plan}: LAPACK's ratio is {}", solve.worst_ratio);
            let floor = self.floor.time(&mut self.timer, self.workload.traffic())?;
            let share = floor.median_us / solve.timing.median_us;
            print!("{:>7.0} {share:.2} ", solve.timing.median_us);
        }
        println!();
        Ok(())
    }

    /// cuSPARSE's routine for one matrix, which takes the last axis only.
    fn gtsv2_row<T: Scalar>(&mut self) -> Result<()> {
        print!("{:<18}", format!("gtsv2_nopivot {}", T::TYPE));
        // With this many right-hand sides, one run takes up to seconds.
        self.timer.budget = Budget::exactly(1);
        for n in SIZES {
            self.workload.load(&Form::Shared.problem::<T>(n, AXES - 1)?.in_place(), Data::Dominant, 1)?;
            let mut call = Gtsv2::<T>::without_pivoting(&self.gpu, n, UNKNOWNS / n, n)?;
            let solve = self
                .workload
                .time_route(&mut self.timer, |mut a| call.solve(&a.lower, &a.diag, &a.upper, &mut a.x))?;
            assert!(solve.is_right(), "gtsv2_nopivot: LAPACK's ratio is {}", solve.worst_ratio);
            let floor = self.floor.time(&mut self.timer, self.workload.traffic())?;
            print!("{:>33.0} {:.2} ", solve.timing.median_us, floor.median_us / solve.timing.median_us);
        }
        println!();
        Ok(())
    }
}

fn main() -> Result<()> {
    let gpu = match Gpu::new(0) {
        Ok(gpu) => gpu,
        Err(error) => {
            println!("Left out the forms benchmark: {error}");
            return Ok(());
        }
    };
    println!("{gpu}: 2^25 unknowns; microseconds and share of the floor");
    let columns =
        SIZES.iter().flat_map(|n| (0..AXES).map(move |axis| format!("{:>13}", format!("{n} axis {axis} "))));
    println!("{:<18}{}", "form", columns.collect::<String>());
    let mut bench =
        Bench { timer: Timer::new(&gpu)?, floor: Floor::new(&gpu)?, workload: Workload::new(&gpu)?, gpu };
    for (name, form) in [("plain", Form::Plain), ("shared", Form::Shared), ("periodic", Form::Periodic)] {
        bench.row::<f32>(name, form)?;
        bench.row::<f64>(name, form)?;
    }
    bench.row::<Complex<f32>>("plain", Form::Plain)?;
    bench.row::<Complex<f64>>("plain", Form::Plain)?;
    bench.row::<f32>("f16 in", Form::Half)?;
    bench.gtsv2_row::<f32>()?;
    bench.gtsv2_row::<f64>()
}
