//! The instruments on a GPU.

mod clock;

use cudarc::driver::{DevicePtr, result};

use super::check::{CHECKED, CheckedSystems};
use super::data::FillPattern;
use super::instruments::{Chunk, Clock, Instruments, Measurable};
use crate::cuda::driver::{Family, Kernel, Launch, OrError, Source, mirrored, same_layout, same_values};
use crate::cuda::memory::Scratch;
use crate::cuda::{DeviceArray, Gpu};
use crate::{Operand, Result};

// Element types are run-time values in these kernels, so that each is compiled just once.
static FILL: Family =
    Family { file: "measure/fill.cu", mirrors: || same_layout::<FillPattern>("FillPattern") };
static CHECK: Family = Family {
    file: "measure/check.cu",
    mirrors: || {
        same_layout::<CheckParameters>("CheckParameters")
            + &same_values(&[("sizeof(Sums)", SUMS_BYTES), ("OPERANDS", CHECKED.len())])
    },
};

const THREADS: usize = 256;
const ROWS_PER_CHECKING_THREAD: u64 = 8;
/// More would only queue up to add to their system's sums.
const MOST_CHECKING_THREADS_PER_SYSTEM: u64 = 1 << 15;
/// The size of `Sums` in kernels/measure/check.cu.
const SUMS_BYTES: usize = 32;

mirrored! {
    /// Mirrors `CheckParameters` in kernels/measure/check.cu.
    struct CheckParameters {
        systems: CheckedSystems,
        parts: u64,
        rows_are_adjacent: u64,
        sums: u64,
        worst_bits: u64,
    }
}

pub struct GpuInstruments {
    gpu: Gpu,
    fill: Kernel,
    check: Kernel,
}

impl Measurable for Gpu {
    type Instruments = GpuInstruments;
}

/// # Safety
/// As for `Kernel::launch`, with this many threads.
pub(super) unsafe fn launch(
    gpu: &Gpu,
    kernel: &Kernel,
    threads: u64,
    parameters: &impl bytemuck::Pod,
) -> Result<()> {
    if threads == 0 {
        return Ok(());
    }
    let launch = Launch::new((threads as usize).div_ceil(THREADS), THREADS, 0)?;
    // SAFETY: the caller's promise.
    unsafe { kernel.launch(gpu.enter()?, launch, parameters) }
}

impl Instruments<Gpu> for GpuInstruments {
    fn new(gpu: &Gpu) -> Result<Self> {
        let kernels = gpu.context()?.kernels(&[&FILL, &CHECK].map(Source::new))?;
        Ok(Self { gpu: gpu.clone(), fill: kernels[0].clone(), check: kernels[1].clone() })
    }

    fn clock(gpu: &Gpu) -> Result<Box<dyn Clock>> {
        Ok(Box::new(clock::EventClock::new(gpu)?))
    }

    fn address(array: &mut DeviceArray<Chunk>) -> u64 {
        array.device_ptr(array.stream()).0
    }

    unsafe fn set_bytes(&self, to: u64, value: u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { result::memset_d8_async(to, value, bytes, self.gpu.enter()?) }.or_error()
    }

    unsafe fn copy(&self, from: u64, to: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { result::memcpy_dtod_async(to, from, bytes, self.gpu.enter()?) }.or_error()
    }

    unsafe fn fill(&self, pattern: &FillPattern) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { launch(&self.gpu, &self.fill, pattern.count, pattern) }
    }

    unsafe fn worst_ratio(&self, systems: &CheckedSystems) -> Result<f64> {
        let parts = systems.n.div_ceil(ROWS_PER_CHECKING_THREAD).min(MOST_CHECKING_THREADS_PER_SYSTEM);
        let sums =
            Scratch::zeroed(&self.gpu, if parts > 1 { systems.batch as usize * SUMS_BYTES } else { 0 })?;
        let worst = Scratch::zeroed(&self.gpu, size_of::<f64>())?;
        let x = systems.array(Operand::Solution);
        let rows_are_adjacent = u64::from(x.row_stride.abs() <= x.batch_strides[0].abs());
        let parameters = CheckParameters {
            systems: *systems,
            parts,
            rows_are_adjacent,
            sums: sums.address(),
            worst_bits: worst.address(),
        };
        // SAFETY: the caller's promise, and the scratch is sized for the kernel and freed after it.
        unsafe { launch(&self.gpu, &self.check, systems.batch * parts, &parameters)? };
        Ok(worst.read(&self.gpu)?[0])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "needs NVRTC"]
    fn kernels_compile() {
        crate::cuda::driver::assert_compiles(|_| [&FILL, &CHECK, &clock::DELAY].map(Source::new).to_vec());
    }
}
