//! The functions that include/language.h declares.

use std::sync::LazyLock;
use std::time::Instant;

use super::WARP;
use super::access::Access;
use super::thread::{AsyncCopy, Request, Thread};
use super::warp::{Collective, Operation};
use crate::POISON;
use crate::card::{CARD, DEFAULT_SHARED_BYTES};
use crate::driver::Code;

/// In the addresses of shared memory, static memory starts at 0 and dynamic memory here.
const DYNAMIC_OFFSET: usize = 2 * DEFAULT_SHARED_BYTES;

#[repr(C)]
struct Triple([u32; 3]);

fn index_in(extents: [u32; 3], number: usize) -> Triple {
    if extents[1..] == [1, 1] {
        return Triple([number as u32, 0, 0]);
    }
    let [x, y, _] = extents.map(|extent| extent as usize);
    Triple([number % x, number / x % y, number / x / y].map(|index| index as u32))
}

#[unsafe(no_mangle)]
extern "C" fn emulator_thread_index() -> Triple {
    Thread::with(|thread| index_in(thread.place.grid.launch.block, thread.number))
}

#[unsafe(no_mangle)]
extern "C" fn emulator_block_index() -> Triple {
    Thread::with(|thread| index_in(thread.place.grid.launch.grid, thread.place.block))
}

#[unsafe(no_mangle)]
extern "C" fn emulator_block_size() -> Triple {
    Thread::with(|thread| Triple(thread.place.grid.launch.block))
}

#[unsafe(no_mangle)]
extern "C" fn emulator_grid_size() -> Triple {
    Thread::with(|thread| Triple(thread.place.grid.launch.grid))
}

#[unsafe(no_mangle)]
extern "C" fn emulator_dynamic_shared() -> usize {
    Thread::with(|thread| thread.place.own_shared().dynamic.range.start)
}

#[unsafe(no_mangle)]
extern "C" fn emulator_is_shared(address: usize) -> bool {
    Thread::with(|thread| thread.is_in_own_shared(address, 1))
}

#[unsafe(no_mangle)]
extern "C" fn emulator_shared_offset(address: usize) -> u32 {
    Thread::with(|thread| match &thread.place.grid.static_shared {
        statics if statics.contains(&address) => address - statics.start,
        _ => address.wrapping_sub(emulator_dynamic_shared()).wrapping_add(DYNAMIC_OFFSET),
    }) as u32
}

/// The address of an offset into the shared memory of a block of the cluster. It is null if there is no such block.
fn shared_address(thread: &Thread, offset: u32, rank: usize) -> usize {
    let (place, offset) = (thread.place, offset as usize);
    match place.shared.get(rank) {
        None => 0,
        Some(shared) if offset >= DEFAULT_SHARED_BYTES => {
            shared.dynamic.range.start + offset - DYNAMIC_OFFSET
        }
        Some(_) if rank == place.rank => place.grid.static_shared.start + offset,
        Some(shared) => shared.parked.range.start + offset,
    }
}

#[unsafe(no_mangle)]
extern "C" fn emulator_in_cluster_block(address: usize, rank: u32) -> usize {
    Thread::with(|thread| shared_address(thread, emulator_shared_offset(address), rank as usize))
}

/// Gives the number of threads whose predicate is true.
#[unsafe(no_mangle)]
extern "C" fn emulator_barrier(line: u32, predicate: bool) -> u32 {
    Thread::with(|thread| thread.ask(Request::Barrier { line, predicate })) as u32
}

fn collective(operation: Operation, mask: u32, value: u64, source: u32) -> u64 {
    Thread::with(|thread| {
        if mask >> (thread.number % WARP) & 1 == 0 {
            thread.fail(Code::ILLEGAL_INSTRUCTION, format!("is not in its own mask, {mask:#010x}"));
        }
        thread.ask(Request::Warp(Collective {
            operation,
            mask,
            value,
            source: (source as usize % WARP) as u8,
        }))
    })
}

#[unsafe(no_mangle)]
extern "C" fn emulator_meet_warp(mask: u32) {
    collective(Operation::Meet, mask, 0, 0);
}

#[unsafe(no_mangle)]
extern "C" fn emulator_ballot(mask: u32, predicate: bool) -> u32 {
    collective(Operation::Ballot, mask, predicate.into(), 0) as u32
}

#[unsafe(no_mangle)]
extern "C" fn emulator_shuffle(mask: u32, value: u64, source: u32) -> u64 {
    collective(Operation::Shuffle, mask, value, source)
}

#[unsafe(no_mangle)]
extern "C" fn emulator_cluster_arrive() {
    Thread::with(|thread| thread.ask(Request::ClusterArrive));
}

#[unsafe(no_mangle)]
extern "C" fn emulator_cluster_wait() {
    Thread::with(|thread| thread.ask(Request::ClusterWait));
}

/// The copy may land at any time until the wait, so till then its target holds neither the old bytes nor the new.
#[unsafe(no_mangle)]
extern "C" fn emulator_copy_async(offset: u32, from: usize, bytes: usize) {
    Thread::with(|thread| {
        let to = shared_address(thread, offset, thread.place.rank);
        for (access, address) in [(Access::Read, from), (Access::Write, to)] {
            if !address.is_multiple_of(bytes) {
                thread.refuse_misaligned(address);
            }
            thread.check(access, address, bytes);
        }
        // SAFETY: the range has been checked.
        unsafe { std::slice::from_raw_parts_mut(to as *mut u16, bytes / 2) }.fill(POISON);
        thread.copies.borrow_mut().push(AsyncCopy { to, from, bytes });
    });
}

#[unsafe(no_mangle)]
extern "C" fn emulator_wait_for_copies() {
    Thread::with(|thread| {
        thread.ask(Request::Pause);
        for AsyncCopy { to, from, bytes } in thread.copies.borrow_mut().drain(..) {
            // SAFETY: both ranges were checked, and last as long as the block.
            unsafe { std::ptr::copy(from as *const u8, to as *mut u8, bytes) };
        }
    });
}

#[unsafe(no_mangle)]
extern "C" fn emulator_wait_for_previous_kernel() {
    Thread::with(|thread| thread.may_use_global.set(true));
}

#[unsafe(no_mangle)]
extern "C" fn emulator_sleep() {
    Thread::with(|thread| thread.sleep());
}

#[unsafe(no_mangle)]
extern "C" fn emulator_poll() {
    Thread::with(|thread| thread.poll());
}

#[unsafe(no_mangle)]
extern "C" fn emulator_clock() -> i64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    (START.elapsed().as_secs_f64() * 1e3 * CARD.kilohertz as f64) as i64
}

#[unsafe(no_mangle)]
extern "C" fn emulator_trap() {
    Thread::with(|thread| thread.fail(Code::LAUNCH_FAILED, "traps, or fails an assertion".to_owned()))
}
