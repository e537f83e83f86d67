//! Steps, stencils, shifts, ranges, sides and products along each axis of an odd grid, against a floor that moves only the
//! bytes that they need.
//!
//! `cargo bench --all-features --bench operators -- [JOB...] [f32] [f64] [cpu] [shapes]` prints the table. With `cpu` it is the
//! CPU's, beside plain loops. With `shapes` it also times the next few of the planner's choices. The job `separate` is the step
//! from four kernels and a solve. Every system must be solved, and the conformance suite checks the answers.

mod jobs;
mod plain;
mod separate;

use rayon::prelude::*;
use tribatch::measure::{Floor, HasFloor, Timer, Traffic};
use tribatch::{Cpu, Gpu, Problem, Result, Scalar, Strategy, Tuner};

use jobs::{Arrays, Job};

const GRID: [usize; 3] = [301, 319, 349];
const OTHER_SHAPES: usize = 4;

struct Bench<D: HasFloor> {
    device: D,
    shape: [usize; 3],
    jobs: Vec<Job>,
    timer: Timer,
    floor: Floor<D>,
}

type Shapes<'a> = &'a (dyn Fn(&Problem<tribatch::ElementType>) -> Result<Vec<Strategy>> + Sync);

impl<D: HasFloor> Bench<D> {
    fn new(device: D, shape: [usize; 3], jobs: Vec<Job>) -> Result<Self> {
        println!("{device}, {shape:?}: microseconds and share of the floor along each axis");
        Ok(Self { timer: Timer::new(&device)?, floor: Floor::new(&device)?, device, shape, jobs })
    }

    fn rows<T: Scalar + From<f32>>(&mut self, shapes: Shapes<'_>) -> Result<()> {
        let mut arrays = Arrays::<D, T>::new(&self.device, self.shape)?;
        for job in self.jobs.clone() {
            let (mut row, mut others) =
                (format!("{:<28}", format!("{} {}", job.name(), T::TYPE)), String::new());
            for axis in if job == Job::Ragged { 2..3 } else { 0..3 } {
                let problem = job.problem::<T>(self.shape, axis)?;
                let floor_us = self.floor.time(&mut self.timer, job.traffic::<T>(self.shape))?.median_us;
                let (us, strategy) = self.time(job, &problem, axis, &mut arrays)?;
                row += &format!("{us:>9.0} {:.2} {strategy:<20}", floor_us / us);
                let strategies = if job.has_shapes() { shapes(&problem)? } else { Vec::new() };
                let problems: Vec<_> =
                    strategies.into_iter().map(|strategy| problem.clone().with_strategy(strategy)).collect();
                problems.par_iter().try_for_each(|problem| self.device.plan(problem).map(drop))?;
                for problem in &problems {
                    let (us, strategy) = self.time(job, problem, axis, &mut arrays)?;
                    others += &format!("    axis {axis} {strategy:<22}{us:>7.0}\n");
                }
            }
            print!("{}\n{others}", row.trim_end());
        }
        let words = |count: usize| count * self.shape.iter().product::<usize>() * size_of::<T>();
        let building =
            self.floor.time(&mut self.timer, Traffic { read: words(2), written: words(4) })?.median_us;
        println!(
            "Building a step's four arrays in a pass of its own would add at least {building:.0} to `solve`."
        );
        Ok(())
    }

    fn time<T: Scalar + From<f32>>(
        &mut self,
        job: Job,
        problem: &Problem<tribatch::ElementType>,
        axis: usize,
        arrays: &mut Arrays<D, T>,
    ) -> Result<(f64, String)> {
        let mut time = |work: &mut dyn FnMut() -> Result<()>| -> Result<f64> {
            Ok(self.timer.time_runs(|run| run.start().and_then(|()| work()))?.total.median_us)
        };
        match job {
            Job::Product | Job::SharedProduct => {
                let plan = self.device.plan_apply(problem)?;
                Ok((
                    time(&mut || arrays.lend(job, axis, |all| plan.apply_with(0.5, 0.0, all)))?,
                    String::new(),
                ))
            }
            Job::Ragged => {
                let mut plan =
                    self.device.plan_ragged(problem, &jobs::ragged_offsets(self.shape.iter().product()))?;
                let us = time(&mut || arrays.lend_line(|all| plan.solve_with(all)))?;
                plan.status()?.all_solved().map(|()| (us, String::new()))
            }
            _ => {
                let mut plan = self.device.plan(problem)?;
                let us = time(&mut || arrays.lend(job, axis, |all| plan.solve_with(all)))?;
                plan.status()?.all_solved().map(|()| (us, plan.strategy().to_string()))
            }
        }
    }

    fn run(&mut self, words: &[String], shapes: Shapes<'_>) -> Result<()> {
        let [singles, doubles] = ["f32", "f64"].map(|name| words.iter().any(|word| word == name));
        if singles || !doubles {
            self.rows::<f32>(shapes)?;
        }
        if doubles || !singles { self.rows::<f64>(shapes) } else { Ok(()) }
    }
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let words: Vec<_> = std::env::args().skip(1).collect();
    let has = |name: &str| words.iter().any(|word| word == name);
    let named: Vec<_> = Job::ALL.into_iter().filter(|job| has(job.name())).collect();
    let takes_all = named.is_empty() && !has("separate");
    let jobs = if takes_all { Job::ALL.to_vec() } else { named };
    if has("cpu") {
        let mut bench = Bench::new(Cpu::new(), [199, 201, 209], jobs)?;
        bench.run(&words, &|_| Ok(Vec::new()))?;
        return Ok(plain::print(&mut bench.timer, bench.shape)?);
    }
    let (gpu, count) = (Gpu::new(0)?, if has("shapes") { OTHER_SHAPES } else { 0 });
    Bench::new(gpu.clone(), GRID, jobs)?.run(&words, &|problem| {
        let ranked = Tuner::new().candidates(&gpu, &problem.clone().with_strategy(Strategy::NATIVE))?;
        Ok(ranked.into_iter().skip(1).take(count).map(|(strategy, _)| strategy).collect())
    })?;
    for axis in (0..3).filter(|_| takes_all || has("separate")) {
        let (single, double) =
            (separate::time::<f32>(&gpu, GRID, axis)?, separate::time::<f64>(&gpu, GRID, axis)?);
        println!("A step from separate kernels along axis {axis}: {single:.0} in f32, {double:.0} in f64");
    }
    Ok(())
}
