//! `tribatch solve`

mod shapes;
mod solver;
mod systems;
mod tally;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use tribatch::{Accuracy, Cpu, ElementType, Operand, Problem, Strategy, View, ViewMut};

use crate::console::{Stopwatch, counted, one_of, say};
use crate::device::{self, AnyArray, DeviceOption};
use crate::exit::Exit;
use crate::memory;
use crate::output::Output;
use crate::tune::ResultsOption;
use solver::Solver;
use systems::Systems;
use tally::Tally;

/// Solve the systems in a .npz file
///
/// Row i of a system reads dl[i]*x[i-1] + d[i]*x[i] + du[i]*x[i+1] = b[i]. dl, d and du broadcast against b by
/// NumPy's rules, except that a 1-d diagonal always lies along the systems. dl and du have n entries, of which
/// dl[0] and du[n-1] are ignored, or n - 1.
///
/// The file may instead hold ab and b, as scipy.linalg.solve_banded((1, 1), ab, b) takes them.
#[derive(clap::Args)]
#[command(after_help = crate::exit::EXIT_CODES)]
#[allow(rustdoc::broken_intra_doc_links, reason = "the comments are help text")]
pub struct Arguments {
    /// Holds the arrays dl, d, du and b, or ab and b
    #[arg(value_name = "IN.npz")]
    input: PathBuf,

    /// Where to write x, in the shape of b
    #[arg(short, long, value_name = "X.npy")]
    output: PathBuf,

    /// The axis of b that systems run along; negative values count from the end [default: -1, or with ab -2]
    #[arg(long, value_name = "K", allow_negative_numbers = true)]
    axis: Option<isize>,

    /// Where to write each system's status: 0 solved, 1 singular, 2 not finite
    #[arg(long, value_name = "S.npy")]
    status: Option<PathBuf>,

    /// Let dl[0] multiply x[n-1], and du[n-1] multiply x[0]
    #[arg(long)]
    periodic: bool,

    /// Add the array shift, which broadcasts like a diagonal, to d
    #[arg(long)]
    shift: bool,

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
        let systems = Systems::open(&self.input, self.axis, self.periodic, self.shift)?;
        memory::check_fits(systems.memory()).with_context(|| self.input.display().to_string())?;
        let outputs = self.outputs()?;
        self.solve(&systems, outputs, stopwatch)
    }

    /// Those for the solution and for the statuses.
    fn outputs(&self) -> Result<(Output, Option<Output>)> {
        let tuner = self.results.tuner();
        let inputs: Vec<_> = tuner.path().into_iter().chain([&*self.input]).collect();
        let solution = Output::new(&self.output, &inputs)?;
        let Some(path) = &self.status else { return Ok((solution, None)) };
        ensure!(self.is_checked(), "--status cannot be written: --accuracy unchecked gives no statuses");
        let statuses = Output::new(path, &inputs)?;
        ensure!(!statuses.is_same_file(&solution), "--status and --output both name {}", path.display());
        Ok((solution, Some(statuses)))
    }

    fn is_checked(&self) -> bool {
        self.accuracy != Accuracy::Unchecked
    }

    fn solve(
        &self,
        systems: &Systems,
        (solution_file, status_file): (Output, Option<Output>),
        mut stopwatch: Stopwatch,
    ) -> Result<Exit> {
        let (solution, statuses) = (systems.solution(), systems.statuses());
        let (cpu, device) = (&Cpu::new(), self.device.open(self.strategy)?);
        let solver = self.problem(systems).and_then(|problem| Solver::new(device, problem, &self.results));
        let mut solver = solver.with_context(|| self.input.display().to_string())?;
        stopwatch.finished("plan");

        // Side by side, for the sake of compressed files. The first error is the same from run to run.
        let loaded: Vec<_> = systems.arrays.par_iter().map(|array| device::load(cpu, array)).collect();
        let mut arrays = loaded.into_iter().collect::<Result<Vec<_>>>()?;
        if !systems.in_place() {
            arrays.push(device::zeros(cpu, solution.number.element(), solution.len())?);
        }
        stopwatch.finished("read");

        let mut tally = Tally::default();
        for window in 0..systems.windows() {
            solve_window(&mut solver, systems, window, &mut arrays)?;
            if self.is_checked() {
                tally.add(solver.status()?);
            }
        }
        stopwatch.finished("solve");

        let x = arrays.pop().expect("the last array holds the solution");
        let mut staged = vec![solution_file.stage(|sink| {
            solution.write(sink)?;
            x.write(cpu, sink)
        })?];
        if let Some(file) = status_file {
            staged.push(file.stage(|sink| {
                statuses.write(sink)?;
                Ok(tally.write(sink)?)
            })?);
        }
        staged.into_iter().try_for_each(|file| file.commit())?;
        stopwatch.finished("write");

        let (batch, rows) = (counted(statuses.len(), "system"), counted(systems.rows(), "row"));
        say(format_args!("{batch} of {rows} in {} on {solver}, {}", solution.number, self.accuracy));
        stopwatch.report();
        if self.is_checked() {
            tally.report(&statuses);
        }
        Ok(Exit::incomplete_if(!tally.all_solved()))
    }

    /// Every array keeps the order and the type that it has in the file.
    fn problem(&self, systems: &Systems) -> Result<Problem<ElementType>> {
        let stored = systems.solution().number.element();
        let arithmetic = if stored == ElementType::F16 { ElementType::F32 } else { stored };
        let mut problem = Problem::of_type(arithmetic, systems.solution_layout(0)?)
            .with_type(Operand::Solution, stored)
            .with_accuracy(self.accuracy);
        for (operand, array, placement) in &systems.inputs {
            problem = problem
                .with_layout(operand, systems.layout(placement, 0)?)
                .with_type(operand, systems.arrays[*array].element());
        }
        if systems.in_place() {
            problem = problem.in_place();
        }
        if systems.short {
            problem = problem.with_short_off_diagonals();
        }
        if self.shift {
            problem = problem.with_shift();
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

/// `arrays` are those of the file, and then the solution unless it takes the place of the last.
fn solve_window(
    solver: &mut Solver,
    systems: &Systems,
    window: usize,
    arrays: &mut [AnyArray<Cpu>],
) -> Result<()> {
    let (x, inputs) = arrays.split_last_mut().expect("the last array holds the solution");
    let mut x = ViewMut::new(x.buffer(), systems.solution_layout(window)?)?;
    let inputs: Vec<_> = inputs.iter_mut().map(|input| &*input.buffer()).collect();
    let mut views = Vec::new();
    for (operand, array, placement) in systems.inputs.iter().filter(|(_, array, _)| *array < inputs.len()) {
        views.push((operand, View::new(inputs[*array], systems.layout(placement, window)?)?));
    }
    let arguments = tribatch::Arguments::new(&mut x);
    Ok(solver.solve(views.iter().fold(arguments, |all, (operand, view)| all.with(operand, view)))?)
}
