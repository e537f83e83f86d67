//! Chunks through the device. One stream brings the inputs of the next, while the `Gpu`'s own solves a chunk and
//! sends its answers back.

use cudarc::driver::sys::{CUdeviceptr, CUstream};
use cudarc::driver::{CudaEvent, result};
use rayon::prelude::*;

use super::chunks::{Chunks, Form};
use super::copier::Direction::{ToDevice, ToHost};
use super::copier::{Copier, HostPlace, Stages};
use super::events::{record, wait};
use super::pinned::is_pinned;
use super::transfer::Transfer;
use crate::Operand::{Rhs, Solution};
use crate::cpu::HostPointer;
use crate::cuda::Gpu;
use crate::cuda::driver::{OrError, PrivateStream};
use crate::cuda::memory::Scratch;
use crate::cuda::solve::GpuSolver;
use crate::device::Solver;
use crate::error::try_vec;
use crate::problem::{Bound, Given, Operands, Spec};
use crate::{Accuracy, Device, Error, Operand, Result, Statuses, Strategy};

const SLOTS: usize = 2;

pub(super) struct Pipeline {
    gpu: Gpu,
    /// The stream that inputs arrive on.
    upload: PrivateStream,
    device: ChunkBuffers,
    stages: Stages,
    /// The status of each system, and the repairs in each chunk. Both are empty if the plan is unchecked.
    codes: Vec<u8>,
    repairs: Vec<u64>,
}

/// What chunks of one size need on the device.
struct ChunkBuffers {
    chunks: Chunks,
    /// One for each form.
    solvers: Vec<GpuSolver>,
    slots: Vec<Slot>,
}

/// The arrays of one chunk.
struct Slot {
    /// In place, there is none for the right-hand side.
    arrays: Given<Scratch>,
    filled: CudaEvent,
    emptied: CudaEvent,
}

impl Pipeline {
    /// The spec must not be empty.
    pub fn new(gpu: &Gpu, spec: &Spec, device_bytes: usize) -> Result<Self> {
        gpu.enter()?;
        let upload = PrivateStream::new(gpu.stream().context())?;
        let (mut systems, mut slots) = (Chunks::best_size(spec), SLOTS);
        let device = loop {
            match ChunkBuffers::new(gpu, Chunks::new(spec, systems)?, slots, device_bytes) {
                Err(Error::OutOfMemory { .. }) if systems > 1 => systems /= 2,
                Err(Error::OutOfMemory { .. }) if slots > 1 => slots = 1,
                device => break device?,
            }
        };
        let is_checked = usize::from(spec.accuracy != Accuracy::Unchecked);
        let largest_transfer = device.slots[0].arrays.values().map(Scratch::len).max().unwrap_or(0);
        Ok(Self {
            gpu: gpu.clone(),
            upload,
            stages: Stages::new(gpu, largest_transfer)?,
            codes: try_vec(0, is_checked * spec.batch)?,
            repairs: try_vec(0, is_checked * device.chunks.count())?,
            device,
        })
    }

    /// # Safety
    /// The buffers were bound to the spec that this was made for and are still borrowed, the solution exclusively.
    pub unsafe fn solve(&mut self, buffers: &Given<Bound<HostPointer>>) -> Result<()> {
        // The slots were allocated in the order of this stream, and the upload stream knows nothing of that.
        self.gpu.synchronize()?;
        let (main, upload) = (self.gpu.stream().cu_stream(), self.upload.cu_stream());
        let places = buffers
            .map(|_, buffer| HostPlace { address: buffer.origin_pointer().0, is_pinned: is_pinned(buffer) })
            .with_rhs();
        let [codes, repairs] = [self.codes.as_mut_ptr(), self.repairs.as_mut_ptr().cast()]
            .map(|address| HostPlace { address, is_pinned: false });
        let (ChunkBuffers { chunks, solvers, slots }, one_count) =
            (&self.device, Transfer::contiguous(size_of::<u64>()));
        // What each slot holds of each input, so that a shared one is not sent again.
        let mut held = vec![places.first.map(|_, _| None); SLOTS * places.sides().count()];

        let _in_flight = InFlight([upload, main]);
        let mut copier = Copier::new(&mut self.stages);
        // SAFETY: the context is current. The chunks lie in the buffers and in `codes`, which outlive the copies,
        // and no two share a solution. Slots hold any form, and their events keep the two streams apart.
        unsafe {
            for (index, chunk) in chunks.iter().enumerate() {
                let (slot, held) =
                    (&slots[index % slots.len()], held[index % slots.len()..].iter_mut().step_by(SLOTS));
                let (form, solver) = (&chunks.forms[chunk.form], &solvers[chunk.form]);
                let origins = Given { scalars: buffers.scalars, ..slot.origins() };
                let host = |side: &Operands<HostPlace>, operand: Operand| {
                    side[operand].offset(chunk.offsets[operand])
                };
                // Whole rows come back, so those outside a range must go there first.
                let sends_solution = form.spec.form.is_ranged() && !form.spec.in_place;

                wait(upload, &slot.emptied)?;
                for ((side, origins), held) in places.sides().zip(origins.sides()).zip(held) {
                    for (operand, _) in
                        side.iter().filter(|&(operand, _)| operand != Solution || sends_solution)
                    {
                        let wanted = (chunk.form, chunk.offsets[operand]);
                        if held[operand].replace(wanted) != Some(wanted) {
                            copier.copy(
                                ToDevice,
                                &form.arrays[operand],
                                host(side, operand),
                                origins[operand],
                                upload,
                            )?;
                        }
                    }
                }
                record(&slot.filled, upload)?;

                wait(main, &slot.filled)?;
                solver.enqueue(main, None, &origins, None)?;
                for (side, origins) in places.sides().zip(origins.sides()) {
                    copier.copy(
                        ToHost,
                        &form.arrays[Solution],
                        host(side, Solution),
                        origins[Solution],
                        main,
                    )?;
                }
                record(&slot.emptied, main)?;
                if form.spec.accuracy != Accuracy::Unchecked {
                    let buffers = solver.statuses.buffers();
                    copier.copy(
                        ToHost,
                        &form.statuses,
                        codes.offset(chunk.first_status as isize),
                        buffers.codes,
                        main,
                    )?;
                    let count = repairs.offset((index * one_count.bytes()) as isize);
                    copier.copy(ToHost, &one_count, count, buffers.repaired(), main)?;
                }
            }
            copier.deliver()?;
        }
        self.gpu.stream().synchronize().or_error()
    }

    pub fn statuses(&self) -> Result<Statuses> {
        Statuses::decode(self.codes.iter().copied(), self.repairs.iter().sum::<u64>() as usize)
    }

    pub fn strategy(&self) -> Strategy {
        self.device.solvers[0].strategy()
    }

    pub fn device_bytes(&self) -> usize {
        self.device.bytes()
    }

    pub fn chunk_count(&self) -> usize {
        self.device.chunks.count()
    }
}

impl ChunkBuffers {
    fn new(gpu: &Gpu, chunks: Chunks, most_slots: usize, most_bytes: usize) -> Result<Self> {
        let check = |bytes| if bytes <= most_bytes { Ok(()) } else { Err(Error::OutOfMemory { bytes }) };
        let (full, slots) = (&chunks.forms[0], most_slots.min(chunks.count()));
        let arrays = full.arrays.iter().filter(|&(operand, _)| !(full.spec.in_place && operand == Rhs));
        let mut sizes = Given::of(arrays.map(|(operand, transfer)| (operand, transfer.bytes())).collect());
        let of_side = sizes
            .iter()
            .filter(|(operand, _)| !operand.is_of_matrix())
            .map(|(operand, &bytes)| (operand, bytes));
        sizes.later_sides = vec![of_side.collect(); full.spec.form.sides - 1];
        // Before anything is compiled for a size that cannot fit.
        check(
            sizes
                .sides()
                .flat_map(Operands::values)
                .copied()
                .fold(0, usize::saturating_add)
                .saturating_mul(slots),
        )?;
        // Kernels are loaded first, since that too needs memory and smaller chunks would not be tried for it.
        let solvers = chunks.forms.par_iter().map(|Form { spec, .. }| GpuSolver::new(gpu, spec));
        let solvers = solvers.collect::<Result<_>>()?;
        let slots = (0..slots).map(|_| Slot::new(gpu, &sizes)).collect::<Result<_>>()?;
        let device = Self { chunks, solvers, slots };
        check(device.bytes()).map(|()| device)
    }

    fn bytes(&self) -> usize {
        let arrays = self
            .slots
            .iter()
            .flat_map(|slot| slot.arrays.sides().flat_map(Operands::values))
            .map(Scratch::len);
        arrays.chain(self.solvers.iter().map(Solver::scratch_bytes)).sum()
    }
}

impl Slot {
    fn new(gpu: &Gpu, sizes: &Given<usize>) -> Result<Self> {
        let event = || gpu.stream().context().new_event(None).or_error();
        let arrays = sizes.try_map(|_, &bytes| Scratch::new(gpu, bytes))?;
        Ok(Self { arrays, filled: event()?, emptied: event()? })
    }

    fn origins(&self) -> Given<CUdeviceptr> {
        self.arrays.map(|_, array| array.address()).with_rhs()
    }
}

/// Waits for streams when it is dropped, so that no copy outlives the caller's borrow however a solve ends.
struct InFlight([CUstream; 2]);

impl Drop for InFlight {
    fn drop(&mut self) {
        for stream in self.0 {
            // SAFETY: the pipeline's streams outlive its solve. A wait fails only once the context does no more.
            let _ = unsafe { result::stream::synchronize(stream) };
        }
    }
}
