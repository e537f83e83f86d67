//! A sensor array's front end: `cargo run --release --example beamform`.
//!
//! Four `i16` channels arrive frame by frame. One plan takes off their offsets, demodulates them to IQ, decimates and
//! interleaves them, as if the frames were one signal. Steering then finds where the source is. Without a GPU, the CPU
//! does it alone.

mod gpu;

use std::error::Error;
use std::f64::consts::{PI, TAU};
use std::time::Instant;

use tribatch::ElementType::{C32, F32, I16};
use tribatch::num_complex::Complex32;
use tribatch::{Cpu, Device, Gpu, Layout, Reorder};

const CHANNELS: usize = 4;
const SAMPLES: usize = 252_000;
const DECIMATION: usize = 4;
const INSTANTS: usize = SAMPLES / DECIMATION;
/// Beam `b` expects the wave to reach each sensor `b` samples after the one before.
const BEAMS: usize = 8;
/// In cycles for each sample.
const CARRIER: f64 = 0.11;
const AMPLITUDE: f64 = 2000.0;
/// Mixing leaves half of a real wave at baseband, so this gives each channel an envelope of 1.
const SCALE: f64 = 2.0 / AMPLITUDE;
/// The samples in which the offsets may drift.
const DRIFT: f64 = 1e6;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let prepare = Reorder::interleave(SAMPLES, CHANNELS, I16, C32)
        .demean_running(DRIFT)
        .scale(SCALE)
        .mix_down(CARRIER)
        .fir(&low_pass())
        .decimate(DECIMATION)
        .continuous();
    // The source stays in each beam for two frames.
    let frames: Vec<Vec<i16>> = (0..2 * BEAMS).map(|frame| record(frame, frame / 2)).collect();

    let (mut plan, mut iq) = (Cpu::new().plan_reorder(&prepare)?, vec![Complex32::ZERO; CHANNELS * INSTANTS]);
    let mut envelopes = Vec::new();
    for (index, frame) in frames.iter().enumerate() {
        plan.run(frame, &mut iq)?;
        envelopes.push(steer_and_sum(&iq));
        let (beam, envelope) = loudest(&envelopes[index]);
        let ripple =
            envelope.iter().fold(0f32, |most, level| most.max((level / CHANNELS as f32 - 1.0).abs()));
        println!("frame {index}: means {:.1?}, loudest beam {beam}, ripple {ripple:.3}", plan.means()?);
        // Where the source has not moved, the frame's edge must not show.
        if beam != index / 2 || index % 2 == 1 && ripple > 0.01 {
            return Err(format!("the source was steady in beam {}", index / 2).into());
        }
    }
    time_fused_and_separate(&Cpu::new(), &prepare, &frames[0])?;

    let gpu = match Gpu::new(0) {
        Ok(gpu) => gpu,
        Err(error) => {
            println!("ran on the CPU alone: {error}");
            return Ok(());
        }
    };
    let on_gpu = gpu::stream_frames(&gpu, &prepare, &frames)?;
    // Each channel's envelope is about 1, and the devices round their sums differently.
    let allowed = CHANNELS as f32 * 1e-6;
    if !on_gpu.concat().iter().zip(envelopes.concat()).all(|(gpu, cpu)| (gpu - cpu).abs() <= allowed) {
        return Err("the GPU's beams differ from the CPU's".into());
    }
    println!("{gpu} agrees with the CPU on {} frames", on_gpu.len());
    time_fused_and_separate(&gpu, &prepare, &frames[0])
}

/// 33 taps of a windowed sinc that passes the band that the decimation keeps.
fn low_pass() -> Vec<f64> {
    let tap = |at: f64| if at == 0.0 { 0.25 } else { (PI * at / 4.0).sin() / (PI * at) };
    (-16..=16).map(f64::from).map(|at| tap(at) * (0.54 + 0.46 * (PI * at / 16.0).cos())).collect()
}

/// The carrier and a whine, on an offset that differs from one sensor to the next.
fn record(frame: usize, beam: usize) -> Vec<i16> {
    let sample = |channel: usize, at: usize| {
        let (now, delay) = ((frame * SAMPLES + at) as f64, (channel * beam) as f64);
        let wave = AMPLITUDE * (TAU * CARRIER * (now - delay)).cos() + 800.0 * (TAU * now / 3.0).sin();
        (wave + 5000.0 * channel as f64).round() as i16
    };
    (0..CHANNELS * SAMPLES).map(|index| sample(index / SAMPLES, index % SAMPLES)).collect()
}

/// Each beam's envelope, one after another. At baseband, a short delay is a turn in phase.
fn steer_and_sum(iq: &[Complex32]) -> Vec<f32> {
    let envelope = |beam: usize| {
        let turns: [Complex32; CHANNELS] = std::array::from_fn(|channel| {
            Complex32::cis((TAU * (CARRIER * (channel * beam) as f64).fract()) as f32)
        });
        iq.chunks(CHANNELS)
            .map(move |instant| instant.iter().zip(turns).map(|(x, turn)| x * turn).sum::<Complex32>().norm())
    };
    (0..BEAMS).flat_map(envelope).collect()
}

fn loudest(envelopes: &[f32]) -> (usize, &[f32]) {
    let level = |envelope: &[f32]| envelope.iter().copied().map(f64::from).sum::<f64>();
    let beams = envelopes.chunks(INSTANTS).enumerate();
    beams.max_by(|a, b| level(a.1).total_cmp(&level(b.1))).expect("there are beams")
}

fn time_fused_and_separate<D: Device>(device: &D, prepare: &Reorder, frame: &[i16]) -> Result<()> {
    let planar = Layout::strided(SAMPLES, CHANNELS);
    let mut fused = device.plan_reorder(prepare)?;
    let mut centre =
        device.plan_reorder(&Reorder::new(planar, I16, planar, F32).demean_running(DRIFT).scale(SCALE))?;
    let mut filter = device.plan_reorder(
        &Reorder::new(planar, F32, planar, C32).mix_down(CARRIER).fir(&low_pass()).continuous(),
    )?;
    let mut interleave =
        device.plan_reorder(&Reorder::interleave(SAMPLES, CHANNELS, C32, C32).decimate(DECIMATION))?;
    let (input, mut output) = (device.upload(frame)?, device.zeros::<Complex32>(CHANNELS * INSTANTS)?);
    let (mut centred, mut filtered) =
        (device.zeros::<f32>(frame.len())?, device.zeros::<Complex32>(frame.len())?);

    let fused = time(device, || fused.run(&input, &mut output))?;
    let separate = time(device, || {
        centre.run(&input, &mut centred)?;
        filter.run(&centred, &mut filtered)?;
        interleave.run(&filtered, &mut output)
    })?;
    println!("{device}: {fused:.1} us a frame fused, {separate:.1} us in separate passes");
    Ok(())
}

/// The mean microseconds of a run, after one to warm up.
fn time<D: Device>(device: &D, mut work: impl FnMut() -> tribatch::Result<()>) -> Result<f64> {
    const RUNS: u32 = 20;
    work()?;
    device.synchronize()?;
    let start = Instant::now();
    (0..RUNS).try_for_each(|_| work())?;
    device.synchronize()?;
    Ok((start.elapsed() / RUNS).as_secs_f64() * 1e6)
}
