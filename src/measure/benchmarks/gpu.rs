//! The floor's kernel on a GPU.

use super::floor::{HasFloor, Streamer};
use crate::cuda::driver::{Family, Kernel, Source, mirrored, same_layout, same_values};
use crate::measure::gpu::launch;
use crate::measure::instruments::Chunk;
use crate::{Gpu, Result};

static STREAM: Family = Family {
    file: "measure/stream.cu",
    mirrors: || {
        same_layout::<StreamParameters>("StreamParameters")
            + &same_values(&[("STREAMS", STREAMS), ("sizeof(Chunk)", size_of::<Chunk>())])
    },
};

/// Mirrors `STREAMS` in kernels/measure/stream.cu.
const STREAMS: usize = 4;

mirrored! {
    /// Mirrors `StreamParameters` in kernels/measure/stream.cu.
    struct StreamParameters {
        from: u64,
        to: u64,
        read: u64,
        written: u64,
        threads: u64,
    }
}

impl HasFloor for Gpu {
    fn streamer(&self) -> Result<Box<dyn Streamer>> {
        Ok(Box::new(GpuStreamer(self.clone(), self.context()?.kernel(Source::new(&STREAM))?)))
    }

    fn cache_bytes(&self) -> usize {
        self.limits().l2_bytes
    }
}

struct GpuStreamer(Gpu, Kernel);

impl Streamer for GpuStreamer {
    unsafe fn stream(&self, from: u64, read: usize, to: u64, written: usize) -> Result<()> {
        let threads = read.max(written).div_ceil(STREAMS) as u64;
        let parameters = StreamParameters { from, to, read: read as u64, written: written as u64, threads };
        // SAFETY: the caller's promise.
        unsafe { launch(&self.0, &self.1, threads, &parameters) }
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn kernels_compile() {
    crate::cuda::driver::assert_compiles(|_| vec![Source::new(&STREAM)]);
}
