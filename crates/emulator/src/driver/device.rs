//! What the device says about itself.

use std::ffi::c_int;

use super::error::{Code, Status};
use crate::card::{CARD, DEFAULT_SHARED_BYTES, MEMORY_BYTES, MOST_THREADS};

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetCount(count: &mut c_int) -> Status {
    *count = 1;
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGet(device: &mut c_int, ordinal: c_int) -> Status {
    *device = 0;
    Code::INVALID_DEVICE.unless(ordinal == 0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuDeviceGetName(name: *mut u8, room: c_int, _device: c_int) -> Status {
    let text = [CARD.name.as_bytes(), &[0]].concat();
    Code::INVALID_VALUE.unless(text.len() as c_int <= room)?;
    // SAFETY: there is room.
    unsafe { name.copy_from(text.as_ptr(), text.len()) };
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceTotalMem_v2(bytes: &mut usize, _device: c_int) -> Status {
    *bytes = MEMORY_BYTES;
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetAttribute(value: &mut c_int, attribute: u32, _device: c_int) -> Status {
    // The comments are the ends of the names in `CUdevice_attribute`.
    *value = match attribute {
        1 => MOST_THREADS,                     // MAX_THREADS_PER_BLOCK
        8 => DEFAULT_SHARED_BYTES,             // MAX_SHARED_MEMORY_PER_BLOCK
        10 => 32,                              // WARP_SIZE
        13 => CARD.kilohertz,                  // CLOCK_RATE
        16 => CARD.multiprocessors,            // MULTIPROCESSOR_COUNT
        17 | 18 => 0,                          // KERNEL_EXEC_TIMEOUT, INTEGRATED
        36 => CARD.memory_kilohertz,           // MEMORY_CLOCK_RATE
        37 => CARD.bus_bits,                   // GLOBAL_MEMORY_BUS_WIDTH
        38 => CARD.l2_bytes,                   // L2_CACHE_SIZE
        39 => CARD.threads_per_multiprocessor, // MAX_THREADS_PER_MULTIPROCESSOR
        75 => CARD.architecture / 10,          // COMPUTE_CAPABILITY_MAJOR
        76 => CARD.architecture % 10,          // COMPUTE_CAPABILITY_MINOR
        81 => CARD.shared_bytes,               // MAX_SHARED_MEMORY_PER_MULTIPROCESSOR
        87 => CARD.singles_per_double,         // SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO
        97 => CARD.shared_bytes_per_block(),   // MAX_SHARED_MEMORY_PER_BLOCK_OPTIN
        100 => 0,                              // PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES
        106 => CARD.blocks_per_multiprocessor, // MAX_BLOCKS_PER_MULTIPROCESSOR
        111 => CARD.reserved_shared_bytes(),   // RESERVED_SHARED_MEMORY_PER_BLOCK
        115 => 1,                              // MEMORY_POOLS_SUPPORTED
        120 => CARD.has_clusters().into(),     // CLUSTER_LAUNCH
        _ => return Err(Code::NOT_SUPPORTED.fault(&format!("device attribute {attribute} is not emulated"))),
    } as c_int;
    Ok(())
}
