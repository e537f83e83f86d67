//! How large a cluster of blocks the device can schedule. Small GPUs and MIG slices fall short of the usual 8.

use super::Gpu;
use super::compile::{Family, Source, kernel_files};
use super::kernel::Launch;
use crate::Result;

/// The most that a kernel may ask for without opting in.
pub(super) const LARGEST_CLUSTER: usize = 8;

static EMPTY: Family = Family { entry: "empty", files: kernel_files!["empty.cu"], mirrors: String::new };

/// The driver answers only for a given kernel and launch. Blocks that each take a whole multiprocessor are the
/// hardest to place, so the answer for them holds for every kernel.
pub(super) fn largest(gpu: &Gpu) -> Result<usize> {
    if !gpu.limits().is_hopper_or_later() {
        return Ok(1);
    }
    let kernel = gpu.kernel(Source::new(&EMPTY))?;
    for blocks in (2..=LARGEST_CLUSTER).rev() {
        let launch = Launch::new(blocks, 1, gpu.limits().shared_bytes_per_block)?;
        if kernel.can_schedule(Launch { cluster: blocks as u32, ..launch })? {
            return Ok(blocks);
        }
    }
    Ok(1)
}

#[test]
#[ignore = "needs NVRTC"]
fn kernels_compile() {
    super::compile::assert_compiles(|_| vec![Source::new(&EMPTY)]);
}
