//! The GPU's pipeline: a plan and a kernel of our own on one stream, fed from pinned memory.

use tribatch::cudarc::driver::{LaunchConfig, PushKernelArg};
use tribatch::cudarc::nvrtc::compile_ptx;
use tribatch::{Device, Gpu, Reorder};

use crate::{BEAMS, CARRIER, CHANNELS, INSTANTS, Result, SAMPLES};

const THREADS: usize = 256;

/// The envelopes of each frame's beams.
pub fn stream_frames(gpu: &Gpu, prepare: &Reorder, frames: &[Vec<i16>]) -> Result<Vec<Vec<f32>>> {
    // Planning comes first: it reports a missing NVRTC as an error, where cudarc would panic.
    let mut plan = gpu.plan_reorder(prepare)?;
    let (stream, context) = (gpu.stream(), gpu.stream().context());
    let constants = format!(
        "constexpr int CHANNELS = {CHANNELS}, INSTANTS = {INSTANTS}, BEAMS = {BEAMS}; constexpr double CARRIER = {CARRIER};"
    );
    let module = context.load_module(compile_ptx(constants + include_str!("steer_and_sum.cu"))?)?;
    let steer_and_sum = module.load_function("steer_and_sum")?;
    let (blocks, threads) = (INSTANTS.div_ceil(THREADS) as u32, THREADS as u32);
    let launch = LaunchConfig { grid_dim: (blocks, 1, 1), block_dim: (threads, 1, 1), shared_mem_bytes: 0 };

    let mut raw = gpu.zeros::<i16>(CHANNELS * SAMPLES)?;
    // A plan takes pairs of reals for complex numbers, and cudarc passes them to kernels.
    let mut iq = gpu.zeros::<f32>(2 * CHANNELS * INSTANTS)?;
    let mut beams = gpu.zeros::<f32>(BEAMS * INSTANTS)?;
    // The host fills or reads one slot while the GPU works on the other.
    let mut slots = Vec::new();
    for _ in 0..2 {
        slots.push((gpu.staging_buffer::<i16>(raw.len())?, gpu.staging_buffer::<f32>(beams.len())?));
    }

    let (mut results, depth) = (Vec::new(), slots.len());
    for turn in 0..frames.len() + depth {
        let (sent, received) = &mut slots[turn % depth];
        if turn >= depth {
            results.push(received.to_vec()?);
        }
        let Some(frame) = frames.get(turn) else { continue };
        sent.write(frame)?;
        gpu.queue_upload(sent, &mut raw)?;
        plan.run(&raw, &mut iq)?;
        // SAFETY: the arguments are the kernel's, and have the lengths that it was compiled for.
        unsafe { stream.launch_builder(&steer_and_sum).arg(&*iq).arg(&mut *beams).launch(launch)? };
        gpu.queue_download(&beams, received)?;
    }
    Ok(results)
}
