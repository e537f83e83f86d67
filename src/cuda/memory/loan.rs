//! Keeps cudarc's events true for scratch that a plan shows to its caller, such as the statuses.

use std::sync::atomic::{AtomicBool, Ordering};

use cudarc::driver::sys::{CUevent, CUevent_wait_flags::CU_EVENT_WAIT_DEFAULT};
use cudarc::driver::{CudaSlice, CudaStream, DevicePtr, DevicePtrMut, DriverError, SyncOnDrop, result};

/// The events of a slice. cudarc records a write only through an exclusive borrow, but a graph writes the results
/// of plans that it shares.
///
/// Until the slice has been lent, and while the context has one stream, nothing is waited for or recorded.
pub(crate) struct Loan {
    /// `None` where cudarc is not tracking events.
    events: Option<Events>,
    has_begun: AtomicBool,
}

#[derive(Clone, Copy)]
struct Events {
    read: CUevent,
    write: CUevent,
}

// SAFETY: the driver's events may be used from any thread.
unsafe impl Send for Events {}
// SAFETY: as above.
unsafe impl Sync for Events {}

impl Loan {
    /// # Safety
    /// The slice must live for as long as the loan is used.
    pub unsafe fn of(slice: &mut CudaSlice<u8>) -> Self {
        let stream = slice.stream().clone();
        let read = event_of(slice.device_ptr(&stream).1);
        let write = event_of(slice.device_ptr_mut(&stream).1);
        Self { events: read.zip(write).map(|(read, write)| Events { read, write }), has_begun: false.into() }
    }

    pub fn begin(&self) {
        self.has_begun.store(true, Ordering::Release);
    }

    pub fn is_tracked(&self, stream: &CudaStream) -> bool {
        self.events(stream).is_some()
    }

    /// Makes the stream wait for the borrower's reads. Its context must be current.
    pub fn wait_for_reads(&self, stream: &CudaStream) -> Result<(), DriverError> {
        // SAFETY: the event lives as long as the slice.
        self.events(stream).map_or(Ok(()), |Events { read, .. }| unsafe {
            result::stream::wait_event(stream.cu_stream(), read, CU_EVENT_WAIT_DEFAULT)
        })
    }

    /// Makes the borrower's reads wait for all that is queued on the stream. Its context must be current.
    pub fn record_write(&self, stream: &CudaStream) -> Result<(), DriverError> {
        // SAFETY: as above.
        self.events(stream).map_or(Ok(()), |Events { write, .. }| unsafe {
            result::event::record(write, stream.cu_stream())
        })
    }

    fn events(&self, stream: &CudaStream) -> Option<Events> {
        let is_lent = self.has_begun.load(Ordering::Acquire);
        self.events.filter(|_| is_lent && stream.context().is_managing_stream_synchronization())
    }
}

/// The event that a guard would have recorded.
fn event_of(mut guard: SyncOnDrop<'_>) -> Option<CUevent> {
    match &mut guard {
        SyncOnDrop::Record(target) => target.take().map(|(event, _)| event.cu_event()),
        SyncOnDrop::Sync(_) => None,
    }
}
