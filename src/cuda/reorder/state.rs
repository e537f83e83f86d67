//! What a signal's runs leave to one another, on the device. The structs mirror kernels/reorder/filter/tile.cuh.

use cudarc::driver::sys::CUdeviceptr;

use crate::Result;
use crate::cuda::Gpu;
use crate::cuda::driver::mirrored;
use crate::cuda::memory::Scratch;
use crate::reorder::{Fading, Preprocessing, ReorderSpec, RunningMean};

/// The size of the kernel's `Progress`, rounded up so that what follows is aligned.
pub(super) const PROGRESS_BYTES: usize = 32;

mirrored! {
    pub(super) struct State {
        progress: CUdeviceptr,
        histories: [CUdeviceptr; 2],
        running: [CUdeviceptr; 2],
        reported_means: CUdeviceptr,
        decay: f64,
        weight: f64,
        pub advances: u64,
    }
}

pub(super) struct SignalState {
    /// The progress, both copies of the running means, and both of the histories. A new signal's are all zeros.
    memory: Scratch,
    /// Bytes in one copy, for one array.
    running_bytes: usize,
    history_bytes: usize,
    /// The frame's own means, which enter the running ones.
    frame_means: Option<Scratch>,
}

impl SignalState {
    pub fn new(gpu: &Gpu, spec: &ReorderSpec, steps: &Preprocessing) -> Result<Self> {
        let means = steps.time_constant().map(|_| spec.means_per_array);
        let running_bytes = means.unwrap_or(0) * size_of::<RunningMean>();
        let history_bytes = spec.history_bytes();
        let memory =
            Scratch::zeroed(gpu, PROGRESS_BYTES + 2 * spec.arrays * (running_bytes + history_bytes))?;
        let frame_means =
            means.map(|means| Scratch::zeroed(gpu, spec.arrays * means * size_of::<f64>())).transpose()?;
        Ok(Self { memory, running_bytes, history_bytes, frame_means })
    }

    pub fn frame_means(&self) -> Option<CUdeviceptr> {
        self.frame_means.as_ref().map(Scratch::address)
    }

    /// The arrays share one progress, which the last of them moves on. A run that fails before that has changed nothing.
    pub fn of_array(
        &self,
        spec: &ReorderSpec,
        steps: &Preprocessing,
        array: usize,
        reported_means: CUdeviceptr,
    ) -> State {
        let progress = self.memory.address();
        let copies = |start: usize, bytes: usize| {
            [0, 1].map(|side| progress + (start + (2 * array + side) * bytes) as u64)
        };
        let fading =
            steps.time_constant().map(|time_constant| Fading::new(time_constant, steps.samples.extent));
        let Fading { decay, weight } = fading.unwrap_or_default();
        State {
            progress,
            running: copies(PROGRESS_BYTES, self.running_bytes),
            histories: copies(PROGRESS_BYTES + 2 * spec.arrays * self.running_bytes, self.history_bytes),
            reported_means,
            decay,
            weight,
            advances: u64::from(array + 1 == spec.arrays),
        }
    }

    pub fn reset(&mut self, gpu: &Gpu) -> Result<()> {
        self.memory.set_bytes(gpu, 0)
    }
}
