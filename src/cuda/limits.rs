use cudarc::driver::CudaContext;
use cudarc::driver::sys::CUdevice_attribute as Attribute;

use super::error::OrError;
use crate::Result;

/// What planners need to know of a device. Being plain data, it lets them be tested without one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Limits {
    /// 90 for sm_90.
    pub architecture: u32,
    pub multiprocessors: usize,
    pub threads_per_multiprocessor: usize,
    pub shared_bytes_per_multiprocessor: usize,
    pub shared_bytes_per_block: usize,
    pub l2_bytes: usize,
}

impl Limits {
    pub const OLDEST_ARCHITECTURE: u32 = 75;

    pub fn of(context: &CudaContext) -> Result<Self> {
        let get = |attribute| context.attribute(attribute).map(|value| value as usize).or_error();
        let (major, minor) = context.compute_capability().or_error()?;
        Ok(Self {
            architecture: (10 * major + minor) as u32,
            multiprocessors: get(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            threads_per_multiprocessor: get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
            shared_bytes_per_multiprocessor: get(
                Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
            )?,
            shared_bytes_per_block: get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
            l2_bytes: get(Attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?,
        })
    }

    /// Clusters of blocks, and launches that overlap the previous kernel, both came with Hopper.
    pub fn has_clusters(&self) -> bool {
        self.architecture >= 90
    }
}

#[cfg(test)]
impl Limits {
    pub const H100: Self = Self {
        architecture: 90,
        multiprocessors: 132,
        threads_per_multiprocessor: 2048,
        shared_bytes_per_multiprocessor: 228 << 10,
        shared_bytes_per_block: 227 << 10,
        l2_bytes: 50 << 20,
    };
    pub const RTX_4090: Self = Self {
        architecture: 89,
        multiprocessors: 128,
        threads_per_multiprocessor: 1536,
        shared_bytes_per_multiprocessor: 100 << 10,
        shared_bytes_per_block: 99 << 10,
        l2_bytes: 72 << 20,
    };
    pub const T4: Self = Self {
        architecture: 75,
        multiprocessors: 40,
        threads_per_multiprocessor: 1024,
        shared_bytes_per_multiprocessor: 64 << 10,
        shared_bytes_per_block: 64 << 10,
        l2_bytes: 4 << 20,
    };
}
