//! The instruments on a GPU.

mod clock;

use bytemuck::{Pod, Zeroable};
use cudarc::driver::{DevicePtr, result};

use super::Measurable;
use super::check::CheckJob;
use super::data::FillJob;
use super::instruments::{Chunk, Instruments};
use super::timer::Clock;
use crate::cuda::driver::compile::mirror::{mirror, same_layout, same_values};
use crate::cuda::driver::compile::{Family, Source};
use crate::cuda::driver::error::OrError;
use crate::cuda::driver::kernel::{Kernel, Launch};
use crate::cuda::memory::scratch::Scratch;
use crate::cuda::{DeviceArray, Gpu};
use crate::{Operand, Result};

// Element types are run-time values in these kernels, so that a whole sweep compiles each just once.
static FILL: Family = Family { file: "measure/fill.cu", mirrors: || same_layout::<FillJob>("FillJob") };
static CHECK: Family = Family {
    file: "measure/check.cu",
    mirrors: || same_layout::<CheckLaunch>("CheckLaunch") + &same_values(&[("sizeof(Sums)", SUMS_BYTES)]),
};
static STREAM: Family = Family {
    file: "measure/stream.cu",
    mirrors: || {
        same_layout::<StreamJob>("StreamJob")
            + &same_values(&[("STREAMS", STREAMS), ("sizeof(Chunk)", size_of::<Chunk>())])
    },
};
static DELAY: Family = Family { file: "measure/delay.cu", mirrors: String::new };

const THREADS: usize = 256;
/// Mirrors `STREAMS` in kernels/measure/stream.cu.
const STREAMS: usize = 4;
const ROWS_PER_CHECKING_THREAD: u64 = 8;
/// More would only queue up to add to their system's sums.
const MOST_CHECKING_THREADS_PER_SYSTEM: u64 = 1 << 15;
/// The size of `Sums` in kernels/measure/check.cu.
const SUMS_BYTES: usize = 32;

/// Mirrors `StreamJob` in kernels/measure/stream.cu.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct StreamJob {
    from: u64,
    to: u64,
    read: u64,
    written: u64,
    threads: u64,
}
mirror!(StreamJob: from, to, read, written, threads);

/// Mirrors `CheckLaunch` in kernels/measure/check.cu.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct CheckLaunch {
    job: CheckJob,
    parts: u64,
    rows_are_adjacent: u64,
    sums: u64,
    worst_bits: u64,
}
mirror!(CheckLaunch: job, parts, rows_are_adjacent, sums, worst_bits);

pub struct GpuInstruments {
    gpu: Gpu,
    fill: Kernel,
    check: Kernel,
    stream: Kernel,
}

impl Measurable for Gpu {
    type Instruments = GpuInstruments;
}

impl GpuInstruments {
    /// # Safety
    /// As for `Kernel::launch`, with this many threads.
    unsafe fn launch(&self, kernel: &Kernel, threads: u64, parameters: &impl Pod) -> Result<()> {
        if threads == 0 {
            return Ok(());
        }
        let launch = Launch::new((threads as usize).div_ceil(THREADS), THREADS, 0)?;
        // SAFETY: the caller's promise.
        unsafe { kernel.launch(self.gpu.enter()?, launch, parameters) }
    }
}

impl Instruments<Gpu> for GpuInstruments {
    fn new(gpu: &Gpu) -> Result<Self> {
        let kernels = gpu.kernels(&[&FILL, &CHECK, &STREAM].map(Source::new))?;
        let [fill, check, stream] = [0, 1, 2].map(|index| kernels[index].clone());
        Ok(Self { gpu: gpu.clone(), fill, check, stream })
    }

    fn clock(gpu: &Gpu) -> Result<Box<dyn Clock>> {
        Ok(Box::new(clock::EventClock::new(gpu)?))
    }

    fn address(array: &mut DeviceArray<Chunk>) -> u64 {
        array.device_ptr(array.stream()).0
    }

    fn cache_bytes(&self) -> usize {
        self.gpu.limits().l2_bytes
    }

    unsafe fn set_bytes(&self, to: u64, value: u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { result::memset_d8_async(to, value, bytes, self.gpu.enter()?) }.or_error()
    }

    unsafe fn copy(&self, from: u64, to: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { result::memcpy_dtod_async(to, from, bytes, self.gpu.enter()?) }.or_error()
    }

    unsafe fn stream(&self, from: u64, read: usize, to: u64, written: usize) -> Result<()> {
        let threads = read.max(written).div_ceil(STREAMS) as u64;
        let job = StreamJob { from, to, read: read as u64, written: written as u64, threads };
        // SAFETY: the caller's promise.
        unsafe { self.launch(&self.stream, threads, &job) }
    }

    unsafe fn fill(&self, job: &FillJob) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.launch(&self.fill, job.count, job) }
    }

    unsafe fn worst_ratio(&self, job: &CheckJob) -> Result<f64> {
        let parts = job.n.div_ceil(ROWS_PER_CHECKING_THREAD).min(MOST_CHECKING_THREADS_PER_SYSTEM);
        let sums = Scratch::zeroed(&self.gpu, if parts > 1 { job.batch as usize * SUMS_BYTES } else { 0 })?;
        let worst = Scratch::zeroed(&self.gpu, size_of::<f64>())?;
        let x = &job.arrays[Operand::Solution as usize];
        let rows_are_adjacent = u64::from(x.row_stride.abs() <= x.batch_strides[0].abs());
        let launch = CheckLaunch {
            job: *job,
            parts,
            rows_are_adjacent,
            sums: sums.address(),
            worst_bits: worst.address(),
        };
        // SAFETY: the caller's promise, and the scratch is sized for the kernel and freed after it.
        unsafe { self.launch(&self.check, job.batch * parts, &launch)? };
        Ok(worst.read(&self.gpu)?[0])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "needs NVRTC"]
    fn kernels_compile() {
        crate::cuda::driver::compile::assert_compiles(|_| {
            [&FILL, &CHECK, &STREAM, &DELAY].map(Source::new).to_vec()
        });
    }
}
