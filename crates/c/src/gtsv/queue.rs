//! The plans behind a cuSPARSE-shaped handle.
//!
//! A plan must not outlive its stream, while programs change a handle's stream freely and often destroy it first. So the
//! plans live on a stream of the handle's own, which events put in order with the caller's.

use std::ffi::{c_int, c_void};
use std::num::NonZeroUsize;

use lru::LruCache;
use tribatch::cudarc::driver::sys::{CUevent_wait_flags, CUstream, CUstreamCaptureStatus};
use tribatch::cudarc::driver::{CudaEvent, result};
use tribatch::{Device, ElementType, Error, Gpu, Plan};

use super::tribatchHandle_t;
use crate::arguments::{Array, tribatch_arguments};
use crate::boundary::{Failure, Result, call, non_negative, non_null};
use crate::constants::{TRIBATCH_IN_PLACE, TRIBATCH_PIVOTED};
use crate::problem::Description;
use crate::{cuda, handles};

const MOST_PLANS: NonZeroUsize = NonZeroUsize::new(16).unwrap();
/// Not zero, which some callers' allocators refuse.
const TOKEN_BYTES: usize = 128;

/// The sizes of one call.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Batch {
    element: ElementType,
    rows: usize,
    systems: usize,
    /// None if the systems are interleaved.
    pitch: Option<usize>,
    options: c_int,
}

impl Batch {
    pub fn interleaved(element: ElementType, algo: c_int, m: c_int, systems: c_int) -> Result<Self> {
        let options = match algo {
            0 => TRIBATCH_IN_PLACE,
            1 | 2 => TRIBATCH_IN_PLACE | TRIBATCH_PIVOTED,
            _ => return Err(Failure::invalid(format!("`algo` is 0, 1 or 2, not {algo}"))),
        };
        let (rows, systems) = (non_negative(m, "m")?, non_negative(systems, "batchCount")?);
        Ok(Self { element, rows, systems, pitch: None, options })
    }

    pub fn strided(element: ElementType, m: c_int, systems: c_int, pitch: c_int) -> Result<Self> {
        let batch = Self::interleaved(element, 0, m, systems)?;
        match pitch >= m {
            true => Ok(Self { pitch: Some(pitch as usize), ..batch }),
            false => Err(Failure::invalid(format!("`batchStride` is {pitch}, which is less than `m`, {m}"))),
        }
    }

    /// Strided batches share a plan with others of about their size. An interleaved one's strides depend on its size.
    fn planned(self) -> Self {
        Self { systems: self.pitch.map_or(self.systems, |_| self.systems.next_power_of_two()), ..self }
    }

    fn description(self) -> Result<Description> {
        let strides = self.pitch.map_or([1, self.systems as isize], |pitch| [pitch as isize, 1]);
        Description::new(Array::strided(self.element, &[self.systems, self.rows], &strides)?, 1, self.options)
    }
}

pub(crate) struct Queue {
    plans: LruCache<Batch, Plan<Gpu>>,
    gpu: Gpu,
    event: CudaEvent,
    callers_stream: usize,
    /// The failures of plans that are gone, and how many of all failures have been reported.
    evicted_failures: u64,
    counted: u64,
}

impl Queue {
    /// The driver must have been started.
    pub fn new() -> Result<Self> {
        // SAFETY: the stream is null.
        let device = unsafe { cuda::gpu_of(std::ptr::null_mut())? };
        // A context wrapper of its own, since a new stream turns on event tracking for all that share one.
        let gpu = Gpu::new(device.stream().context().ordinal())?.on_new_stream()?;
        let event = gpu.stream().context().new_event(None)?;
        Ok(Self {
            plans: LruCache::new(MOST_PLANS),
            gpu,
            event,
            callers_stream: 0,
            evicted_failures: 0,
            counted: 0,
        })
    }

    /// # Safety
    /// It must be null or a stream, whenever a solve is queued.
    pub unsafe fn set_stream(&mut self, stream: *mut c_void) -> Result {
        let own = self.gpu.stream().context();
        own.bind_to_thread()?;
        // SAFETY: the caller's promise.
        let gpu = unsafe { cuda::gpu_of(stream)? };
        if gpu.stream().context().ordinal() != own.ordinal() {
            return Err(Failure::invalid(format!("the stream is on {gpu}, and the handle on {}", self.gpu)));
        }
        self.callers_stream = stream.expose_provenance();
        Ok(())
    }

    pub fn take_failures(&mut self) -> Result<u64> {
        let mut total = self.evicted_failures;
        for (_, plan) in &self.plans {
            total += plan.failures()?;
        }
        Ok(total - std::mem::replace(&mut self.counted, total))
    }

    /// Makes sure of a plan for the batch, and gives the caller's stream.
    fn prepare(&mut self, batch: Batch) -> Result<CUstream> {
        let stream = std::ptr::with_exposed_provenance_mut(self.callers_stream);
        self.gpu.stream().context().bind_to_thread()?;
        // SAFETY: the promise of `set_stream`.
        if unsafe { result::stream::is_capturing(stream)? }
            != CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE
        {
            return Err(Failure::capturing());
        }
        let planned = batch.planned();
        if self.plans.get(&planned).is_some() {
            return Ok(stream);
        }
        let (problem, _) = planned.description()?.resolve()?;
        let problem = if planned.pitch.is_some() { problem.with_capacity_along(0) } else { problem };
        if self.plans.len() == MOST_PLANS.get() {
            self.evict()?;
        }
        let plan = loop {
            match self.gpu.plan(&problem) {
                Err(Error::OutOfMemory { .. }) if !self.plans.is_empty() => self.evict()?,
                outcome => break outcome?,
            }
        };
        self.plans.put(planned, plan);
        Ok(stream)
    }

    fn evict(&mut self) -> Result {
        self.evicted_failures += self.plans.pop_lru().map_or(Ok(0), |(_, plan)| plan.failures())?;
        Ok(())
    }

    /// # Safety
    /// As for `Arrays::bind`.
    unsafe fn solve(&mut self, batch: Batch, given: &tribatch_arguments) -> Result {
        let (callers, own) = (self.prepare(batch)?, self.gpu.stream().cu_stream());
        let plan = self.plans.get_mut(&batch.planned()).expect("it was just prepared");
        // SAFETY: both streams are of the event's context.
        let follow = |later, earlier| unsafe {
            result::event::record(self.event.cu_event(), earlier)?;
            result::stream::wait_event(
                later,
                self.event.cu_event(),
                CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT,
            )
        };
        let arrays = batch.description()?.arrays()?;
        // SAFETY: the caller's promise.
        unsafe {
            arrays.bind(&self.gpu, given, |arguments| {
                follow(own, callers)?;
                let outcome = plan.solve_with(arguments);
                follow(callers, own)?;
                Ok(outcome?)
            })
        }
    }
}

/// # Safety
/// The arrays must be null or hold what the batch reaches, until the solve has finished.
pub(crate) unsafe fn solve<T>(
    handle: tribatchHandle_t,
    batch: Result<Batch>,
    matrix: [*const T; 3],
    x: *mut T,
) -> c_int {
    let given = tribatch_arguments::in_place(matrix.map(<*const T>::cast), x.cast());
    // SAFETY: the caller's promise.
    call(|| handles::with(handle, |queue| unsafe { queue.solve(batch?, &given) }))
}

/// # Safety
/// `bytes` must be null or writable.
pub(crate) unsafe fn prepare(handle: tribatchHandle_t, batch: Result<Batch>, bytes: *mut usize) -> c_int {
    call(|| {
        let bytes = non_null(bytes, "bufferSizeInBytes")?;
        handles::with(handle, |queue| queue.prepare(batch?))?;
        // SAFETY: the caller's promise.
        unsafe { bytes.write(TOKEN_BYTES) };
        Ok(())
    })
}
