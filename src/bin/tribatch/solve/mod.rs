//! `tribatch solve`

mod arrays;
mod blocks;
mod ranges;
mod shapes;
mod solver;
mod systems;
mod tally;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use tribatch::{Accuracy, Cpu, Device, ElementType, Operand, Problem, Strategy};

use crate::console::{Stopwatch, counted, one_of, say};
use crate::device::{self, DeviceOption};
use crate::exit::Exit;
use crate::memory;
use crate::output::Output;
use crate::tune::ResultsOption;
use arrays::Arrays;
use shapes::Reading;
use solver::Solver;
use systems::Systems;
use tally::Tally;

/// Solve the systems in a .npz file
///
/// Row i of a system reads dl[i]*x[i-1] + d[i]*x[i] + du[i]*x[i+1] = b[i]. dl, d and du broadcast against b by
/// NumPy's rules, except that a 1-d diagonal always lies along the systems. dl and du have n entries, of which
/// dl[0] and du[n-1] are ignored, or n - 1.
///
/// The file may instead hold ab and b, as scipy.linalg.solve_banded((1, 1), ab, b) takes them, or with
/// --pentadiagonal as solve_banded((2, 2), ab, b) does.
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

    /// The axis of b that systems run along; negative values count from the end [default: -1, or with ab or --block -2]
    #[arg(long, value_name = "K", allow_negative_numbers = true)]
    axis: Option<isize>,

    /// Where to write each system's status: 0 solved, 1 singular, 2 not finite
    #[arg(long, value_name = "S.npy")]
    status: Option<PathBuf>,

    /// Where to write a bound on each system's largest error, over its largest unknown
    #[arg(long, value_name = "E.npy")]
    errors: Option<PathBuf>,

    /// Let dl[0] multiply x[n-1], and du[n-1] multiply x[0]
    #[arg(long)]
    periodic: bool,

    /// Also read dl2 and du2, which multiply x[i-2] and x[i+2]
    #[arg(long, conflicts_with = "errors")]
    pentadiagonal: bool,

    /// Take b as (..., n, m) and the diagonals as (..., n, m, m): rows of blocks of up to 8 x 8
    #[arg(long, conflicts_with_all = ["pentadiagonal", "shift", "ranges", "errors"])]
    block: bool,

    /// Add the array shift, which broadcasts like a diagonal, to d
    #[arg(long)]
    shift: bool,

    /// Give each system only the rows from its entry of the array start up to that of stop; elsewhere x is b
    #[arg(long, conflicts_with = "periodic")]
    ranges: bool,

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
        let Self { axis, periodic, pentadiagonal, block, shift, .. } = self;
        let mut systems =
            Systems::open(&self.input, Reading { axis, periodic, pentadiagonal, block, shift })?;
        systems.keeps_rhs = self.errors.is_some();
        if self.ranges {
            systems.open_ranges(&self.input)?;
        }
        memory::check_fits(systems.memory()).with_context(|| self.input.display().to_string())?;
        let outputs = self.outputs()?;
        self.solve(&systems, outputs, stopwatch)
    }

    /// Those for the solution, the statuses and the error bounds.
    fn outputs(&self) -> Result<[Option<Output>; 3]> {
        let tuner = self.results.tuner();
        let inputs: Vec<_> = tuner.path().into_iter().chain([&*self.input]).collect();
        ensure!(
            self.is_checked() || self.status.is_none(),
            "--status cannot be written: --accuracy unchecked gives no statuses"
        );
        let named = [
            ("--output", Some(&self.output)),
            ("--status", self.status.as_ref()),
            ("--errors", self.errors.as_ref()),
        ];
        let mut outputs: [Option<Output>; 3] = Default::default();
        for (index, (option, path)) in named.into_iter().enumerate() {
            let Some(path) = path else { continue };
            let output = Output::new(path, &inputs)?;
            for ((earlier, _), other) in named.iter().zip(&outputs) {
                let is_taken = other.as_ref().is_some_and(|other| output.is_same_file(other));
                ensure!(!is_taken, "{option} and {earlier} both name {}", path.display());
            }
            outputs[index] = Some(output);
        }
        Ok(outputs)
    }

    fn is_checked(&self) -> bool {
        self.accuracy != Accuracy::Unchecked
    }

    fn solve(
        &self,
        systems: &Systems,
        [solution_file, status_file, error_file]: [Option<Output>; 3],
        mut stopwatch: Stopwatch,
    ) -> Result<Exit> {
        let (solution, statuses, errors) = (systems.solution(), systems.statuses(), systems.error_bounds());
        let (cpu, device, input) =
            (&Cpu::new(), self.device.open(self.strategy)?, || self.input.display().to_string());
        let problem = self.problem(systems).with_context(input)?;
        let mut solver = Solver::new(device, problem.clone(), &self.results).with_context(input)?;
        let bounding = || {
            Ok((cpu.plan_error_bounds(&problem)?, device::zeros(cpu, errors.number.element(), errors.len())?))
        };
        let bounding: Result<_> = error_file.is_some().then(bounding).transpose();
        let mut bounding = bounding.with_context(input)?;
        stopwatch.finished("plan");

        let mut arrays = Arrays::load(systems)?;
        stopwatch.finished("read");

        let mut tally = Tally::default();
        for window in 0..systems.windows() {
            arrays.solve(&mut solver, systems, window).with_context(input)?;
            if self.is_checked() {
                tally.add(solver.status()?);
            }
            if let Some((plan, bounds)) = &mut bounding {
                arrays.bound_errors(plan, systems, window, bounds)?;
            }
        }
        stopwatch.finished("solve");

        let mut staged = Vec::new();
        let results = [
            (solution_file, &solution, Some(arrays.x)),
            (error_file, &errors, bounding.map(|(_, bounds)| bounds)),
        ];
        for (file, header, array) in results {
            let Some((file, array)) = file.zip(array) else { continue };
            staged.push(file.stage(|sink| header.write(sink).and_then(|()| array.write(cpu, sink)))?);
        }
        if let Some(file) = status_file {
            staged.push(file.stage(|sink| {
                statuses.write(sink)?;
                Ok(tally.write(sink)?)
            })?);
        }
        staged.into_iter().try_for_each(|file| file.commit())?;
        stopwatch.finished("write");

        let (batch, rows) = (counted(statuses.len(), "system"), counted(systems.rows(), "row"));
        let rows = systems.block.map_or(rows.clone(), |block| format!("{rows} of {block} x {block} blocks"));
        say(format_args!("{batch} of {rows} in {} on {solver}, {}", solution.number, self.accuracy));
        stopwatch.report();
        if self.is_checked() {
            tally.report(&statuses);
        }
        Ok(Exit::incomplete_if(!tally.all_solved()))
    }

    /// Every array keeps the order and the type that it has in the file.
    fn problem(&self, systems: &Systems) -> Result<Problem<ElementType>> {
        let mut problem = Problem::of_type(systems.arithmetic(), systems.solution_layout(0)?)
            .with_type(Operand::Solution, systems.solution().number.element())
            .with_accuracy(self.accuracy);
        for (operand, array, placement) in &systems.inputs {
            problem = problem
                .with_layout(operand, systems.layout(placement, 0)?)
                .with_type(operand, systems.arrays[*array].element());
        }
        for (operand, _, placement) in &systems.ranges {
            problem = problem.with_ranges().with_layout(operand, systems.layout(placement, 0)?);
        }
        if systems.in_place() {
            problem = problem.in_place();
        }
        if systems.short {
            problem = problem.with_short_off_diagonals();
        }
        if self.pentadiagonal {
            problem = problem.pentadiagonal();
        }
        if self.block {
            problem = problem.with_blocks();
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
