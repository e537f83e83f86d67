//! How good the tuner's and the estimate's choices are, on random problems that the estimate was not fitted on.
//!
//! - `cargo bench --bench tuner` tunes each, times its candidates afresh, and scores both choices.
//! - `cargo bench --bench tuner -- fit` prints cuSPARSE's times on other problems as CSV, to fit the estimate on.

mod shapes;

use std::process::Command;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use tribatch::measure::{Budget, Data, Timer, Workload};
use tribatch::tune::Report;
use tribatch::{Device, Gpu, Strategy, Tuner};

use shapes::{Shape, with_problem};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const SCORED: (u64, usize) = (2024, 40);
const FITTED: (u64, usize) = (7, 300);
/// How many of the largest problems are also tuned in a new process with an empty cache.
const COLD_TUNINGS: usize = 3;
/// A candidate this many times slower than the winner is not timed again, unless the estimate chose it.
const HOPELESS: f64 = 1.5;
/// For fitting, the time beyond which a strategy is left out, by its estimate.
const SLOWEST_FITTED_US: f64 = 4000.0;

fn main() -> Result<()> {
    let gpu = match Gpu::new(0) {
        Ok(gpu) => gpu,
        Err(error) => {
            println!("The tuner's benchmark is left out: {error}");
            return Ok(());
        }
    };
    let arguments: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let shapes = Shape::random(SCORED.0, SCORED.1);
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => score(&gpu, &shapes),
        ["fit"] => print_fitting_data(&gpu, &Shape::random(FITTED.0, FITTED.1)),
        ["cold", index] => {
            let report =
                with_problem!(shapes[index.parse::<usize>()?], problem => Tuner::new().tune(&gpu, &problem))?;
            let measured = report.candidates().iter().filter(|each| each.median_us().is_some()).count();
            println!(
                "{:.2?}, {measured} of {} candidates measured",
                report.duration(),
                report.candidates().len()
            );
            Ok(())
        }
        _ => Ok(()),
    }
}

/// Times strategies on data of its own.
struct Referee {
    gpu: Gpu,
    timer: Timer,
    workload: Workload<Gpu>,
}

impl Referee {
    fn new(gpu: &Gpu, budget: Budget) -> Result<Self> {
        let mut timer = Timer::new(gpu)?;
        timer.budget = budget;
        Ok(Self { gpu: gpu.clone(), timer, workload: Workload::new(gpu)? })
    }

    fn time(&mut self, shape: Shape, strategies: &[Strategy]) -> Result<Vec<(Strategy, f64)>> {
        with_problem!(shape, problem => self.workload.load(&problem, Data::Dominant, 99))?;
        let time = |&strategy: &Strategy| {
            let mut plan = with_problem!(shape, problem => self.gpu.plan(&problem.with_strategy(strategy)))?;
            let checked = self.workload.time_plan(&mut self.timer, &mut plan)?;
            assert!(checked.is_right(), "{strategy} is wrong on {shape}");
            Ok((strategy, checked.timing.median_us))
        };
        strategies.iter().map(time).collect()
    }
}

/// Compiles every candidate on all cores, before anything is timed.
fn compile(gpu: &Gpu, tuner: &Tuner, shapes: &[Shape]) -> Result<()> {
    let mut jobs = Vec::new();
    for &shape in shapes {
        let candidates = with_problem!(shape, problem => tuner.candidates(gpu, &problem))?;
        jobs.extend(candidates.into_iter().enumerate().map(|(rank, (strategy, _))| (rank, shape, strategy)));
    }
    // Candidates of one shape share kernels, and would wait for each other.
    jobs.sort_by_key(|&(rank, ..)| rank);
    jobs.into_iter().par_bridge().for_each(|(_, shape, strategy)| {
        drop(with_problem!(shape, problem => gpu.plan(&problem.with_strategy(strategy))));
    });
    Ok(())
}

/// How far each choice of one kind was from the best candidate.
struct Score {
    name: String,
    tolerance: f64,
    hits: usize,
    misses: Vec<String>,
}

impl Score {
    fn new(name: String, tolerance: f64) -> Self {
        Self { name, tolerance, hits: 0, misses: Vec::new() }
    }

    fn add(&mut self, shape: Shape, choice: Strategy, times: &[(Strategy, f64)]) {
        let &(best, best_us) = times.iter().min_by(|a, b| a.1.total_cmp(&b.1)).expect("there is a winner");
        let &(_, us) = times.iter().find(|(strategy, _)| *strategy == choice).expect("choices are timed");
        match us <= best_us * (1.0 + self.tolerance) {
            true => self.hits += 1,
            false => self.misses.push(format!("{shape}: {choice} {us:.1} us, {best} {best_us:.1} us")),
        }
    }

    fn print(&self) {
        let Self { name, tolerance, hits, misses } = self;
        println!("{name}: {hits} of {} within {:.0}% of the best", hits + misses.len(), tolerance * 100.0);
        misses.iter().for_each(|miss| println!("    {miss}"));
    }
}

fn score(gpu: &Gpu, shapes: &[Shape]) -> Result<()> {
    let (began, folder) = (Instant::now(), tempfile::tempdir()?);
    let all = Tuner::at(folder.path().join("tuning.json"));
    compile(gpu, &all, shapes)?;
    println!("{gpu}; compiled in {:.1?}", began.elapsed());

    let budget = Budget { warm_up_runs: 2, least_runs: 5, most_runs: 31, time: Duration::from_millis(20) };
    let mut referee = Referee::new(gpu, budget)?;
    for (among, tuner) in [("all strategies", all.clone()), ("cuSPARSE only", all.clone().cusparse_only())] {
        let mut tuned = Score::new(format!("tuned, {among}"), 0.05);
        let mut estimated = Score::new(format!("estimated, {among}"), 0.15);
        for &shape in shapes {
            let report = with_problem!(shape, problem => tuner.tune(gpu, &problem))?;
            let estimate = with_problem!(shape, problem => tuner.plan_by_estimate(gpu, &problem))?.strategy();
            let times = referee.time(shape, &contenders(shape, &report, estimate))?;
            tuned.add(shape, report.winner(), &times);
            estimated.add(shape, estimate, &times);
        }
        tuned.print();
        estimated.print();
    }
    print_planning_times(gpu, &all, shapes)?;
    print_cold_tunings(shapes)?;
    println!("in all: {:.1?}", began.elapsed());
    Ok(())
}

fn contenders(shape: Shape, report: &Report, estimate: Strategy) -> Vec<Strategy> {
    let slowest_us = HOPELESS * report.candidates()[0].median_us().expect("the fastest comes first");
    let mut contenders = Vec::new();
    for candidate in report.candidates() {
        use tribatch::tune::Outcome::{Failed, Wrong};
        if matches!(candidate.outcome, Failed(_) | Wrong(_)) {
            println!("    {shape}: {} {}", candidate.strategy, candidate.outcome);
        }
        if candidate.strategy == estimate || candidate.median_us().is_some_and(|us| us <= slowest_us) {
            contenders.push(candidate.strategy);
        }
    }
    contenders
}

fn print_planning_times(gpu: &Gpu, tuner: &Tuner, shapes: &[Shape]) -> Result<()> {
    let print = |name: &str, work: &dyn Fn(Shape) -> Result<()>| -> Result<()> {
        let mut times = Vec::new();
        for &shape in shapes {
            let began = Instant::now();
            work(shape)?;
            times.push(began.elapsed());
        }
        times.sort();
        println!("{name}: median {:.1?}, longest {:.1?}", times[times.len() / 2], times[times.len() - 1]);
        Ok(())
    };
    print("the estimate", &|shape| {
        Ok(with_problem!(shape, problem => tuner.candidates(gpu, &problem)).map(drop)?)
    })?;
    let look_up = |tuner: &Tuner, shape: Shape| -> Result<()> {
        let plan = with_problem!(shape, problem => tuner.plan_stored(gpu, &problem))?;
        Ok(plan.map(drop).ok_or("a result was not stored")?)
    };
    let path = tuner.path().expect("it has a file");
    print("a stored plan, reading the file", &|shape| look_up(&Tuner::at(path), shape))?;
    look_up(tuner, shapes[0])?;
    print("a stored plan", &|shape| look_up(tuner, shape))
}

fn print_cold_tunings(shapes: &[Shape]) -> Result<()> {
    let mut largest_first: Vec<_> = shapes.iter().enumerate().collect();
    largest_first.sort_by_key(|(_, shape)| std::cmp::Reverse(shape.unknowns()));
    for (index, shape) in largest_first.into_iter().take(COLD_TUNINGS) {
        let cache = tempfile::tempdir()?;
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["cold", &index.to_string()]).env("TRIBATCH_CACHE_DIR", cache.path());
        // NVRTC has a cache of its own.
        let output = command.env("CUDA_CACHE_DISABLE", "1").output()?;
        print!("a first tuning of {shape}: {}", String::from_utf8([output.stdout, output.stderr].concat())?);
    }
    Ok(())
}

fn print_fitting_data(gpu: &Gpu, shapes: &[Shape]) -> Result<()> {
    let tuner = Tuner::in_memory().cusparse_only();
    compile(gpu, &tuner, shapes)?;
    let budget = Budget { warm_up_runs: 1, least_runs: 2, most_runs: 5, time: Duration::from_millis(2) };
    let mut referee = Referee::new(gpu, budget)?;
    println!("type,n,batch,layout,strategy,microseconds,estimate");
    for &shape in shapes {
        let candidates = with_problem!(shape, problem => tuner.candidates(gpu, &problem))?;
        let (strategies, estimates): (Vec<_>, Vec<_>) =
            candidates.into_iter().filter(|&(_, estimate)| estimate < SLOWEST_FITTED_US).unzip();
        for ((strategy, us), estimate) in referee.time(shape, &strategies)?.into_iter().zip(estimates) {
            println!("{shape},{strategy},{us:.1},{estimate:.1}");
        }
    }
    Ok(())
}
