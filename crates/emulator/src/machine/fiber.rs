//! Fibers, on stacks that are aligned to their size. So one comparison tells whether an address is a local's.

use std::alloc::{Layout, alloc, handle_alloc_error};
use std::sync::Mutex;

use corosensei::stack::{Stack, StackPointer};
use corosensei::{Coroutine, CoroutineResult};

use super::thread::{Reply, Request, Yielder};
use crate::lock;

const STACK_BYTES: usize = 256 << 10;
/// What must be left of a stack for the emulator's own calls.
const SPARE_BYTES: usize = 64 << 10;
const STACKS_AT_ONCE: usize = 256;

/// The lowest address of each stack that is not in use.
static FREE_STACKS: Mutex<Vec<usize>> = Mutex::new(Vec::new());

#[inline(always)]
fn stack_pointer() -> usize {
    let local = std::mem::MaybeUninit::<u8>::uninit();
    local.as_ptr() as usize
}

#[inline(always)]
pub fn is_on_own_stack(address: usize) -> bool {
    address ^ stack_pointer() < STACK_BYTES
}

/// Guard pages would take two mappings for each thread, which is more than a process may have.
pub fn is_stack_nearly_full() -> bool {
    stack_pointer() % STACK_BYTES < SPARE_BYTES
}

/// A stack for each thread of a block. They must outlive its fibers.
pub struct Stacks(Vec<usize>);

impl Stacks {
    pub fn new(count: usize) -> Self {
        let mut free = lock(&FREE_STACKS);
        while free.len() < count {
            let layout =
                Layout::from_size_align(STACKS_AT_ONCE * STACK_BYTES, STACK_BYTES).expect("it is valid");
            // SAFETY: the size is not zero.
            let start = unsafe { alloc(layout) } as usize;
            if start == 0 {
                handle_alloc_error(layout);
            }
            free.extend((0..STACKS_AT_ONCE).map(|index| start + index * STACK_BYTES));
        }
        let rest = free.len() - count;
        Self(free.split_off(rest))
    }

    /// # Safety
    /// No other fiber may have this stack, and the fiber must not be resumed once the stacks are dropped.
    pub unsafe fn start(&self, index: usize, body: impl FnOnce(&Yielder) + 'static) -> Fiber {
        Fiber(Coroutine::with_stack(OneStack(self.0[index]), |yielder, _| body(yielder)))
    }
}

impl Drop for Stacks {
    fn drop(&mut self) {
        lock(&FREE_STACKS).append(&mut self.0);
    }
}

struct OneStack(usize);

// SAFETY: the range is aligned memory that only this fiber uses. In place of a guard page, every access that a kernel
// makes outside its stack checks what is left of it.
unsafe impl Stack for OneStack {
    fn base(&self) -> StackPointer {
        // Staggered, so that the stacks do not all compete for the same sets of the cache.
        let stagger = self.0 / STACK_BYTES % 61 * 64;
        StackPointer::new(self.0 + STACK_BYTES - stagger).expect("it is not null")
    }

    fn limit(&self) -> StackPointer {
        StackPointer::new(self.0).expect("it is not null")
    }
}

pub struct Fiber(Coroutine<Reply, Request, (), OneStack>);

impl Fiber {
    pub fn resume(&mut self, reply: Reply) -> Request {
        match self.0.resume(reply) {
            CoroutineResult::Yield(request) => request,
            CoroutineResult::Return(()) => Request::Exit,
        }
    }
}

impl Drop for Fiber {
    fn drop(&mut self) {
        if self.0.started() && !self.0.done() {
            // SAFETY: after a fault, what the stack owns is leaked. Nothing outside points into it.
            unsafe { self.0.force_reset() };
        }
    }
}
