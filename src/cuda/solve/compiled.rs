//! Solving with the caller's own stream, addresses and scratch.

use std::fmt;

use cudarc::driver::sys::CUstream;

use super::call::Call;
use super::engine::Engine;
use super::statuses::StatusBuffers;
use crate::cuda::Gpu;
use crate::cuda::driver::make_current;
use crate::cuda::memory::{ALIGNMENT, Block, Memory, Overlaps};
use crate::problem::Spec;
use crate::{Arguments, ElementType, Error, Operand, Problem, Result, Strategy};

/// The kernels for one [`Problem`], with no stream and no memory. Made by [`Gpu::compile`].
///
/// It is for callers, such as bindings to a framework, who bring a stream, addresses and scratch with each call.
/// It never changes, so any number of threads and streams can use it at once, each with a [`Workspace`] of its own.
/// It runs what a [`Plan`](crate::Plan) runs, and gives the same bits.
pub struct CompiledPlan {
    spec: Spec,
    engine: Engine,
    workspace: Block,
}

/// Device memory that is lent to one [`CompiledPlan::enqueue`]. Its address must be a multiple of 256.
///
/// Unless the problem is [`Unchecked`](crate::Accuracy::Unchecked), the solve leaves one byte for each system at its
/// start, which is the [code](crate::Status::from_code) of that system's status. With a
/// [capacity](Problem::with_capacity_along) each code keeps its place, and those of unused systems are not written.
#[derive(Clone, Copy, Debug)]
pub struct Workspace {
    address: u64,
    bytes: usize,
    is_fresh: bool,
}

impl Workspace {
    /// Memory that may hold anything. The solve first clears its counters there, which takes a few microseconds.
    pub fn fresh(address: u64, bytes: usize) -> Self {
        Self { address, bytes, is_fresh: true }
    }

    /// Memory that needs no clearing, because it will be just as a solve of the same plan left it. That solve must
    /// have run by then, which one that was only captured has not.
    pub fn reused(address: u64, bytes: usize) -> Self {
        Self { address, bytes, is_fresh: false }
    }
}

impl Gpu {
    /// Like [`plan`](crate::Device::plan), but allocates nothing. The result serves every stream of this device's
    /// context. Compiling loads kernels, so do it before a capture begins.
    pub fn compile<T>(&self, problem: &Problem<T>) -> Result<CompiledPlan> {
        let spec = Spec::new(problem)?;
        let engine = Engine::choose(self.context()?, &spec, Ok)?;
        let workspace = StatusBuffers::regions(&spec).followed_by(&engine.regions).packed();
        Ok(CompiledPlan { spec, engine, workspace })
    }
}

impl CompiledPlan {
    /// The size of the [`Workspace`] that a solve needs.
    pub fn workspace_bytes(&self) -> usize {
        self.workspace.bytes
    }

    /// The strategy that was chosen.
    pub fn strategy(&self) -> Strategy {
        self.engine.strategy
    }

    /// Queues a solve on `stream`, which may be capturing. It neither allocates on the device nor waits, and leaves
    /// the plan's context current on this thread.
    ///
    /// The arguments are checked as for a `Plan`. They must be [raw views](crate::View::from_raw_parts) or
    /// [`ForeignBuffer`](crate::cuda::ForeignBuffer)s, since nothing here tracks cudarc's events.
    ///
    /// # Safety
    /// `stream` must be of the plan's context, and the arrays and the workspace reachable from its device. The workspace
    /// must have its stated size, and hold what its constructor says. Each time the solve runs, the caller must have
    /// ordered all other uses of that memory against it. The memory and this plan must last until its last run ends.
    /// If its strategy is native, a `Gpu` of its device may stand in for the plan, since that keeps the kernels.
    pub unsafe fn enqueue(
        &self,
        stream: CUstream,
        mut arguments: Arguments<'_, Gpu>,
        workspace: Workspace,
    ) -> Result<()> {
        let part = arguments.part_of(&self.spec);
        let (part, Workspace { address, bytes, is_fresh }) = (part.as_ref(), workspace);
        let buffers = arguments.bind(part.unwrap_or(&self.spec))?;
        let (array, expected) = ("workspace", self.workspace_bytes());
        if bytes < expected {
            return Err(Error::length(
                array,
                ElementType::U8,
                bytes,
                expected,
                "allocate `workspace_bytes()`",
            ));
        }
        if address == 0 || !address.is_multiple_of(ALIGNMENT as u64) {
            return Err(Error::UnusableBuffer { array, reason: "it is null, or not aligned to 256 bytes" });
        }
        let mut overlaps = Overlaps::default();
        overlaps.add(array, address..address.saturating_add(expected as u64), true)?;
        let origins = buffers.try_map(|operand, buffer| match buffer.handle.0 {
            Memory::Untracked(start) => overlaps.admit(start, buffer, operand == Operand::Solution),
            _ => Err(Error::UnusableBuffer {
                array: buffer.array,
                reason: "a compiled plan takes only raw views and `ForeignBuffer`s",
            }),
        })?;

        make_current(&self.engine.context.cuda)?;
        let addresses = self.workspace.addresses(address);
        let (&[codes, counts], regions) = addresses.split_first_chunk().expect("the statuses come first");
        let statuses = StatusBuffers { codes, counts, vetoes: 0, posted: 0 };
        // SAFETY: the caller's promise, and the checks above.
        unsafe {
            if is_fresh {
                self.workspace.initialise(address, stream)?;
            }
            self.engine.enqueue(&Call { part, statuses, regions, ..Call::new(stream, &origins) })
        }
    }
}

impl fmt::Debug for CompiledPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CompiledPlan({}, by {})", self.spec, self.strategy())
    }
}
