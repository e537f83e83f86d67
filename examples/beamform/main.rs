//! A microphone array's front end: `cargo run --release --example beamform -- [f16|f32]`.
//!
//! One plan makes each frame of four `i16` channels mean-free, filtered and interleaved. A delay-and-sum then
//! finds where the sound comes from. Without a GPU, the CPU does it alone.

mod gpu;

use std::error::Error;
use std::f32::consts::{PI, TAU};
use std::time::Instant;

use tribatch::ElementType::{F32, I16};
use tribatch::half::f16;
use tribatch::{Cpu, Device, Element, Gpu, Layout, Reorder};

const CHANNELS: usize = 4;
const SAMPLES: usize = 252_000;
/// Beam `b` expects the sound to reach each microphone `b` samples after the one before.
const BEAMS: usize = 8;
const SCALE: f64 = 1.0 / 4096.0;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// A type that the interleaved samples can have.
trait Sample: Element<Real = Self> + Into<f32> + tribatch::cudarc::driver::DeviceRepr {}
impl Sample for f16 {}
impl Sample for f32 {}

fn main() -> Result<()> {
    match std::env::args().nth(1).as_deref() {
        None | Some("f16") => run::<f16>(),
        Some("f32") => run::<f32>(),
        Some(other) => Err(format!("{other} is neither f16 nor f32").into()),
    }
}

fn run<S: Sample>() -> Result<()> {
    let prepare = Reorder::interleave(SAMPLES, CHANNELS, I16, S::TYPE).demean().scale(SCALE).fir(&low_pass());
    let frames: Vec<Vec<i16>> = (0..BEAMS).map(record_source_in_beam).collect();

    let (mut plan, mut samples) =
        (Cpu::new().plan_reorder(&prepare)?, vec![S::default(); CHANNELS * SAMPLES]);
    let mut beams = Vec::new();
    for (source, frame) in frames.iter().enumerate() {
        plan.run(frame, &mut samples)?;
        beams.push(delay_and_sum(&samples));
        let loudest = loudest(&beams[source]);
        println!("frame {source}: means {:.1?}, loudest beam {loudest}", plan.means()?);
        if loudest != source {
            return Err(format!("the source was in beam {source}").into());
        }
    }
    time_fused_and_separate::<_, S>(&Cpu::new(), &prepare, &frames[0])?;

    let gpu = match Gpu::new(0) {
        Ok(gpu) => gpu,
        Err(error) => {
            println!("ran on the CPU alone: {error}");
            return Ok(());
        }
    };
    let on_gpu = gpu::stream_frames::<S>(&gpu, &prepare, &frames)?;
    // Samples are below 1, and either device may round one to the other side of a tie.
    let allowed = CHANNELS as f32 * if S::TYPE == F32 { 1e-6 } else { f16::EPSILON.to_f32() / 2.0 };
    if !on_gpu.concat().iter().zip(beams.concat()).all(|(gpu, cpu)| (gpu - cpu).abs() <= allowed) {
        return Err("the GPU's beams differ from the CPU's".into());
    }
    println!("{gpu} agrees with the CPU on {} frames", on_gpu.len());
    time_fused_and_separate::<_, S>(&gpu, &prepare, &frames[0])
}

/// 33 taps of a windowed sinc that passes the lowest quarter of the band.
fn low_pass() -> Vec<f32> {
    let tap = |at: f32| if at == 0.0 { 0.25 } else { (PI * at / 4.0).sin() / (PI * at) };
    (-16..=16i8).map(f32::from).map(|at| tap(at) * (0.54 + 0.46 * (PI * at / 16.0).cos())).collect()
}

/// Two tones and a whine, on an offset that differs from one microphone to the next.
fn record_source_in_beam(beam: usize) -> Vec<i16> {
    let tone = |at: usize, period: usize| (TAU * (at % period) as f32 / period as f32).sin();
    let sample = |channel: usize, at: usize| {
        let emitted = at + (CHANNELS - 1 - channel) * beam;
        let sound = 1500.0 * tone(emitted, 37) + 1000.0 * tone(emitted, 23) + 800.0 * tone(at, 3);
        (sound + 5000.0 * channel as f32) as i16
    };
    (0..CHANNELS * SAMPLES).map(|index| sample(index / SAMPLES, index % SAMPLES)).collect()
}

/// Each beam's signal, one after another.
fn delay_and_sum<S: Sample>(samples: &[S]) -> Vec<f32> {
    let sum = |beam: usize, at: usize| -> f32 {
        let delayed = |channel: usize| samples.get((at + channel * beam) * CHANNELS + channel);
        (0..CHANNELS).filter_map(delayed).map(|&sample| sample.into()).sum()
    };
    (0..BEAMS * SAMPLES).map(|index| sum(index / SAMPLES, index % SAMPLES)).collect()
}

fn loudest(beams: &[f32]) -> usize {
    let power = |beam: &[f32]| beam.iter().map(|&x| f64::from(x * x)).sum::<f64>();
    beams
        .chunks(SAMPLES)
        .map(power)
        .enumerate()
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .map_or(0, |(beam, _)| beam)
}

fn time_fused_and_separate<D: Device, S: Sample>(device: &D, prepare: &Reorder, frame: &[i16]) -> Result<()> {
    let planar = Layout::strided(SAMPLES, CHANNELS);
    let mut fused = device.plan_reorder(prepare)?;
    let mut centre = device.plan_reorder(&Reorder::new(planar, I16, planar, F32).demean().scale(SCALE))?;
    let mut filter = device.plan_reorder(&Reorder::new(planar, F32, planar, F32).fir(&low_pass()))?;
    let mut interleave = device.plan_reorder(&Reorder::interleave(SAMPLES, CHANNELS, F32, S::TYPE))?;
    let (input, mut output) = (device.upload(frame)?, device.zeros::<S>(frame.len())?);
    let (mut centred, mut filtered) = (device.zeros::<f32>(frame.len())?, device.zeros::<f32>(frame.len())?);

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
