//! The launch of kernels/reorder/reorder_filter.cu.

use cudarc::driver::sys::{CUdeviceptr, CUstream};

use super::parameters::{Axes, AxisParameters, Finish};
use crate::cuda::driver::{
    Divisor, Family, Kernel, Launch, Source, VECTOR_BYTES, holds, mirrored, same_layout,
};
use crate::cuda::memory::Scratch;
use crate::cuda::{Gpu, Limits};
use crate::reorder::{Conversion, Preprocessing};
use crate::{ElementType, Result};

static FAMILY: Family = Family {
    file: "reorder/reorder_filter.cu",
    mirrors: || same_layout::<Parameters>("Parameters") + &holds(&format!("sizeof(Row) <= {ROW_BYTES}")),
};

/// Small blocks wait less at barriers.
const THREADS: usize = 128;
/// On one multiprocessor, this many leave each the registers for a long strip.
const RESIDENT_THREADS: usize = 768;
/// The most that the kernel's `Row` takes.
const ROW_BYTES: usize = 32;

mirrored! {
    struct Parameters {
        input: CUdeviceptr,
        output: CUdeviceptr,
        means: CUdeviceptr,
        weights: CUdeviceptr,
        headroom: f64,
        finish: Finish,
        channels: Axes,
        samples: AxisParameters,
        channel_count: u64,
        groups: Divisor,
        unused: u32,
    }
}

/// The tile that one block filters.
pub(super) struct FilterShape {
    pub source: Source,
    rows: usize,
    columns: usize,
    pub shared_bytes: usize,
}

impl FilterShape {
    pub fn new(conversion: &Conversion, steps: &Preprocessing, counts: bool, limits: &Limits) -> Self {
        let (samples, across, size) = (steps.samples, steps.channels[0], conversion.arithmetic().size());
        // An odd number of vectors, so that the strips of neighbouring threads start in different banks.
        // Long strips reuse each sample more; short ones give a small conversion more threads.
        let is_large =
            samples.extent * steps.channel_count() > 16 * limits.multiprocessors * RESIDENT_THREADS;
        let vector = VECTOR_BYTES / size;
        let strip = vector * if is_large { 7 } else { 3 };
        let reads_along = across.extent == 1 || samples.input.abs() <= across.input.abs();
        let writes_along = across.extent == 1 || samples.output.abs() <= across.output.abs();

        // Enough channels to use whole sectors where they lie side by side, and more if they are short.
        let side_by_side = |along: bool, element: ElementType| {
            if along { 1 } else { 64 / element.size() }
        };
        let wanted =
            side_by_side(reads_along, conversion.from).max(side_by_side(writes_along, conversion.to)).min(32);
        let most = steps.channel_count().min(THREADS).next_power_of_two();
        let mut rows = wanted.max(THREADS * strip / samples.extent).min(most).next_power_of_two();
        let columns = |rows: usize| THREADS / rows * strip;
        // A warp that reads down the columns meets each bank once, or as seldom as whole vectors allow.
        let pitch = |rows: usize| {
            let (banks, window) = (128 / size, columns(rows) + steps.taps.saturating_sub(1));
            let skew = (banks / rows).max(vector);
            if rows == 1 {
                window.next_multiple_of(vector)
            } else {
                (window + skew).next_multiple_of(2 * skew) - skew
            }
        };
        let shared_bytes = |rows: usize| rows * (pitch(rows) * size + ROW_BYTES);
        while rows > 1 && shared_bytes(rows) > limits.shared_bytes_per_block.min(56 << 10) {
            rows /= 2;
        }

        let resident = (limits.shared_bytes_per_multiprocessor / shared_bytes(rows))
            .clamp(1, RESIDENT_THREADS / THREADS);
        let source = Source::new(&FAMILY)
            .element("In", conversion.from)
            .element("Out", conversion.to)
            .element("Work", conversion.arithmetic())
            .constant("THREADS", THREADS)
            .constant("RESIDENT_BLOCKS", resident)
            .constant("COUNTS", counts)
            .constant("TAPS", steps.taps)
            .constant("ROWS", rows)
            .constant("STRIP", strip)
            .constant("PITCH", pitch(rows))
            .constant("CONTIGUOUS", samples.input == 1)
            .constant("READS_ALONG_SAMPLES", reads_along)
            .constant("WRITES_ALONG_SAMPLES", writes_along);
        Self { source, rows, columns: columns(rows), shared_bytes: shared_bytes(rows) }
    }

    /// With the groups of channels that it takes.
    fn launch(&self, steps: &Preprocessing) -> Result<(Launch, usize)> {
        let groups = steps.channel_count().div_ceil(self.rows);
        let blocks = groups * steps.samples.extent.div_ceil(self.columns);
        Ok((Launch::new(blocks, THREADS, self.shared_bytes)?.overlapping(), groups))
    }
}

/// Subtracts means, convolves and scales one array at a time.
pub(super) struct FilterPass {
    kernel: Kernel,
    shape: FilterShape,
    weights: Scratch,
    arithmetic: ElementType,
}

impl FilterPass {
    pub fn new(
        gpu: &Gpu,
        conversion: &Conversion,
        steps: &Preprocessing,
        shape: FilterShape,
    ) -> Result<Self> {
        shape.launch(steps)?;
        let arithmetic = conversion.arithmetic();
        let weights = Scratch::zeroed(gpu, (steps.taps * arithmetic.size()).next_multiple_of(VECTOR_BYTES))?;
        Ok(Self { kernel: gpu.context()?.kernel(shape.source.clone())?, shape, weights, arithmetic })
    }

    /// Takes effect after the runs that are already queued.
    pub fn set_weights(&mut self, gpu: &Gpu, weights: &[f64]) -> Result<()> {
        match self.arithmetic {
            ElementType::F64 => self.weights.write(gpu, weights),
            _ => self.weights.write(gpu, &weights.iter().map(|&weight| weight as f32).collect::<Vec<_>>()),
        }
    }

    /// # Safety
    /// The context must be current, and `stream` ordered with the `Gpu`'s own. `input` and `output` must be the
    /// origins of separate buffers that fit `steps`, which are the plan's or a part of them, and `means` hold an `f64` for each channel. If it counts,
    /// `finish` must have the address of a count.
    pub unsafe fn enqueue(
        &self,
        stream: CUstream,
        steps: &Preprocessing,
        [input, output]: [CUdeviceptr; 2],
        means: Option<CUdeviceptr>,
        headroom: f64,
        finish: Finish,
    ) -> Result<()> {
        let (launch, groups) = self.shape.launch(steps)?;
        let parameters = Parameters {
            input,
            output,
            means: means.unwrap_or(0),
            weights: self.weights.address(),
            headroom,
            finish,
            channels: Axes::new(&steps.channels),
            samples: steps.samples.into(),
            channel_count: steps.channel_count() as u64,
            groups: Divisor::new(groups),
            unused: 0,
        };
        // SAFETY: the caller's promise, and the weights fill whole vectors.
        unsafe { self.kernel.launch(stream, launch, &parameters) }
    }
}
