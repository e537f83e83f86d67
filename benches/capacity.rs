//! Thirty batch sizes through one plan that has a capacity, against a plan for each size.
//!
//! `cargo bench --all-features --bench capacity` prints the table. Every system must be solved.

use rayon::prelude::*;
use tribatch::measure::Timer;
use tribatch::{Device, Gpu, Layout, Plan, Problem, Result, Scalar, Tridiagonal, View, ViewMut};

const N: usize = 100;
const CAPACITY: usize = 24_000;

/// From 16,000 up, at every alignment.
fn batches() -> Vec<usize> {
    (0..30).map(|step| 16_000 + 275 * step).collect()
}

fn row<T: Scalar + From<f32>>(gpu: &Gpu, name: &str, layout: fn(usize, usize) -> Layout) -> Result<()> {
    let whole = layout(N, CAPACITY);
    let filled = |value: f32| gpu.upload(&vec![T::from(value); whole.buffer_len()]);
    let (lower, diag, upper, rhs) = (filled(-1.0)?, filled(4.0)?, filled(-1.0)?, filled(1.0)?);
    let (mut x, mut timer) = (filled(0.0)?, Timer::new(gpu)?);
    let mut time = |plan: &mut Plan<Gpu>, layout: Layout| -> Result<f64> {
        let [lower, diag, upper, rhs] = [&lower, &diag, &upper, &rhs].map(|array| View::new(array, layout));
        let (lower, diag, upper, rhs, mut x) = (lower?, diag?, upper?, rhs?, ViewMut::new(&mut x, layout)?);
        let timing = timer.time(|| plan.solve(Tridiagonal::new(&lower, &diag, &upper), &rhs, &mut x))?;
        plan.status()?.all_solved()?;
        Ok(timing.median_us)
    };

    let mut for_all = gpu.plan(&Problem::<T>::new(whole).with_capacity_along(0))?;
    let for_each = batches().into_par_iter().map(|batch| gpu.plan(&Problem::<T>::new(layout(N, batch))));
    let (mut one_us, mut each_us, mut worst) = (0.0, 0.0, 0.0f64);
    for (batch, mut own) in batches().into_iter().zip(for_each.collect::<Result<Vec<_>>>()?) {
        let (one, each) = (time(&mut for_all, whole.slice(0, 0..batch)?)?, time(&mut own, layout(N, batch))?);
        (one_us, each_us, worst) = (one_us + one, each_us + each, worst.max(one / each));
    }
    println!("{} {name:<12}{one_us:>10.0}{each_us:>12.0}{:>8.2}{worst:>8.2}", T::TYPE, one_us / each_us);
    Ok(())
}

fn main() -> Result<()> {
    let gpu = Gpu::new(0)?;
    println!("{gpu}: microseconds for {} batches of systems of {N} rows", batches().len());
    println!("{:<16}{:>10}{:>12}{:>8}{:>8}", "", "one plan", "a plan each", "ratio", "worst");
    for (name, layout) in
        [("strided", Layout::strided as fn(_, _) -> _), ("interleaved", Layout::interleaved)]
    {
        row::<f32>(&gpu, name, layout)?;
        row::<f64>(&gpu, name, layout)?;
    }
    Ok(())
}
