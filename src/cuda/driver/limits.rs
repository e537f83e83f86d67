use cudarc::driver::CudaContext;
use cudarc::driver::sys::CUdevice_attribute as Attribute;

use super::error::OrError;
use crate::{ElementType, Result};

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
    /// The most blocks in a cluster. It is 1, for none, until `Gpu::limits_with_clusters` has asked the driver.
    pub largest_cluster: usize,
    /// The memory's peak bandwidth.
    pub bytes_per_us: usize,
    /// The f64 operations that one multiprocessor can start in a cycle.
    pub doubles_per_cycle: usize,
}

impl Limits {
    /// The most blocks that a cluster may have without opting in.
    pub const LARGEST_CLUSTER: usize = 8;
    pub const OLDEST_ARCHITECTURE: u32 = 75;

    /// The card that the estimates were fitted on.
    pub const H100: Self = Self {
        architecture: 90,
        multiprocessors: 132,
        threads_per_multiprocessor: 2048,
        shared_bytes_per_multiprocessor: 228 << 10,
        shared_bytes_per_block: 227 << 10,
        l2_bytes: 50 << 20,
        largest_cluster: 8,
        bytes_per_us: 3_352_320,
        doubles_per_cycle: 64,
    };
    const H100_CYCLES_PER_US: f64 = 1980.0;

    pub fn of(context: &CudaContext) -> Result<Self> {
        Self::from_attributes(|attribute| context.attribute(attribute).map(|value| value as usize).or_error())
    }

    fn from_attributes(get: impl Fn(Attribute) -> Result<usize>) -> Result<Self> {
        let architecture = 10 * get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
            + get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let multiprocessors = get(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
        let kilohertz = get(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)?;
        let bus_bytes = get(Attribute::CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)? / 8;
        let singles_per_cycle = if architecture <= 80 { 64 } else { 128 };
        let singles_per_double = get(Attribute::CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO)?;
        Ok(Self {
            architecture: architecture as u32,
            multiprocessors,
            threads_per_multiprocessor: get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)?,
            shared_bytes_per_multiprocessor: get(
                Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
            )?,
            shared_bytes_per_block: get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?,
            l2_bytes: get(Attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?,
            largest_cluster: 1,
            // Two transfers a cycle. A GPU that shares the host's memory may report no clock.
            bytes_per_us: match 2 * kilohertz * bus_bytes / 1000 {
                0 => Self::H100.bytes_per_us * multiprocessors / Self::H100.multiprocessors,
                reported => reported,
            },
            doubles_per_cycle: singles_per_cycle / singles_per_double.clamp(1, singles_per_cycle),
        })
    }

    pub fn has_clusters(&self) -> bool {
        self.largest_cluster > 1
    }

    /// Clusters of blocks, and launches that overlap the previous kernel, both came with Hopper.
    pub fn is_hopper_or_later(&self) -> bool {
        self.architecture >= 90
    }

    /// How many times as long as an H100 it takes to move the same bytes.
    pub fn memory_slowness(&self) -> f64 {
        Self::H100.bytes_per_us as f64 / self.bytes_per_us as f64
    }

    /// How much longer than an H100's one multiprocessor takes over this many operations. Only f64 is slower.
    pub fn extra_arithmetic_us(&self, arithmetic: ElementType, operations: f64) -> f64 {
        let operations = match arithmetic {
            ElementType::F64 => operations,
            // A complex product is four real ones, and a sum two.
            ElementType::C64 => 3.0 * operations,
            _ => 0.0,
        };
        let cycles = |limits: &Self| operations / limits.doubles_per_cycle as f64;
        (cycles(self) - cycles(&Self::H100)).max(0.0) / Self::H100_CYCLES_PER_US
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The limits of `card`, from a driver that reports these figures for its memory and for f64.
    fn read(card: &Limits, kilohertz: usize, bus_bits: usize, singles_per_double: usize) -> Limits {
        let limits = Limits::from_attributes(|attribute| {
            Ok(match attribute as u32 {
                16 => card.multiprocessors,
                36 => kilohertz,
                37 => bus_bits,
                38 => card.l2_bytes,
                39 => card.threads_per_multiprocessor,
                75 => card.architecture as usize / 10,
                76 => card.architecture as usize % 10,
                81 => card.shared_bytes_per_multiprocessor,
                87 => singles_per_double,
                97 => card.shared_bytes_per_block,
                _ => panic!("{attribute:?}"),
            })
        });
        Limits { largest_cluster: card.largest_cluster, ..limits.unwrap() }
    }

    #[test]
    fn bandwidth_and_the_rate_of_f64_come_from_the_driver() {
        for (card, kilohertz, bus_bits, singles_per_double) in [
            (Limits::T4, 5_001_000, 256, 32),
            (Limits::A100, 1_593_000, 5120, 2),
            (Limits::RTX_4090, 10_501_000, 384, 64),
            (Limits::H100, 2_619_000, 5120, 2),
            (Limits::RTX_5090, 14_001_000, 512, 64),
        ] {
            assert_eq!(read(&card, kilohertz, bus_bits, singles_per_double), card);
        }
    }

    /// The estimates are scaled by these figures, so any other would change what that card is given.
    #[test]
    #[ignore = "needs a GPU"]
    fn the_driver_reports_what_the_estimates_assume() {
        let gpu = crate::Gpu::new(0).unwrap();
        let limits = gpu.context().unwrap().limits_with_clusters().unwrap();
        assert!((10_000..50_000_000).contains(&limits.bytes_per_us), "{limits:?}");
        assert!(limits.is_hopper_or_later() || !limits.has_clusters(), "{limits:?}");
        if ["NVIDIA H100 80GB HBM3", "Emulated H100"].contains(&gpu.name()) {
            assert_eq!(limits, Limits::H100);
        }
    }

    #[test]
    fn figures_that_the_driver_leaves_at_zero_do_not_break_the_estimate() {
        let limits = read(&Limits { multiprocessors: 33, ..Limits::H100 }, 0, 0, 0);
        assert_eq!((limits.memory_slowness(), limits.extra_arithmetic_us(ElementType::F64, 1e6)), (4.0, 0.0));
    }
}
