//! A rank's own work on a GPU, for about 2^25 unknowns, against the floor of a solve in one pass. Every system must be solved.
//!
//! `cargo bench --all-features --bench ranks -- [f32|f64] [SHAPE...]` prints the table. Four ranks solve once, as threads. The second
//! then repeats its phases alone on the messages that it received, and the device's events time each phase without the copies.

use std::io;

use rayon::prelude::*;
use tribatch::measure::{Floor, Timer, Traffic};
use tribatch::ranks::{RankPlan, ThreadTransport, Transport};
use tribatch::{Arguments, Device, Gpu, Layout, Operand, Problem, Result, Scalar, Strategy};

const RANKS: usize = 4;
const TIMED: usize = 1;
const UNKNOWNS: usize = 1 << 25;

/// Keeps the large messages that a rank receives, and later plays them back.
struct Tape {
    live: Option<ThreadTransport>,
    received: Vec<Vec<u8>>,
    played: usize,
}

impl Transport for Tape {
    fn rank(&self) -> usize {
        self.live.as_ref().map_or(TIMED, Transport::rank)
    }

    fn size(&self) -> usize {
        RANKS
    }

    fn all_to_all(&mut self, send: &[u8], receive: &mut [u8]) -> io::Result<()> {
        let is_large = send.len() > 1 << 12;
        if let Some(live) = &mut self.live {
            live.all_to_all(send, receive)?;
            self.received.extend(is_large.then(|| receive.to_vec()));
        } else {
            receive.copy_from_slice(if is_large { &self.received[self.played] } else { send });
            self.played += usize::from(is_large);
        }
        Ok(())
    }
}

fn problem<T: Scalar>(rows: usize, is_interleaved: bool, strategy: Strategy) -> Problem<T> {
    let layout = if is_interleaved { Layout::interleaved } else { Layout::strided };
    Problem::new(layout(rows, (UNKNOWNS / rows) | (rows % 2))).with_strategy(strategy)
}

/// The microseconds of each phase, and the kernel shape.
fn time<T: Scalar + From<f32>>(
    gpu: &Gpu,
    problem: &Problem<T>,
    rows: usize,
    inputs: &[Vec<T>; 4],
) -> Result<([f64; 4], Strategy)> {
    let len = rows * ((UNKNOWNS / rows) | (rows % 2));
    let arrays = inputs.iter().map(|values| gpu.upload(&values[..len])).collect::<Result<Vec<_>>>()?;
    let arguments = |x| {
        Operand::INPUTS
            .iter()
            .zip(&arrays)
            .fold(Arguments::new(x), |all, (role, array)| all.with(role, array))
    };
    let mut ranks = ThreadTransport::run(RANKS, |transport| -> Result<_> {
        let mut tape = Tape { live: Some(transport), received: Vec::new(), played: 0 };
        let (mut plan, mut x) = (RankPlan::new(gpu, problem, &mut tape)?, gpu.zeros::<T>(len)?);
        let all = Operand::INPUTS.iter().zip(&arrays);
        plan.solve_with(
            &mut tape,
            all.fold(Arguments::new(&mut x), |all, (role, array)| all.with(role, array)),
        )?;
        assert!(plan.status()?.all_solved().is_ok() && plan.status()?.repaired() == 0);
        Ok((plan, Tape { live: None, ..tape }, x))
    });
    let (mut plan, mut tape, mut x) = ranks.swap_remove(TIMED)?;
    let (mut arguments, mut timer, mut times) = (arguments(&mut x), Timer::new(gpu)?, [0.0; 4]);
    for (timed, time) in times.iter_mut().enumerate() {
        let stages = timer.time_runs(|run| {
            tape.played = 0;
            for phase in 0..=timed {
                if phase > 0 {
                    plan.exchange(&mut tape)?;
                }
                if phase == timed {
                    run.start()?;
                }
                match phase {
                    0 => plan.reduce(&mut arguments)?,
                    1 => plan.solve_reduced()?,
                    2 => plan.substitute(&mut arguments)?,
                    _ => assert!(plan.check()?.is_empty()),
                }
            }
            Ok(())
        });
        *time = stages?.total.median_us;
    }
    Ok((times, plan.strategy()))
}

fn table<T: Scalar + From<f32>>(gpu: &Gpu, strategies: &[Strategy]) -> Result<()> {
    let noisy = |mean: f32| {
        (0..UNKNOWNS + 512).map(|at| T::from(mean + (at * 7919 % 1009) as f32 / 2018.0)).collect()
    };
    let (inputs, bytes) = ([-1.0, 4.0, -2.0, 1.0].map(noisy), UNKNOWNS * size_of::<T>());
    let floor =
        Floor::new(gpu)?.time(&mut Timer::new(gpu)?, Traffic { read: 4 * bytes, written: bytes })?.median_us;
    let of_rows = |layout| [64, 128, 256, 512, 101, 301].map(|rows| (rows, layout));
    let cases = [false, true].into_iter().flat_map(of_rows);
    let cases: Vec<_> =
        cases.flat_map(|case| strategies.iter().map(move |&strategy| (case, strategy))).collect();
    // The kernels compile side by side.
    let plans = |&((rows, layout), strategy): &_| {
        (0..RANKS).all(|rank| {
            RankPlan::with_rows(gpu, &problem::<T>(rows, layout, strategy), &[rows; RANKS], rank).is_ok()
        })
    };
    for ((rows, is_interleaved), strategy) in cases.into_par_iter().filter(plans).collect::<Vec<_>>() {
        let (times, strategy) = time(gpu, &problem::<T>(rows, is_interleaved, strategy), rows, &inputs)?;
        let (layout, total) =
            (if is_interleaved { "interleaved" } else { "strided" }, times.iter().sum::<f64>());
        let phases = times.map(|time| format!("{time:>8.0}")).concat();
        println!(
            "{} {layout:<12}{rows:>5}{phases}{total:>8.0}{floor:>8.0}{:>8.3}  {strategy}",
            T::TYPE,
            floor / total
        );
    }
    Ok(())
}

fn main() -> Result<()> {
    let (gpu, words) = (Gpu::new(0)?, Vec::from_iter(std::env::args()));
    let mut strategies: Vec<Strategy> = words.iter().filter_map(|word| word.parse().ok()).collect();
    strategies.extend(strategies.is_empty().then_some(Strategy::NATIVE));
    let lacks = |word: &str| !words.iter().any(|given| given == word);
    println!("{gpu}: microseconds\n{:<16} rows  reduce    join   subst   check   total   floor   share", "");
    if lacks("f64") {
        table::<f32>(&gpu, &strategies)?;
    }
    if lacks("f32") {
        table::<f64>(&gpu, &strategies)?;
    }
    Ok(())
}
