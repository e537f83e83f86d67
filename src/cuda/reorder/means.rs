//! The launch of kernels/reorder/reorder_means.cu.

use cudarc::driver::sys::{CUdeviceptr, CUstream};

use super::parameters::Axes;
use crate::cuda::driver::{Divisor, Family, Kernel, Launch, Source, VECTOR_BYTES, mirrored, same_layout};
use crate::cuda::memory::Scratch;
use crate::cuda::{Gpu, Limits};
use crate::reorder::Preprocessing;
use crate::{ElementType, Result};

static FAMILY: Family =
    Family { file: "reorder/reorder_means.cu", mirrors: || same_layout::<Parameters>("Parameters") };

const THREADS: usize = 256;
/// A thread reads at least this much, so that adding up the threads is a small part of the work.
const BYTES_PER_THREAD: usize = 64;
/// Keeps each thread's sum short, and a segment's sum of `u32`s exact in an `f64`.
const LONGEST_SEGMENT: usize = 1 << 21;

mirrored! {
    struct Parameters {
        input: CUdeviceptr,
        means: CUdeviceptr,
        partial_sums: CUdeviceptr,
        finished_segments: CUdeviceptr,
        channels: Axes,
        channel_count: u64,
        samples: u64,
        segment_samples: u64,
        stride: i64,
        segments: Divisor,
        lanes_log2: u32,
    }
}

/// How the sums are shared out.
pub(super) struct MeansShape {
    pub source: Source,
    /// Threads that share a channel.
    lanes: usize,
    segment_samples: usize,
    /// The size of the kernel's `Total`.
    total_bytes: usize,
}

impl MeansShape {
    pub fn new(steps: &Preprocessing, element: ElementType, limits: &Limits) -> Self {
        let (samples, across) = (steps.samples, steps.channels_in_input_order()[0]);
        let along_samples = across.extent == 1 || samples.input.abs() <= across.input.abs();
        let per_thread = BYTES_PER_THREAD / element.size();
        let most_lanes = samples.extent.div_ceil(per_thread).min(THREADS).next_power_of_two();
        let lanes = match along_samples {
            true => most_lanes,
            false => most_lanes.min(THREADS / across.extent.min(128 / element.size()).next_power_of_two()),
        };
        let groups = steps.channel_count().div_ceil(THREADS / lanes);
        // Several waves of blocks, so that the last one leaves little of the device idle.
        let wanted = 4 * limits.multiprocessors * limits.threads_per_multiprocessor / THREADS;
        let segment_samples = samples.extent.div_ceil(wanted.div_ceil(groups)).min(LONGEST_SEGMENT);
        // Vectors start where the address allows. Only exact sums are blind to that.
        let vectors = samples.input == 1 && element.is_integer() && samples.extent >= VECTOR_BYTES;
        let source = Source::new(&FAMILY).element("In", element).constant("THREADS", THREADS);
        let source = source.constant("ALONG_SAMPLES", along_samples).constant("VECTORS", vectors);
        let segment_samples = segment_samples.next_multiple_of(lanes * per_thread);
        let total_bytes = size_of::<f64>() * if element == ElementType::F64 { 2 } else { 1 };
        let source = source.constant("TOTAL_BYTES", total_bytes);
        Self { source, lanes, segment_samples, total_bytes }
    }

    /// With the groups of channels that it takes, and the segments of each.
    fn launch(&self, steps: &Preprocessing) -> Result<(Launch, usize, usize)> {
        let groups = steps.channel_count().div_ceil(THREADS / self.lanes);
        let segments = steps.samples.extent.div_ceil(self.segment_samples);
        Ok((Launch::new(groups * segments, THREADS, 0)?.overlapping(), groups, segments))
    }
}

/// Finds the means of one array at a time.
pub(super) struct MeansPass {
    kernel: Kernel,
    shape: MeansShape,
    partial_sums: Scratch,
    finished_segments: Scratch,
}

impl MeansPass {
    pub fn new(gpu: &Gpu, steps: &Preprocessing, shape: MeansShape) -> Result<Self> {
        let (_, groups, segments) = shape.launch(steps)?;
        let shared = usize::from(segments > 1);
        let partial_sums = Scratch::new(gpu, shared * steps.channel_count() * segments * shape.total_bytes)?;
        let finished_segments = Scratch::zeroed(gpu, shared * groups * size_of::<u32>())?;
        Ok(Self {
            kernel: gpu.context()?.kernel(shape.source.clone())?,
            shape,
            partial_sums,
            finished_segments,
        })
    }

    /// # Safety
    /// The context must be current, and `stream` ordered with the `Gpu`'s own. `input` must be the origin of a buffer that
    /// fits `steps`, which are the plan's or a part of them, and `means` have room for an `f64` for each planned channel.
    pub unsafe fn enqueue(
        &self,
        stream: CUstream,
        steps: &Preprocessing,
        input: CUdeviceptr,
        means: CUdeviceptr,
    ) -> Result<()> {
        let (launch, _, segments) = self.shape.launch(steps)?;
        let parameters = Parameters {
            input,
            means,
            partial_sums: self.partial_sums.address(),
            finished_segments: self.finished_segments.address(),
            channels: Axes::new(&steps.channels_in_input_order()),
            channel_count: steps.channel_count() as u64,
            samples: steps.samples.extent as u64,
            segment_samples: self.shape.segment_samples as u64,
            stride: steps.samples.input as i64,
            segments: Divisor::new(segments),
            lanes_log2: self.shape.lanes.ilog2(),
        };
        // SAFETY: the caller's promise, and the scratch was sized for a launch that is no smaller.
        unsafe { self.kernel.launch(stream, launch, &parameters) }
    }
}
