//! Device memory and pinned memory, both of which kernels may use.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_uint, c_void};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::context::{PRIMARY, require_context};
use super::error::{Code, Status};
use super::handles::{FIRST_HANDLE, Handle};
use crate::card::MEMORY_BYTES;
use crate::{POISON, lock};

/// All that the driver promises. An allocation gets no more, so that nothing comes to rely on more.
const ALIGNMENT: usize = 256;
/// Address space on each side of an allocation, so that a stride past its end does not land in another.
const GUARD_BYTES: usize = 16 << 20;

pub struct Allocation {
    pub range: Range<usize>,
    is_pinned: bool,
}

static ALLOCATIONS: Mutex<BTreeMap<usize, Arc<Allocation>>> = Mutex::new(BTreeMap::new());

impl Allocation {
    fn new(bytes: usize, is_pinned: bool) -> Result<Self, Code> {
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new mapping disturbs nothing.
        let mapping = unsafe {
            libc::mmap(
                std::ptr::null_mut(),
                bytes + 2 * GUARD_BYTES,
                access,
                kind | libc::MAP_NORESERVE,
                -1,
                0,
            )
        };
        Code::OUT_OF_MEMORY.unless(mapping != libc::MAP_FAILED)?;
        let start = mapping as usize + GUARD_BYTES + ALIGNMENT;
        // SAFETY: the range is inside the mapping, which nothing else uses yet.
        unsafe { std::slice::from_raw_parts_mut(start as *mut u16, bytes.div_ceil(2)) }.fill(POISON);
        Ok(Self { range: start..start + bytes, is_pinned })
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let mapping = self.range.start - GUARD_BYTES - ALIGNMENT;
        // SAFETY: this is the mapping that `new` made, and no launch or copy holds it.
        unsafe { libc::munmap(mapping as *mut c_void, self.range.len() + 2 * GUARD_BYTES) };
    }
}

/// All of them, in the order of their addresses.
pub fn allocations() -> Vec<Arc<Allocation>> {
    lock(&ALLOCATIONS).values().cloned().collect()
}

pub fn allocation_at(address: usize) -> Option<Arc<Allocation>> {
    let nearest = lock(&ALLOCATIONS).range(..=address).next_back().map(|(_, allocation)| allocation.clone());
    nearest.filter(|allocation| allocation.range.contains(&address))
}

pub fn take_leaks() -> Vec<String> {
    let leaks = std::mem::take(&mut *lock(&ALLOCATIONS));
    leaks.values().map(|leak| format!("an allocation of {} bytes", leak.range.len())).collect()
}

fn used_bytes() -> usize {
    lock(&ALLOCATIONS).values().filter(|each| !each.is_pinned).map(|each| each.range.len()).sum()
}

fn allocate(address: &mut MaybeUninit<usize>, bytes: usize, is_pinned: bool) -> Status {
    require_context()?;
    Code::OUT_OF_MEMORY
        .unless(bytes <= MEMORY_BYTES.saturating_sub(if is_pinned { 0 } else { used_bytes() }))?;
    let allocation = Allocation::new(bytes, is_pinned)?;
    lock(&ALLOCATIONS).insert(*address.write(allocation.range.start), Arc::new(allocation));
    Ok(())
}

fn free(address: usize) -> Status {
    let freed = lock(&ALLOCATIONS).remove(&address);
    freed.map(drop).ok_or_else(|| Code::INVALID_VALUE.fault("memory was freed that is not allocated"))
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAlloc_v2(address: &mut MaybeUninit<usize>, bytes: usize) -> Status {
    allocate(address, bytes, false)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemAllocAsync(address: &mut MaybeUninit<usize>, bytes: usize, _stream: Handle) -> Status {
    allocate(address, bytes, false)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemHostAlloc(address: &mut MaybeUninit<usize>, bytes: usize, _flags: c_uint) -> Status {
    allocate(address, bytes, true)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemFree_v2(address: usize) -> Status {
    require_context().and_then(|()| free(address))
}

/// Only a default stream leaves the driver without a context to go by.
#[unsafe(no_mangle)]
extern "C" fn cuMemFreeAsync(address: usize, stream: Handle) -> Status {
    if stream < FIRST_HANDLE {
        require_context()?;
    }
    free(address)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemFreeHost(address: usize) -> Status {
    free(address)
}

#[unsafe(no_mangle)]
extern "C" fn cuMemGetInfo_v2(free: &mut usize, total: &mut usize) -> Status {
    (*free, *total) = (MEMORY_BYTES.saturating_sub(used_bytes()), MEMORY_BYTES);
    require_context()
}

#[unsafe(no_mangle)]
extern "C" fn cuDeviceGetMemPool(pool: &mut MaybeUninit<Handle>, _device: c_int) -> Status {
    pool.write(PRIMARY);
    Ok(())
}

/// The settings of a pool change only its speed.
#[unsafe(no_mangle)]
extern "C" fn cuMemPoolSetAttribute(_pool: Handle, _attribute: u32, _value: *const c_void) -> Status {
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuMemPoolGetAttribute(_pool: Handle, attribute: u32, value: &mut usize) -> Status {
    const USED_MEM_CURRENT: u32 = 7;
    *value = used_bytes();
    Code::NOT_SUPPORTED.unless(attribute == USED_MEM_CURRENT)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn cuPointerGetAttributes(
    count: c_uint,
    attributes: *const u32,
    answers: *const *mut c_void,
    address: usize,
) -> Status {
    const MEMORY_TYPE: u32 = 2;
    const BUFFER_ID: u32 = 7;
    const IS_MANAGED: u32 = 8;
    const DEVICE_ORDINAL: u32 = 9;
    let (kind, start) = allocation_at(address)
        .map_or((0, 0), |allocation| (if allocation.is_pinned { 1 } else { 2 }, allocation.range.start));
    for index in 0..count as usize {
        // SAFETY: there are `count` attributes, each with a place for an answer of its type.
        unsafe {
            let answer = *answers.add(index);
            match *attributes.add(index) {
                MEMORY_TYPE => answer.cast::<u32>().write(kind),
                BUFFER_ID => answer.cast::<usize>().write(start),
                IS_MANAGED | DEVICE_ORDINAL => answer.cast::<u32>().write(0),
                other => {
                    return Err(
                        Code::NOT_SUPPORTED.fault(&format!("pointer attribute {other} is not emulated"))
                    );
                }
            }
        }
    }
    Ok(())
}
