//! Host data through the GPU, against the time to copy the same bytes there and back from pinned memory.
//!
//! `cargo bench --all-features --bench host` prints the table. Every answer is compared with the CPU's.

use std::time::Duration;

use rayon::prelude::*;
use tribatch::cuda::HostPlan;
use tribatch::measure::{Budget, Timer};
use tribatch::{Cpu, Device, Gpu, Layout, Problem, Result, Scalar, Tridiagonal};

const UNKNOWNS: usize = 1 << 25;
const BUDGET: Budget =
    Budget { warm_up_runs: 1, least_runs: 1, most_runs: 7, time: Duration::from_millis(120) };

fn layouts() -> Vec<(&'static str, Layout)> {
    let of = |layout: fn(usize, usize) -> Layout, n| layout(n, UNKNOWNS / n);
    let strided = [8, 256, 4097, UNKNOWNS].map(|n| ("strided", of(Layout::strided, n)));
    let interleaved = [8, 256, 4097].map(|n| ("interleaved", of(Layout::interleaved, n)));
    let padded = [60, 250].map(|n: usize| {
        let pitch = n.next_power_of_two();
        ("padded", Layout::padded(n, UNKNOWNS / pitch, pitch))
    });
    [&strided[..], &interleaved, &padded].concat()
}

/// The arrays are longer than the layout needs.
fn solve<T: Scalar>(plan: &mut HostPlan, layout: Layout, inputs: [&[T]; 4], x: &mut [T]) -> Result<()> {
    let [lower, diag, upper, rhs] = inputs.map(|input| &input[..layout.buffer_len()]);
    plan.solve(Tridiagonal::new(lower, diag, upper), rhs, &mut x[..layout.buffer_len()])
}

fn rows<T: Scalar + From<f32> + Into<f64>>(gpu: &Gpu) -> Result<()> {
    let mut timer = Timer::on_the_wall(gpu);
    timer.budget = BUDGET;
    let mut time =
        |work: &mut dyn FnMut() -> Result<()>| timer.time(work).map(|timing| timing.median_us / 1e3);

    // Dominant, and different in every row.
    let pageable = [0.0, 4.0, 0.5, 1.0].map(|mean: f32| {
        (0..UNKNOWNS)
            .into_par_iter()
            .map(|at| T::from(mean + (at % 1009) as f32 / 1009.0))
            .collect::<Vec<_>>()
    });
    // SAFETY: they are given to none of cudarc's copies.
    let mut pinned =
        (0..5).map(|_| unsafe { gpu.pinned_zeros::<T>(UNKNOWNS) }).collect::<Result<Vec<_>>>()?;
    pinned.par_iter_mut().zip(&pageable).for_each(|(pinned, values)| pinned.copy_from_slice(values));
    let (pinned_x, pinned) = pinned.split_last_mut().expect("there are five");
    let (mut pageable_x, mut expected) = (vec![T::default(); UNKNOWNS], vec![T::default(); UNKNOWNS]);

    let mut array = gpu.zeros::<T>(UNKNOWNS)?;
    let copies_ms = time(&mut || {
        pinned.iter().try_for_each(|input| gpu.upload_into(input, &mut array))?;
        gpu.download_into(&array, pinned_x)
    })?;
    let rate = (5 * UNKNOWNS * size_of::<T>()) as f64 / copies_ms / 1e6;
    println!("{}: the copies alone take {copies_ms:.2} ms, at {rate:.1} GB/s", T::TYPE);

    let plans = layouts().into_par_iter().map(|(_, layout)| gpu.plan_host(&Problem::<T>::new(layout)));
    for ((name, layout), mut plan) in layouts().into_iter().zip(plans.collect::<Result<Vec<_>>>()?) {
        let (len, &[batch, n]) = (layout.buffer_len(), layout.shape()) else {
            unreachable!("it has two axes")
        };
        for x in [&mut pinned_x[..], &mut pageable_x, &mut expected] {
            x.par_iter_mut().for_each(|x| *x = T::default());
        }
        let mut on_cpu = Cpu::new().plan(&Problem::<T>::new(layout))?;
        let [lower, diag, upper, rhs] = pageable.each_ref().map(|input| &input[..len]);
        let cpu_ms =
            time(&mut || on_cpu.solve(Tridiagonal::new(lower, diag, upper), rhs, &mut expected[..len]))?;

        print!("{name:<12}{n:>9}");
        let pinned = (std::array::from_fn(|input| &pinned[input][..]), &mut pinned_x[..]);
        for (inputs, x) in [pinned, (pageable.each_ref().map(|input| &input[..]), &mut pageable_x[..])] {
            let ms = time(&mut || solve(&mut plan, layout, inputs, x))?;
            plan.status()?.all_solved()?;
            let is_right =
                x.par_iter().zip(&expected).all(|(&x, &expected)| (x.into() - expected.into()).abs() < 1e-5);
            assert!(is_right, "{plan}: the answer is not the CPU's");
            let share = copies_ms * (n * batch) as f64 / UNKNOWNS as f64 / ms;
            print!("{ms:>9.2} {share:.2} ");
        }
        println!("{cpu_ms:>9.2}");
    }
    Ok(())
}

fn main() -> Result<()> {
    let gpu = Gpu::new(0)?;
    println!(
        "{gpu} and {} threads: milliseconds, and the share of the pinned copy rate",
        rayon::current_num_threads()
    );
    println!("{:<12}{:>9}{:>14}{:>15}{:>10}", "layout", "n", "pinned", "pageable", "CPU");
    rows::<f32>(&gpu)?;
    rows::<f64>(&gpu)
}
