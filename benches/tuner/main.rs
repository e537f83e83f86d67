//! How good the tuner's and the estimate's choices are, on random problems that the estimate was not fitted on.
//!
//! - `cargo bench --bench tuner` tunes each, times its candidates afresh, and scores both choices.
//! - `cargo bench --bench tuner -- fit` prints cuSPARSE's times on other problems as CSV, to fit the estimate on.

mod shapes;

use std::process::Command;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use tribatch::measure::{Budget, Data, Timer, Workload, blended_us};
use tribatch::tune::Report;
use tribatch::{Device, Gpu, Strategy, Tuner};

use shapes::Shape;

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
            let report = Tuner::new().tune(&gpu, &shapes[index.parse::<usize>()?].problem())?;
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
        let mut time = |strategy: Strategy, data| -> Result<f64> {
            self.workload.load(&shape.problem(), data, 99)?;
            let mut plan = self.gpu.plan(&shape.problem().with_strategy(strategy))?;
            let checked = self.workload.time_plan(&mut self.timer, &mut plan)?;
            assert!(checked.is_right(), "{strategy} is wrong on {shape}");
            Ok(checked.timing.median_us)
        };
        let score = |&strategy: &Strategy| {
            let us = time(strategy, Data::Dominant)?;
            let is_native = strategy.family() == Strategy::NATIVE;
            Ok((strategy, if is_native { blended_us(us, time(strategy, Data::Poisson)?) } else { us }))
        };
        strategies.iter().map(score).collect()
    }
}

/// Compiles every candidate on all cores, before anything is timed.
fn compile(gpu: &Gpu, tuner: &Tuner, shapes: &[Shape]) -> Result<()> {
    let mut plans = Vec::new();
    for &shape in shapes {
        let candidates = tuner.candidates(gpu, &shape.problem())?;
        plans.extend(candidates.into_iter().enumerate().map(|(rank, (strategy, _))| (rank, shape, strategy)));
    }
    // Candidates of one shape share kernels, and would wait for each other.
    plans.sort_by_key(|&(rank, ..)| rank);
    plans.into_iter().par_bridge().for_each(|(_, shape, strategy)| {
        drop(gpu.plan(&shape.problem().with_strategy(strategy)));
    });
    Ok(())
}

/// Prints how much slower than the best candidate the choices of one kind were, and names the worst.
fn print_slowdowns(name: &str, mut slowdowns: Vec<(f64, Shape, Strategy)>) {
    slowdowns.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (median, (worst, shape, choice)) = (slowdowns[slowdowns.len() / 2].0, slowdowns[slowdowns.len() - 1]);
    println!(
        "{name}: {median:.2} times the best time at the median, {worst:.2} at worst ({shape}: {choice})"
    );
}

fn score(gpu: &Gpu, shapes: &[Shape]) -> Result<()> {
    let (began, folder) = (Instant::now(), tempfile::tempdir()?);
    let all = Tuner::at(folder.path().join("tuning.json"));
    compile(gpu, &all, shapes)?;
    println!("{gpu}; compiled in {:.1?}", began.elapsed());

    let budget = Budget { warm_up_runs: 2, least_runs: 5, most_runs: 31, time: Duration::from_millis(20) };
    let mut referee = Referee::new(gpu, budget)?;
    for (among, tuner) in [("all strategies", all.clone()), ("cuSPARSE only", all.clone().cusparse_only())] {
        let (mut tuned, mut estimated) = (Vec::new(), Vec::new());
        for &shape in shapes {
            let report = tuner.tune(gpu, &shape.problem())?;
            let estimate = tuner.plan_by_estimate(gpu, &shape.problem())?.strategy();
            let times = referee.time(shape, &contenders(shape, &report, estimate))?;
            let best_us = times.iter().map(|&(_, us)| us).fold(f64::INFINITY, f64::min);
            for (slowdowns, choice) in [(&mut tuned, report.winner()), (&mut estimated, estimate)] {
                let &(_, us) =
                    times.iter().find(|(strategy, _)| *strategy == choice).expect("choices are timed");
                slowdowns.push((us / best_us, shape, choice));
            }
        }
        print_slowdowns(&format!("tuned, {among}"), tuned);
        print_slowdowns(&format!("estimated, {among}"), estimated);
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
    print("the estimate", &|shape| Ok(tuner.candidates(gpu, &shape.problem()).map(drop)?))?;
    let look_up = |tuner: &Tuner, shape: Shape| -> Result<()> {
        let plan = tuner.plan_stored(gpu, &shape.problem())?;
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
        let candidates = tuner.candidates(gpu, &shape.problem())?;
        let (strategies, estimates): (Vec<_>, Vec<_>) =
            candidates.into_iter().filter(|&(_, estimate)| estimate < SLOWEST_FITTED_US).unzip();
        for ((strategy, us), estimate) in referee.time(shape, &strategies)?.into_iter().zip(estimates) {
            println!("{shape},{strategy},{us:.1},{estimate:.1}");
        }
    }
    Ok(())
}
