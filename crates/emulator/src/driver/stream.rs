//! Streams and events.

use std::ffi::{c_int, c_uint};
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::time::Instant;

use super::context::{PRIMARY, require_context};
use super::error::{Code, Status};
use super::graph::Graph;
use super::handles::{FIRST_HANDLE, Handle, Handles};

/// Each has the graph that it is capturing, if any.
pub static STREAMS: Handles<Option<Graph>> = Handles::new("a stream");
/// Each has the time at which it was last recorded.
pub static EVENTS: Handles<Option<Instant>> = Handles::new("an event");

pub fn is_capturing(stream: Handle) -> Result<bool, Code> {
    require_context()?;
    if stream < FIRST_HANDLE { Ok(false) } else { STREAMS.with(stream, |capture| capture.is_some()) }
}

/// Does the work now, unless the stream is capturing.
pub fn submit(stream: Handle, work: impl Fn() -> Status + Send + Sync + 'static) -> Status {
    if !is_capturing(stream)? {
        return work();
    }
    STREAMS.with(stream, |capture| capture.get_or_insert_default().push(Arc::new(work)))
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamCreate(stream: &mut MaybeUninit<Handle>, _flags: c_uint) -> Status {
    require_context()?;
    stream.write(STREAMS.insert(None));
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamCreateWithPriority(
    stream: &mut MaybeUninit<Handle>,
    flags: c_uint,
    _: c_int,
) -> Status {
    cuStreamCreate(stream, flags)
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamDestroy_v2(stream: Handle) -> Status {
    STREAMS.remove(stream).map(drop)
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamGetCtx(stream: Handle, context: &mut Handle) -> Status {
    *context = PRIMARY;
    if stream < FIRST_HANDLE { require_context() } else { STREAMS.with(stream, |_| ()) }
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamSynchronize(stream: Handle) -> Status {
    Code::STREAM_CAPTURE_UNSUPPORTED.unless(!is_capturing(stream)?)
}

#[unsafe(no_mangle)]
extern "C" fn cuStreamWaitEvent(stream: Handle, event: Handle, _flags: c_uint) -> Status {
    // cudarc makes a buffer's own stream wait as it drops the buffer, on whatever thread.
    if stream < FIRST_HANDLE {
        require_context()?;
    }
    cuEventQuery(event)
}

#[unsafe(no_mangle)]
extern "C" fn cuLaunchHostFunc(stream: Handle, function: extern "C" fn(usize), argument: usize) -> Status {
    submit(stream, move || {
        function(argument);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn cuEventCreate(event: &mut MaybeUninit<Handle>, _flags: c_uint) -> Status {
    require_context()?;
    event.write(EVENTS.insert(None));
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuEventDestroy_v2(event: Handle) -> Status {
    EVENTS.remove(event).map(drop)
}

#[unsafe(no_mangle)]
extern "C" fn cuEventRecord(event: Handle, stream: Handle) -> Status {
    submit(stream, move || EVENTS.with(event, |time| *time = Some(Instant::now())))
}

#[unsafe(no_mangle)]
extern "C" fn cuEventQuery(event: Handle) -> Status {
    EVENTS.with(event, |_| ())
}

#[unsafe(no_mangle)]
extern "C" fn cuEventSynchronize(event: Handle) -> Status {
    cuEventQuery(event)
}

#[unsafe(no_mangle)]
extern "C" fn cuEventElapsedTime_v2(milliseconds: &mut f32, start: Handle, end: Handle) -> Status {
    let time_of = |event| EVENTS.with(event, |time| *time)?.ok_or(Code::INVALID_HANDLE);
    *milliseconds = (time_of(end)? - time_of(start)?).as_secs_f32() * 1e3;
    Ok(())
}
