//! `tribatch solve`

mod systems;
mod tally;
mod windows;

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use tribatch::num_complex::{Complex32, Complex64};
use tribatch::{Accuracy, ElementType, Operand, Plan, Problem, Scalar, Strategy, Tridiagonal, View, ViewMut};

use crate::console::{Stopwatch, counted, one_of, say};
use crate::device::{self, AnyArray, AnyDevice, DeviceOption, Target};
use crate::output::Output;
use crate::tune::ResultsOption;
use crate::{Exit, memory};
use systems::{RHS, Systems};
use tally::Tally;

/// Solve the systems in a .npz file
///
/// Row i of a system reads dl[i]*x[i-1] + d[i]*x[i] + du[i]*x[i+1] = b[i]. dl, d and du broadcast against b by
/// NumPy's rules, except that a 1-d diagonal always lies along the systems. dl and du have n entries, of which
/// dl[0] and du[n-1] are ignored, or n - 1.
#[derive(clap::Args)]
#[command(after_help = crate::EXIT_CODES)]
#[allow(rustdoc::broken_intra_doc_links, reason = "the comments are help text")]
pub struct Arguments {
    /// Holds the arrays dl, d, du and b
    #[arg(value_name = "IN.npz")]
    input: PathBuf,

    /// Where to write x, in the shape of b
    #[arg(short, long, value_name = "X.npy")]
    output: PathBuf,

    /// The axis of b that systems run along; negative values count from the end
    #[arg(long, value_name = "K", default_value_t = -1, allow_negative_numbers = true)]
    axis: isize,

    /// Where to write each system's status: 0 solved, 1 singular, 2 not finite
    #[arg(long, value_name = "S.npy")]
    status: Option<PathBuf>,

    /// Let dl[0] multiply x[n-1], and du[n-1] multiply x[0]
    #[arg(long)]
    periodic: bool,

    /// Solve with the transpose of each matrix, unconjugated
    #[arg(long)]
    transpose: bool,

    #[command(flatten)]
    device: DeviceOption,

    #[arg(long, value_name = "NAME", help = one_of("How to solve", Strategy::ALL))]
    strategy: Option<Strategy>,

    #[arg(long, default_value_t, help = one_of("How far to check the answers", Accuracy::ALL))]
    accuracy: Accuracy,

    #[command(flatten)]
    results: ResultsOption,
}

impl Arguments {
    pub fn run(self) -> Result<Exit> {
        let stopwatch = Stopwatch::start();
        let systems = Systems::open(&self.input, self.axis, self.periodic)?;
        memory::check_fits(systems.memory()).with_context(|| self.input.display().to_string())?;
        let outputs = self.outputs()?;
        match self.device.open(self.strategy)? {
            AnyDevice::Cpu(cpu) => self.run_on(&cpu, &systems, outputs, stopwatch),
            AnyDevice::Gpu(gpu) => self.run_on(&gpu, &systems, outputs, stopwatch),
        }
    }

    /// Those for the solution and for the statuses.
    fn outputs(&self) -> Result<(Output, Option<Output>)> {
        let solution = Output::new(&self.output, &[&self.input])?;
        let Some(path) = &self.status else { return Ok((solution, None)) };
        ensure!(self.is_checked(), "--status cannot be written: --accuracy unchecked gives no statuses");
        let statuses = Output::new(path, &[&self.input])?;
        ensure!(!statuses.is_same_file(&solution), "--status and --output both name {}", path.display());
        Ok((solution, Some(statuses)))
    }

    fn is_checked(&self) -> bool {
        self.accuracy != Accuracy::Unchecked
    }

    fn run_on<D: Target>(
        &self,
        device: &D,
        systems: &Systems,
        (solution_file, status_file): (Output, Option<Output>),
        mut stopwatch: Stopwatch,
    ) -> Result<Exit> {
        let (solution, statuses) = (systems.solution(), systems.statuses());
        let (mut plan, is_tuned) =
            self.plan(device, systems).with_context(|| format!("{} on {device}", self.input.display()))?;
        stopwatch.finished("plan");

        // Side by side, for the sake of compressed files. The first error is the same from run to run.
        let loaded: Vec<_> = systems.arrays.par_iter().map(|array| device::load(device, array)).collect();
        let mut arrays = loaded.into_iter().collect::<Result<Vec<_>>>()?;
        if !systems.in_place() {
            arrays.push(device::zeros(device, solution.number.element(), solution.len())?);
        }
        device.synchronize()?;
        stopwatch.finished("read");

        let mut tally = Tally::default();
        for window in 0..systems.windows.count() {
            solve_window(&mut plan, systems, window, &mut arrays)?;
            if self.is_checked() {
                tally.add(&plan.status()?)?;
            }
        }
        device.synchronize()?;
        stopwatch.finished("solve");

        let x = arrays.pop().expect("the last array holds the solution");
        let mut staged = vec![solution_file.stage(|sink| {
            solution.write(sink)?;
            x.write(device, sink)
        })?];
        if let Some(file) = status_file {
            staged.push(file.stage(|sink| {
                statuses.write(sink)?;
                Ok(sink.write_all(tally.codes())?)
            })?);
        }
        staged.into_iter().try_for_each(|file| file.commit())?;
        stopwatch.finished("write");

        let (batch, rows) = (counted(statuses.len(), "system"), counted(systems.rows(), "row"));
        let (number, strategy, accuracy) = (solution.number, plan.strategy(), self.accuracy);
        let tuned = if is_tuned { " (tuned)" } else { "" };
        say(format_args!("{batch} of {rows} in {number} on {device}: {strategy}{tuned}, {accuracy}"));
        stopwatch.report();
        if self.is_checked() {
            tally.report(&statuses);
        }
        Ok(if tally.all_solved() { Exit::Success } else { Exit::Unsolved })
    }

    /// Also says whether a stored tuning result chose the plan.
    fn plan<D: Target>(&self, device: &D, systems: &Systems) -> Result<(Plan<D>, bool)> {
        match systems.solution().number.element() {
            ElementType::F16 | ElementType::F32 => self.plan_in::<f32, D>(device, systems),
            ElementType::F64 => self.plan_in::<f64, D>(device, systems),
            ElementType::C32 => self.plan_in::<Complex32, D>(device, systems),
            ElementType::C64 => self.plan_in::<Complex64, D>(device, systems),
            other => bail!("there is no arithmetic for {other}"),
        }
    }

    fn plan_in<T: Scalar, D: Target>(&self, device: &D, systems: &Systems) -> Result<(Plan<D>, bool)> {
        let problem = self.problem::<T>(systems)?;
        Ok(match device.plan_stored(&self.results.tuner(), &problem)? {
            Some(plan) => (plan, true),
            None => (device.plan(&problem)?, false),
        })
    }

    /// Every array keeps the order and the type that it has in the file.
    fn problem<T: Scalar>(&self, systems: &Systems) -> Result<Problem<T>> {
        let mut problem = Problem::new(systems.windows.layout(RHS, 0)?)
            .with_type(Operand::Solution, systems.solution().number.element())
            .with_accuracy(self.accuracy);
        for (index, (operand, array)) in Operand::INPUTS.iter().zip(&systems.arrays).enumerate() {
            problem = problem
                .with_layout(operand, systems.windows.layout(index, 0)?)
                .with_type(operand, array.element());
        }
        if systems.in_place() {
            problem = problem.in_place();
        }
        if systems.short {
            problem = problem.with_short_off_diagonals();
        }
        if self.periodic {
            problem = problem.periodic();
        }
        if self.transpose {
            problem = problem.transposed();
        }
        Ok(self.strategy.into_iter().fold(problem, Problem::with_strategy))
    }
}

/// `arrays` are the four inputs, and then the solution unless it takes the place of the last.
fn solve_window<D: Target>(
    plan: &mut Plan<D>,
    systems: &Systems,
    window: usize,
    arrays: &mut [AnyArray<D>],
) -> Result<()> {
    let layout = |array| systems.windows.layout(array, window);
    let (x, inputs) = arrays.split_last_mut().expect("the last array holds the solution");
    let mut x = ViewMut::new(x.buffer(), layout(RHS)?)?;
    let mut views = Vec::new();
    for (index, input) in inputs.iter_mut().enumerate() {
        views.push(View::new(&*input.buffer(), layout(index)?)?);
    }
    let matrix = match systems.short {
        true => Tridiagonal::short(&views[0], &views[1], &views[2]),
        false => Tridiagonal::new(&views[0], &views[1], &views[2]),
    };
    Ok(match views.get(RHS) {
        Some(rhs) => plan.solve(matrix, rhs, &mut x),
        None => plan.solve_in_place(matrix, &mut x),
    }?)
}
