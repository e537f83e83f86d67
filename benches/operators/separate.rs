//! The step that `Job::Step` fuses, from separate kernels and a plain solve.

use std::error::Error;

use tribatch::cudarc::driver::{LaunchConfig, PushKernelArg};
use tribatch::cudarc::nvrtc::{CompileOptions, compile_ptx_with_opts};
use tribatch::measure::Timer;
use tribatch::{Device, Gpu, Layout, Problem, Scalar, Tridiagonal};

use crate::jobs::entries;

/// Microseconds along one axis.
pub fn time<T: Scalar + From<f32>>(gpu: &Gpu, shape: [usize; 3], axis: usize) -> Result<f64, Box<dyn Error>> {
    let (len, n) = (shape.iter().product::<usize>(), shape[axis]);
    let mut plan = gpu.plan(&Problem::<T>::new(Layout::c_order(&shape)?).along(axis))?;
    let (real, inner) =
        (if size_of::<T>() == 4 { "float" } else { "double" }, shape[axis + 1..].iter().product::<usize>());
    let source = format!("using Real = {real}; constexpr unsigned N = {n}, INNER = {inner};")
        + include_str!("separate.cu");
    let options = CompileOptions { options: vec!["--std=c++17".into()], ..Default::default() };
    let module = gpu.stream().context().load_module(compile_ptx_with_opts(source, options)?)?;

    let (k, u) = (gpu.upload(&entries::<T>(len / n * (n + 1), 2.0))?, gpu.upload(&entries::<T>(len, 1.0))?);
    let (mut built, mut x, count) = (Vec::new(), gpu.zeros::<T>(len)?, len as u32);
    for name in ["lower", "diag", "upper", "rhs"] {
        built.push((module.load_function(name)?, gpu.zeros::<T>(len)?));
    }
    let launch =
        LaunchConfig { grid_dim: (count.div_ceil(256), 1, 1), block_dim: (256, 1, 1), shared_mem_bytes: 0 };
    let mut launched = Ok(());
    let timing = Timer::new(gpu)?.time(|| {
        for (kernel, out) in &mut built {
            let mut call = gpu.stream().launch_builder(kernel);
            call.arg(&*k).arg(&*u).arg(&mut **out).arg(&count);
            // SAFETY: the arguments are the kernel's, and have the shape that it was compiled for.
            launched = launched.and(unsafe { call.launch(launch) }.map(drop));
        }
        plan.solve(Tridiagonal::new(&built[0].1, &built[1].1, &built[2].1), &built[3].1, &mut x)
    })?;
    launched?;
    plan.status()?.all_solved()?;
    Ok(timing.median_us)
}
