//! Copies between host arrays and the device that never hold up the host for long: direct where the memory is
//! pinned, and otherwise piece by piece through a ring of pinned stages.

use cudarc::driver::CudaEvent;
use cudarc::driver::sys::{self, CUdeviceptr, CUmemorytype, CUstream};

use super::PinnedArray;
use super::events::record;
use super::transfer::{Piece, Rectangle, Transfer};
use crate::cpu::reorder::copy_along;
use crate::cuda::Gpu;
use crate::cuda::driver::{OrError, make_current};
use crate::reorder::Traversal;
use crate::{ElementType, Result};

/// About the pieces of a chunk, so that the host fills stages while earlier ones are on their way.
const STAGES: usize = 8;
/// Enough for many threads to share.
const MOST_STAGE_BYTES: usize = 4 << 20;
const STAGE_ALIGNMENT: usize = 256;

/// The origin of an array on the host.
#[derive(Clone, Copy)]
pub(super) struct HostPlace {
    pub address: *mut u8,
    pub is_pinned: bool,
}

impl HostPlace {
    pub fn offset(self, bytes: isize) -> Self {
        Self { address: self.address.wrapping_offset(bytes), ..self }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    ToDevice,
    ToHost,
}

pub(super) struct Stages {
    gpu: Gpu,
    memory: PinnedArray<u8>,
    stage_bytes: usize,
    /// Each follows the latest copy from or to its stage.
    copied: Vec<CudaEvent>,
}

impl Stages {
    pub fn new(gpu: &Gpu, largest_transfer: usize) -> Result<Self> {
        let stage_bytes = largest_transfer.min(MOST_STAGE_BYTES).next_multiple_of(STAGE_ALIGNMENT);
        let events = (0..STAGES).map(|_| gpu.stream().context().new_event(None).or_error());
        Ok(Self {
            gpu: gpu.clone(),
            // SAFETY: a stage is not used until the copy that it was last given to has ended.
            memory: unsafe { gpu.pinned_zeros(STAGES * stage_bytes)? },
            stage_bytes,
            copied: events.collect::<Result<_>>()?,
        })
    }
}

/// The copies of one solve.
pub(super) struct Copier<'a> {
    stages: &'a mut Stages,
    next: usize,
    /// For each stage: what is arriving there from the device, and where it belongs.
    due: [Option<(Transfer, HostPlace)>; STAGES],
}

impl<'a> Copier<'a> {
    pub fn new(stages: &'a mut Stages) -> Self {
        Self { stages, next: 0, due: Default::default() }
    }

    /// Queues a copy. One to the host is complete only after `deliver` and a wait for the stream.
    ///
    /// # Safety
    /// The context must be current. Both sides must hold the transfer's elements, aligned, and nothing else may
    /// write the source or use the target until the copy is complete.
    pub unsafe fn copy(
        &mut self,
        direction: Direction,
        transfer: &Transfer,
        host: HostPlace,
        device: CUdeviceptr,
        stream: CUstream,
    ) -> Result<()> {
        if transfer.bytes() == 0 {
            return Ok(());
        }
        if let Some(mut rectangles) = transfer.rectangles().filter(|_| host.is_pinned) {
            // SAFETY: the rectangles make up the transfer.
            return rectangles
                .try_for_each(|each| unsafe { queue(direction, each, host.address, device, stream) });
        }
        for Piece { host_offset, device_offset, transfer } in transfer.pieces(self.stages.stage_bytes) {
            let (host, width) = (host.offset(host_offset), transfer.bytes());
            let whole = Rectangle { host_offset: 0, device_offset, width, host_pitch: width, rows: 1 };
            // SAFETY: the pieces make up the transfer. Each fits a stage, which is idle once it has been taken.
            unsafe {
                let (stage, staged) = self.take_stage()?;
                match direction {
                    Direction::ToDevice => {
                        self.copy_on_host(&transfer.walk_to_device(), transfer.element, host.address, staged)?
                    }
                    Direction::ToHost => self.due[stage] = Some((transfer, host)),
                }
                queue(direction, whole, staged, device, stream)?;
                record(&self.stages.copied[stage], stream)?;
            }
        }
        Ok(())
    }

    /// Waits for all that passes through the stages, and puts it in its place.
    ///
    /// # Safety
    /// The promises made to `copy` must still hold.
    pub unsafe fn deliver(mut self) -> Result<()> {
        // SAFETY: the caller's promise.
        (0..STAGES).try_for_each(|_| unsafe { self.take_stage() }.map(drop))
    }

    /// Waits for the stage that was used longest ago, and empties it.
    ///
    /// # Safety
    /// As for `deliver`.
    unsafe fn take_stage(&mut self) -> Result<(usize, *mut u8)> {
        let stage = self.next;
        self.next = (stage + 1) % STAGES;
        self.stages.copied[stage].synchronize().or_error()?;
        let staged = self.stages.memory.start().wrapping_add(stage * self.stages.stage_bytes);
        if let Some((transfer, host)) = self.due[stage].take() {
            // SAFETY: the piece has arrived, and its place was promised to `copy`.
            unsafe { self.copy_on_host(&transfer.walk_to_host(), transfer.element, staged, host.address)? };
        }
        Ok((stage, staged))
    }

    /// While this thread waits for rayon's others it may take up another of the caller's conversions, on another GPU. So
    /// the context is made current again.
    ///
    /// # Safety
    /// As for `copy_along`.
    unsafe fn copy_on_host(
        &self,
        traversal: &Traversal,
        element: ElementType,
        from: *mut u8,
        to: *mut u8,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { copy_along(traversal, element, from, to) };
        make_current(self.stages.gpu.stream().context())
    }
}

/// # Safety
/// As for `Copier::copy`, for the rectangle.
unsafe fn queue(
    direction: Direction,
    Rectangle { host_offset, device_offset, width, host_pitch, rows }: Rectangle,
    host: *mut u8,
    device: CUdeviceptr,
    stream: CUstream,
) -> Result<()> {
    let (host, device) =
        (host.wrapping_offset(host_offset).cast::<std::ffi::c_void>(), device + device_offset);
    let on_host = (CUmemorytype::CU_MEMORYTYPE_HOST, host, 0, host_pitch);
    let on_device = (CUmemorytype::CU_MEMORYTYPE_DEVICE, std::ptr::null_mut(), device, width);
    let (from, to) =
        if direction == Direction::ToDevice { (on_host, on_device) } else { (on_device, on_host) };
    let copy = sys::CUDA_MEMCPY2D {
        srcXInBytes: 0,
        srcY: 0,
        srcMemoryType: from.0,
        srcHost: from.1,
        srcDevice: from.2,
        srcArray: std::ptr::null_mut(),
        srcPitch: from.3,
        dstXInBytes: 0,
        dstY: 0,
        dstMemoryType: to.0,
        dstHost: to.1,
        dstDevice: to.2,
        dstArray: std::ptr::null_mut(),
        dstPitch: to.3,
        WidthInBytes: width,
        Height: rows,
    };
    // SAFETY: the caller's promise. A single row may be wider than any pitch, so it is no rectangle to the driver.
    let code = unsafe {
        match (rows, direction) {
            (1, Direction::ToDevice) => sys::cuMemcpyHtoDAsync_v2(device, host, width, stream),
            (1, Direction::ToHost) => sys::cuMemcpyDtoHAsync_v2(host, device, width, stream),
            _ => sys::cuMemcpy2DAsync_v2(&copy, stream),
        }
    };
    code.result().or_error()
}
