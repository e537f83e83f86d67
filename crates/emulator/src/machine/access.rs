//! Checks each access to memory before a kernel makes it, through the calls that GCC's sanitizers insert.

use std::ffi::c_void;
use std::ops::Range;

use super::fiber::{is_on_own_stack, is_stack_nearly_full};
use super::thread::Thread;
use crate::driver::Code;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

fn holds(range: &Range<usize>, address: usize, bytes: usize) -> bool {
    range.contains(&address) && bytes <= range.end - address
}

impl Thread<'_> {
    pub fn is_in_own_shared(&self, address: usize, bytes: usize) -> bool {
        holds(&self.place.own_shared().dynamic.range, address, bytes)
            || holds(&self.place.grid.static_shared, address, bytes)
    }

    pub fn check(&self, access: Access, address: usize, bytes: usize) {
        if is_stack_nearly_full() {
            self.fail(Code::LAUNCH_FAILED, "overflows its stack".to_owned());
        }
        if self.is_in_own_shared(address, bytes) {
            return;
        }
        let grid = &self.place.grid;
        let after = grid.allocations.partition_point(|allocation| allocation.range.start <= address);
        if after == 0 || !holds(&grid.allocations[after - 1].range, address, bytes) {
            return self.check_elsewhere(access, address, bytes);
        }
        if !self.may_use_global.get() {
            self.refuse(access, bytes, "of global memory before it has waited for the previous kernel");
        }
        if access == Access::Write {
            grid.has_progressed.set(true);
        }
    }

    fn check_elsewhere(&self, access: Access, address: usize, bytes: usize) {
        let (grid, launch) = (&self.place.grid, &self.place.grid.launch);
        let is_constant = holds(&launch.function.module.layout.addresses, address, bytes)
            || holds(&addresses_of(&grid.arguments), address, bytes)
            || launch.arguments.iter().any(|argument| holds(&addresses_of(argument), address, bytes));
        if is_constant && access == Access::Read {
            return;
        }
        let mut blocks = self.place.shared.iter();
        match blocks
            .find(|its| [&its.dynamic, &its.parked].iter().any(|part| holds(&part.range, address, bytes)))
        {
            Some(shared) if shared.exists.get() => {}
            Some(_) => {
                self.refuse(access, bytes, "in a block of its cluster that has finished, or has yet to start")
            }
            None => self.refuse(access, bytes, &format!("out of bounds, {}", self.locate(address))),
        }
    }

    /// Says where an address lies, from the nearest thing that it could have been meant for.
    fn locate(&self, address: usize) -> String {
        let grid = &self.place.grid;
        let shared = [
            ("dynamic shared memory", &self.place.own_shared().dynamic.range),
            ("static shared memory", &grid.static_shared),
        ];
        let all =
            grid.allocations.iter().map(|allocation| ("an allocation", &allocation.range)).chain(shared);
        let nearest =
            all.min_by_key(|(_, range)| address.abs_diff(range.start).min(address.abs_diff(range.end)));
        match nearest.filter(|(_, range)| range.start != 0) {
            Some((name, range)) => {
                format!(
                    "at offset {} in {name} of {} bytes",
                    address.wrapping_sub(range.start) as isize,
                    range.len()
                )
            }
            None => format!("at {address:#x}"),
        }
    }

    pub fn refuse(&self, access: Access, bytes: usize, circumstance: &str) -> ! {
        let verb = if access == Access::Read { "reads" } else { "writes" };
        self.fail(Code::ILLEGAL_ADDRESS, format!("{verb} {bytes} bytes {circumstance}"))
    }

    pub fn refuse_misaligned(&self, address: usize) -> ! {
        self.fail(Code::MISALIGNED_ADDRESS, format!("makes a misaligned access {}", self.locate(address)))
    }
}

fn addresses_of<T>(items: &[T]) -> Range<usize> {
    let Range { start, end } = items.as_ptr_range();
    start as usize..end as usize
}

#[inline(never)]
fn check(access: Access, address: usize, bytes: usize) {
    Thread::with(|thread| thread.check(access, address, bytes));
}

macro_rules! accesses {
    ($access:ident $range:ident $($bytes:literal $plain:ident $volatile:ident)*) => {
        #[unsafe(no_mangle)]
        extern "C" fn $range(address: usize, bytes: usize) {
            if !is_on_own_stack(address) {
                check(Access::$access, address, bytes);
            }
        }
        $(
            #[unsafe(no_mangle)]
            extern "C" fn $plain(address: usize) {
                $range(address, $bytes);
            }

            #[unsafe(no_mangle)]
            extern "C" fn $volatile(address: usize) {
                Thread::with(|thread| thread.poll());
                $range(address, $bytes);
            }
        )*
    };
}

accesses! {
    Read __tsan_read_range
    1 __tsan_read1 __tsan_volatile_read1
    2 __tsan_read2 __tsan_volatile_read2
    4 __tsan_read4 __tsan_volatile_read4
    8 __tsan_read8 __tsan_volatile_read8
    16 __tsan_read16 __tsan_volatile_read16
}

accesses! {
    Write __tsan_write_range
    1 __tsan_write1 __tsan_volatile_write1
    2 __tsan_write2 __tsan_volatile_write2
    4 __tsan_write4 __tsan_volatile_write4
    8 __tsan_write8 __tsan_volatile_write8
    16 __tsan_write16 __tsan_volatile_write16
}

#[unsafe(no_mangle)]
extern "C" fn __tsan_init() {}

#[unsafe(no_mangle)]
extern "C" fn __ubsan_handle_type_mismatch_v1_abort(_site: *const c_void, address: usize) {
    Thread::with(|thread| thread.refuse_misaligned(address))
}
