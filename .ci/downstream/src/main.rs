//! Solves one system on the CPU and, if it was built for one and finds one, on a GPU.

use tribatch::{Cpu, Device, Layout, Problem, Result, Tridiagonal};

fn solve_on<D: Device>(device: &D) -> Result<()> {
    let lower = device.upload(&[0.0, 1.0, 2.0])?;
    let diag = device.upload(&[4.0, 5.0, 6.0])?;
    let upper = device.upload(&[3.0, 1.0, 0.0])?;
    let mut x = device.upload(&[10.0f64, 14.0, 22.0])?;
    let mut plan = device.plan(&Problem::<f64>::new(Layout::strided(3, 1)).in_place())?;
    plan.solve_in_place(Tridiagonal::new(&lower, &diag, &upper), &mut x)?;
    for (found, exact) in device.download(&x)?.into_iter().zip([1.0, 2.0, 3.0]) {
        assert!((found - exact).abs() < 1e-14, "{found} is not {exact}");
    }
    println!("solved on {device}");
    Ok(())
}

fn main() -> Result<()> {
    #[cfg(feature = "own-cuda-version")]
    match tribatch::Gpu::new(0) {
        Ok(gpu) => {
            // This crate's cudarc and tribatch's are one and the same.
            let stream: &std::sync::Arc<cudarc::driver::CudaStream> = gpu.stream();
            solve_on(&tribatch::Gpu::on_stream(stream.clone())?)?;
        }
        Err(error) => println!("no GPU: {error}"),
    }
    solve_on(&Cpu::new())
}
