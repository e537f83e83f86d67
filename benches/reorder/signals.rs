//! Filters against their floor: the longer of the times that their bytes and their multiply-adds must take.

use std::error::Error;

use tribatch::ElementType::{C32, F32, I16};
use tribatch::cudarc::driver::{LaunchConfig, PushKernelArg};
use tribatch::cudarc::nvrtc::compile_ptx;
use tribatch::measure::{HasFloor, Timer};
use tribatch::num_complex::Complex32;
use tribatch::{Device, Gpu, Layout, Reorder};

use crate::rig::{Rig, TypedReorder};
use crate::tables::taps;

/// How many `f32` multiply-adds a kernel that does nothing else gets through in a microsecond.
pub fn multiply_add_rate(gpu: &Gpu) -> Result<f64, Box<dyn Error>> {
    const CHAINS: u32 = 16;
    const UNROLLED: u32 = 32;
    let (blocks, threads, rounds) = (1 << 13, 256, 16u32);
    let constants = format!("constexpr int CHAINS = {CHAINS}, UNROLLED = {UNROLLED};");
    let module =
        gpu.stream().context().load_module(compile_ptx(constants + include_str!("multiply_add.cu"))?)?;
    let (kernel, mut sink) = (module.load_function("multiply_add")?, gpu.zeros::<f32>(1)?);
    let launch = LaunchConfig { grid_dim: (blocks, 1, 1), block_dim: (threads, 1, 1), shared_mem_bytes: 0 };
    let mut launched = Ok(());
    let timing = Timer::new(gpu)?.time(|| {
        let mut call = gpu.stream().launch_builder(&kernel);
        // SAFETY: the arguments are the kernel's, which writes at most one value.
        launched = launched
            .and(unsafe { call.arg(&mut *sink).arg(&-0.9173f32).arg(&rounds).launch(launch) }.map(drop));
        Ok(())
    })?;
    launched?;
    Ok([blocks, threads, rounds, CHAINS, UNROLLED].map(f64::from).iter().product::<f64>() / timing.median_us)
}

/// Without a `rate` of multiply-adds, the floor is that of memory alone.
pub fn filters<D: HasFloor>(rig: &mut Rig<D>, rate: Option<f64>) -> tribatch::Result<()> {
    println!(
        "Filters of i16, interleaved: us, the floors of memory and of arithmetic, and the share of the higher"
    );
    let mut row = |name: &str, typed: TypedReorder, multiply_adds: usize| -> tribatch::Result<()> {
        let outputs = typed.reorder.output_layout().buffer_len();
        let (time, memory) =
            (rig.time(&typed)?, rig.time_copy(typed.elements() * I16.size() + outputs * typed.to.size())?);
        let arithmetic = rate.map_or(f64::NAN, |rate| (outputs * multiply_adds) as f64 / rate);
        println!("{name:>58} {time:9.1} {memory:9.1} {arithmetic:9.1} {:6.2}", memory.max(arithmetic) / time);
        Ok(())
    };

    let band_pass: Vec<Complex32> =
        (0u8..).zip(taps(33)).map(|(at, tap)| Complex32::from_polar(tap, at.into())).collect();
    for (order, name) in [([0, 2, 1], "128"), ([2, 0, 1], "all")] {
        let reorder = Reorder::permute(Layout::c_order(&[64, 128, 4096])?, &order, I16, C32)?.decimate(4);
        let typed = TypedReorder { reorder, from: I16, to: C32 };
        let mixing = typed.clone().with(|steps| steps.mix_down(0.2173).fir(&taps(33)).continuous());
        row(
            &format!("64 x 128 x 4096, {name} side by side, 33 complex taps, by 4"),
            typed.with(|steps| steps.complex_fir(&band_pass)),
            66,
        )?;
        row("the same, mixed down and continuous", mixing, 70)?;
    }
    for (shape, count) in [
        ([4, 1 << 24], 129),
        ([128, 1 << 19], 129),
        ([8192, 4096], 129),
        ([128, 1 << 19], 65),
        ([16, 1 << 20], 1025),
    ] {
        let typed = TypedReorder::transpose(shape, I16, F32).with(|steps| steps.fir(&taps(count)));
        row(&format!("{} x {}, {count} taps", shape[0], shape[1]), typed, count)?;
    }
    let typed =
        TypedReorder::transpose([4, 1 << 24], I16, F32).with(|steps| steps.fir(&taps(257)).decimate(32));
    row("4 x 16777216, 257 taps, by 32", typed, 257)
}

pub fn history<D: HasFloor>(rig: &mut Rig<D>) -> tribatch::Result<()> {
    println!(
        "4 x 252000, 33 taps and interleave, i16 to f32: us without history and with it, and their ratio"
    );
    let plain = TypedReorder::transpose([4, 252_000], I16, F32).with(|steps| steps.fir(&taps(33)));
    let demeaned = plain.clone().with(Reorder::demean);
    let running = plain.clone().with(|steps| steps.demean_running(1e6));
    for (name, without, with) in [
        ("no mean", &plain, &plain),
        ("the frame's mean", &demeaned, &demeaned),
        ("a running mean", &demeaned, &running),
    ] {
        let (without, with) = (rig.time(without)?, rig.time(&with.clone().with(Reorder::continuous))?);
        println!("{name:>20} {without:9.1} {with:9.1} {:6.2}", with / without);
    }
    Ok(())
}
