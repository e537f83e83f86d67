//! Loaded kernels, and launching them.

use std::ffi::CString;
use std::sync::Arc;

use bytemuck::NoUninit;
use cudarc::driver::sys::{self, CUfunction_attribute as Attribute};
use cudarc::driver::{CudaContext, result};

use super::error::OrError;
use super::mirrored;
use super::release::{make_current, release};
use super::{Library, Limits, Version, launch};
use crate::Result;
use launch::Launch;

pub(crate) const WARP: usize = 32;
/// Bytes in the widest access. Mirrors kernels/integer.cuh.
pub(crate) const VECTOR_BYTES: usize = 16;
/// Bytes that the caches move at once. Mirrors kernels/integer.cuh.
pub(crate) const SECTOR: usize = 32;
/// Bytes in a line of the caches. Mirrors kernels/integer.cuh.
pub(crate) const LINE: usize = 128;

/// A kernel that takes one struct by value. Clones share the module.
#[derive(Clone)]
pub(crate) struct Kernel(Arc<Module>);

struct Module {
    context: Arc<CudaContext>,
    module: sys::CUmodule,
    function: sys::CUfunction,
    can_overlap: bool,
}

// SAFETY: the driver's handles may be used from any thread once their context is current.
unsafe impl Send for Module {}
// SAFETY: as above; nothing changes them after loading.
unsafe impl Sync for Module {}

impl Kernel {
    pub fn load(context: &Arc<CudaContext>, limits: &Limits, entry: &str, image: &[u8]) -> Result<Self> {
        make_current(context)?;
        let driver = Library::Driver.find()?;
        // SAFETY: the image is NVRTC's output, checksummed if it came from the disk.
        let module = unsafe { result::module::load_data(image.as_ptr().cast()) }.or_error()?;
        let mut module = Module {
            context: context.clone(),
            module,
            function: std::ptr::null_mut(),
            // Graphs can capture an overlapping launch from CUDA 12.3 on.
            can_overlap: limits.is_hopper_or_later() && driver >= Version { major: 12, minor: 3 },
        };
        let entry = CString::new(entry).expect("entry points are identifiers");
        // SAFETY: the module was just loaded, and the function lives as long as it does.
        unsafe {
            module.function = result::module::get_function(module.module, entry).or_error()?;
            let static_bytes = Attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES;
            let static_bytes =
                result::function::get_function_attribute(module.function, static_bytes).or_error()?;
            let (dynamic_bytes, most) =
                (Attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, limits.shared_bytes_per_block);
            result::function::set_function_attribute(
                module.function,
                dynamic_bytes,
                most as i32 - static_bytes,
            )
            .or_error()?;
        }
        Ok(Self(Arc::new(module)))
    }

    /// How many blocks of this shape fit on one multiprocessor at once.
    pub fn resident_blocks(&self, threads: usize, shared_bytes: usize) -> Result<usize> {
        make_current(&self.0.context)?;
        // SAFETY: the function is loaded.
        let blocks = unsafe {
            result::occupancy::max_active_block_per_multiprocessor(
                self.0.function,
                threads as i32,
                shared_bytes,
            )
        };
        Ok(blocks.or_error()? as usize)
    }

    /// Whether the device has room for one of the launch's clusters.
    pub fn can_schedule(&self, launch: Launch) -> Result<bool> {
        make_current(&self.0.context)?;
        // SAFETY: the function is loaded, and its context is current.
        unsafe { launch::has_room_for_cluster(self.0.function, launch) }
    }

    /// Queues the kernel.
    ///
    /// # Safety
    /// The context must be current. `parameters` must mirror the kernel's struct and, with `launch`, describe
    /// only memory that the kernel may use when the stream gets to it.
    pub unsafe fn launch<P: NoUninit>(
        &self,
        stream: sys::CUstream,
        launch: Launch,
        parameters: &P,
    ) -> Result<()> {
        let launch = Launch { overlaps: launch.overlaps && self.0.can_overlap, ..launch };
        // SAFETY: the caller's promise, and the function is loaded.
        unsafe { launch::enqueue(self.0.function, stream, launch, std::ptr::from_ref(parameters).cast()) }
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        release(&self.context, || {
            // SAFETY: its `Context` outlives all work, so nothing runs the module any more.
            let _ = unsafe { result::module::unload(self.module) };
        });
    }
}

mirrored! {
    /// Divides numbers below 2^31 by a multiplication. Mirrors `Divisor` in kernels/integer.cuh.
    pub(crate) struct Divisor {
        value: u32,
        multiplier: u32,
        shift: u32,
    }
}

impl Divisor {
    /// `value` must be from 1 to 2^31.
    pub fn new(value: usize) -> Self {
        assert!((1..=1 << 31).contains(&value), "a divisor of {value} is out of range");
        let shift = value.next_power_of_two().trailing_zeros();
        let multiplier = ((1u64 << (31 + shift)).div_ceil(value as u64)) as u32;
        Self { value: value as u32, multiplier, shift }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_divisor_is_exact_at_every_step_below_2_to_the_31() {
        const LARGEST: u64 = (1 << 31) - 1;
        for value in (1..2000).chain([65_535, 65_537, 1 << 30, (1 << 30) + 1, LARGEST, 1 << 31]) {
            let Divisor { multiplier, shift, .. } = Divisor::new(value as usize);
            let last_step = LARGEST / value * value;
            for number in [0, value - 1, value.min(LARGEST), last_step.saturating_sub(1), last_step, LARGEST]
            {
                assert_eq!(
                    ((2 * number * u64::from(multiplier)) >> 32) >> shift,
                    number / value,
                    "{number} / {value}"
                );
            }
        }
    }
}
