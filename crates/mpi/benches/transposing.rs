//! A solve across CPU ranks, against transposing the grid with all-to-all and solving whole systems. Every answer is checked.
//!
//! `cargo bench --package tribatch-mpi --no-run` names the program. Run it as `RAYON_NUM_THREADS=1 mpiexec -n 2 PROGRAM`, on any
//! number of ranks that divides 256.

use std::error::Error;
use std::time::Instant;

use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Equivalence};
use tribatch::ranks::RankPlan;
use tribatch::{Cpu, Device, Layout, Problem, Scalar, Tridiagonal};
use tribatch_mpi::MpiTransport;

const N: usize = 256;
const RUNS: usize = 9;

/// The median milliseconds until the slowest rank has finished.
fn time(world: &SimpleCommunicator, mut work: impl FnMut() -> tribatch::Result<()>) -> tribatch::Result<f64> {
    let mut times = [0.0; RUNS];
    for time in &mut times {
        world.barrier();
        let start = Instant::now();
        work()?;
        world.barrier();
        *time = start.elapsed().as_secs_f64() * 1e3;
    }
    times.sort_by(f64::total_cmp);
    Ok(times[RUNS / 2])
}

/// Turns a rank's rows of all systems into all rows of its share of them, and back. One side of each exchange needs no packing.
struct Transposer<'a, T> {
    world: &'a SimpleCommunicator,
    packed: Vec<T>,
    /// Systems run along the first axis, so the rank's rows are packed. Otherwise the whole systems are.
    is_interleaved: bool,
}

impl<T: Equivalence + Copy> Transposer<'_, T> {
    fn run(&mut self, from: &[T], to: &mut [T], is_back: bool) {
        let ranks = self.world.size() as usize;
        let (run, block) = (if self.is_interleaved { N * N } else { N } / ranks, from.len() / ranks);
        let in_message = |index: usize| index % ranks * block + index / ranks * run;
        if self.is_interleaved != is_back {
            for (index, values) in from.chunks_exact(run).enumerate() {
                self.packed[in_message(index)..][..run].copy_from_slice(values);
            }
            self.world.all_to_all_into(&self.packed[..], to);
        } else {
            self.world.all_to_all_into(from, &mut self.packed[..]);
            for (index, values) in to.chunks_exact_mut(run).enumerate() {
                values.copy_from_slice(&self.packed[in_message(index)..][..run]);
            }
        }
    }
}

fn compare<T>(world: &SimpleCommunicator, is_interleaved: bool) -> Result<(), Box<dyn Error>>
where
    T: Scalar + Equivalence + From<f32> + Into<f64>,
{
    let (ranks, layout) =
        (world.size() as usize, if is_interleaved { Layout::interleaved } else { Layout::strided });
    let (cpu, len) = (Cpu::new(), N * N * N / ranks);
    let noisy =
        |mean: f32| (0..len).map(|at| T::from(mean + (at * 7919 % 1009) as f32 / 2018.0)).collect::<Vec<_>>();
    let inputs = [-1.0, 4.0, -2.0, 1.0].map(noisy);
    let ([lower, diag, upper, rhs], mut x) = (&inputs, noisy(0.0));

    let mut transport = MpiTransport::new(world)?;
    let mut plan = RankPlan::new(&cpu, &Problem::<T>::new(layout(N / ranks, N * N)), &mut transport)?;
    let mut transposer = Transposer { world, packed: noisy(0.0), is_interleaved };
    let mut whole_plan = cpu.plan(&Problem::<T>::new(layout(N, N * N / ranks)))?;
    let (mut whole, mut whole_x, mut other_x) = (inputs.clone(), noisy(0.0), noisy(0.0));
    for is_kept in [false, true] {
        plan.keep_matrix(is_kept);
        let across = time(world, || {
            plan.solve(&mut transport, Tridiagonal::new(lower, diag, upper), rhs, &mut x)?;
            plan.status()?.all_solved()
        })?;
        let transposing = time(world, || {
            let changed = inputs.iter().zip(&mut whole).skip(if is_kept { 3 } else { 0 });
            changed.for_each(|(own, whole)| transposer.run(own, whole, false));
            whole_plan.solve(Tridiagonal::new(&whole[0], &whole[1], &whole[2]), &whole[3], &mut whole_x)?;
            transposer.run(&whole_x, &mut other_x, true);
            whole_plan.status()?.all_solved()
        })?;
        assert!(x.iter().zip(&other_x).all(|(&one, &other)| (one.into() - other.into()).abs() < 1e-5));
        if world.rank() == 0 {
            let (axis, matrix) = (
                if is_interleaved { "first" } else { "last" },
                if is_kept { "constant" } else { "changing" },
            );
            println!(
                "{} {axis:<6}{matrix:<9}{across:>8.1}{transposing:>13.1}{:>7.2}",
                T::TYPE,
                transposing / across
            );
        }
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let universe = mpi::initialize().ok_or("MPI has been started already")?;
    let world = universe.world();
    if !N.is_multiple_of(world.size() as usize) {
        return Err(format!("the number of ranks must divide {N}").into());
    } else if world.rank() == 0 {
        println!("{N}^3 on {} ranks, each on {}: milliseconds", world.size(), Cpu::new());
        println!("    axis  matrix     across  transposing  ratio");
    }
    for is_interleaved in [true, false] {
        compare::<f32>(&world, is_interleaved)?;
        compare::<f64>(&world, is_interleaved)?;
    }
    Ok(())
}
