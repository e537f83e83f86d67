//! What a running program pays for checking its steps, sharing a matrix and copying frames, by the wall clock.
//!
//! `cargo bench --bench streams` prints three tables.

use std::time::Instant;

use tribatch::cuda::{DeviceArray, GraphBuffer, GraphBuilder};
use tribatch::{Buffer, Device, Gpu, Layout, Operand, Plan, Problem, Result, Tridiagonal};

const ROUNDS: usize = 7;
const STREAMS: usize = 8;

/// The median microseconds of a step, where `steps` does that many and waits for them.
fn median_us(count: usize, mut steps: impl FnMut(usize) -> Result<()>) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..=ROUNDS {
        let began = Instant::now();
        steps(count)?;
        times.push(began.elapsed().as_secs_f64() * 1e6 / count as f64);
    }
    times[1..].sort_by(f64::total_cmp);
    Ok(times[1 + ROUNDS / 2])
}

fn checks(gpu: &Gpu) -> Result<()> {
    let grid = Problem::<f32>::new(Layout::c_order(&[512, 512])?)
        .with_layout(Operand::MATRIX, Layout::scalar())
        .in_place();
    let plans = [gpu.plan(&grid.clone().along(0))?, gpu.plan(&grid.along(1))?];
    // So short a step that the field is still far from zero at the end.
    let (off, diag) = (gpu.upload(&[-0.01f32])?, gpu.upload(&[1.02f32])?);
    let field = GraphBuffer::new(gpu.upload(&vec![1.0f32; 512 * 512])?);
    let mut builder = GraphBuilder::new(gpu);
    for plan in &plans {
        builder.solve_in_place(plan, Tridiagonal::new(&off, &diag, &off), &field)?;
    }
    let mut step = builder.build()?;

    type Check = fn(&Plan<Gpu>) -> Result<u64>;
    println!("{gpu}\n\nA 512 x 512 ADI step in a graph, with both plans asked after each");
    for (name, check) in [
        ("no check", (|_| Ok(0)) as Check),
        ("poll_failures", Plan::poll_failures),
        ("failures", Plan::failures),
        ("status", |plan| Ok(plan.status()?.unsolved().count() as u64)),
    ] {
        let us = median_us(1000, |count| {
            for _ in 0..count {
                step.launch()?;
                assert_eq!(check(&plans[0])? + check(&plans[1])?, 0);
            }
            gpu.synchronize()
        })?;
        println!("  {name:<16}{us:>8.1} us");
    }
    Ok(())
}

/// Each stream has a thread, and the matrix that `matrix_of` gives it.
fn time_streams<'a, B: Buffer<Gpu> + Sync + 'a>(
    gpus: &[Gpu],
    layout: Layout,
    matrix_of: impl Fn(usize) -> &'a [B; 3] + Sync,
) -> Result<f64> {
    let ones = vec![1.0f32; layout.buffer_len()];
    let prepare =
        |gpu: &Gpu| Ok((gpu.plan(&Problem::<f32>::new(layout))?, gpu.upload(&ones)?, gpu.upload(&ones)?));
    let mut workers: Vec<_> = gpus.iter().map(prepare).collect::<Result<_>>()?;
    median_us(500, |count| {
        std::thread::scope(|scope| {
            let mut threads = Vec::new();
            for (index, (plan, rhs, x)) in workers.iter_mut().enumerate() {
                let [lower, diag, upper] = matrix_of(index);
                threads.push(scope.spawn(move || {
                    (0..count).try_for_each(|_| plan.solve(Tridiagonal::new(lower, diag, upper), rhs, x))?;
                    plan.status()?.all_solved()
                }));
            }
            threads.into_iter().try_for_each(|thread| thread.join().expect("no thread panics"))
        })
    })
}

fn sharing(gpu: &Gpu) -> Result<()> {
    let gpus: Vec<_> = (0..STREAMS).map(|_| gpu.on_new_stream()).collect::<Result<_>>()?;
    println!("\nA solve on each of {STREAMS} streams, in microseconds");
    println!("  {:<16}{:>12}{:>12}{:>12}", "n x batch", "private", "SharedArray", "one array");
    for (n, batch) in [(64, 1024), (256, 4096)] {
        let layout = Layout::strided(n, batch);
        let matrix = |gpu: &Gpu| -> Result<_> {
            let [lower, diag, upper] = [-1.0f32, 4.0, -1.0].map(|entry| gpu.upload(&vec![entry; n * batch]));
            Ok([lower?, diag?, upper?])
        };
        let private: Vec<_> = gpus.iter().map(matrix).collect::<Result<_>>()?;
        let (shared, plain) = (matrix(gpu)?.map(DeviceArray::into_shared), matrix(gpu)?);
        println!(
            "  {:<16}{:>12.1}{:>12.1}{:>12.1}",
            format!("{n} x {batch}"),
            time_streams(&gpus, layout, |index| &private[index])?,
            time_streams(&gpus, layout, |_| &shared)?,
            time_streams(&gpus, layout, |_| &plain)?,
        );
    }
    Ok(())
}

fn frames(gpu: &Gpu) -> Result<()> {
    let (n, batch) = (256, 16_384);
    let problem =
        Problem::<f32>::new(Layout::strided(n, batch)).with_layout(Operand::MATRIX, Layout::scalar());
    let (mut plan, off, diag) = (gpu.plan(&problem)?, gpu.upload(&[-1.0f32])?, gpu.upload(&[4.0f32])?);
    println!("\nA frame of 16 MiB, uploaded, solved and downloaded through staging buffers");
    for depth in [1, 2, 3] {
        let slot = |_| {
            let copier = gpu.on_new_stream()?;
            let mut sent = copier.staging_buffer::<f32>(n * batch)?;
            sent.write(&vec![1.0; n * batch])?;
            let arrays = (copier.zeros::<f32>(n * batch)?, copier.zeros::<f32>(n * batch)?);
            Ok((sent, copier.staging_buffer::<f32>(n * batch)?, arrays, copier))
        };
        let mut slots: Vec<_> = (0..depth).map(slot).collect::<Result<_>>()?;
        let us = median_us(30, |count| {
            for frame in 0..count {
                let (sent, received, (rhs, x), copier) = &mut slots[frame % depth];
                copier.queue_upload(sent, rhs)?;
                plan.solve(Tridiagonal::new(&off, &diag, &off), rhs, x)?;
                copier.queue_download(x, received)?;
            }
            slots.iter().try_for_each(|(.., copier)| copier.synchronize())
        })?;
        assert_eq!(plan.failures()?, 0);
        println!("  {:<16}{us:>8.0} us", format!("{depth} in flight"));
    }
    Ok(())
}

fn main() -> Result<()> {
    let gpu = Gpu::new(0)?;
    checks(&gpu)?;
    sharing(&gpu)?;
    frames(&gpu)
}
