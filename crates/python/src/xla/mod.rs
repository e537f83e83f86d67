//! The handlers that XLA calls for JAX. A call's one attribute says what to do, and its buffers give the shapes. So a
//! compiled program needs nothing from the process that traced it.

mod abi;

use std::ffi::CString;
use std::panic::catch_unwind;
use std::slice;

use serde::Deserialize;
use tribatch::Layout;
use tribatch::num_complex::Complex64;

use crate::array::Array;
use crate::convert::{Convert, Steps};
use crate::cuda::Stream;
use crate::error::Error;
use crate::systems::{Call, Form, Systems};
use abi::{Allocate, Buffers, Failure, Frame, Free, GetStream, Headed, NewError};

type Handler = unsafe extern "C" fn(*const Headed<Frame>) -> Failure;

pub const HANDLERS: [Handler; 2] = [handle::<false>, handle::<true>];

/// XLA refuses a handler that claims a newer version than its own.
const VERSION: [i32; 2] = [0, 1];
const WORKSPACE_ALIGNMENT: usize = 256;
/// The most that XLA's allocator promises.
const XLA_ALIGNMENT: usize = 16;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Job {
    Solve(Form, [f64; 4]),
    Convert(Steps),
}

enum Fault {
    Own(Error),
    Xla(Failure),
}

impl<E: Into<Error>> From<E> for Fault {
    fn from(error: E) -> Self {
        Self::Own(error.into())
    }
}

fn checked(failure: Failure) -> Result<(), Fault> {
    if failure.is_null() { Ok(()) } else { Err(Fault::Xla(failure)) }
}

/// # Safety
/// XLA must be the caller, on a GPU exactly if `ON_GPU`.
unsafe extern "C" fn handle<const ON_GPU: bool>(frame: *const Headed<Frame>) -> Failure {
    // SAFETY: XLA gives a whole frame, or one with just the extension that asks for metadata.
    unsafe {
        let extension = (*frame).extension;
        if !extension.is_null() && (*extension).kind == abi::METADATA {
            let metadata = (*extension).metadata;
            ((*metadata).version, (*metadata).traits) = (Headed::new(VERSION), 0);
            return std::ptr::null_mut();
        }
        let frame = &(*frame).fields;
        let (message, code) = match catch_unwind(|| run(frame, ON_GPU)) {
            Ok(Ok(())) => return std::ptr::null_mut(),
            Ok(Err(Fault::Xla(failure))) => return failure,
            Ok(Err(Fault::Own(error))) => (format!("tribatch: {error}"), abi::INVALID_ARGUMENT),
            Err(_) => ("tribatch panicked".to_owned(), abi::INTERNAL_ERROR),
        };
        let message = CString::new(message).unwrap_or_default();
        ((*frame.api).fields.new_error)(&mut Headed::new(NewError { message: message.as_ptr(), code }))
    }
}

/// The arrays, and their addresses.
///
/// # Safety
/// They must be those of a frame.
unsafe fn arrays_of(buffers: &Buffers) -> Result<(Vec<Array>, Vec<usize>), Error> {
    // SAFETY: the caller's promise.
    let array = |index| unsafe {
        let buffer = &(**buffers.items.add(index)).fields;
        let shape: Vec<_> = (0..buffer.rank as usize).map(|axis| *buffer.shape.add(axis) as usize).collect();
        let element =
            abi::element_of(buffer.dtype).ok_or(Error::Runtime("an array's type is not supported"))?;
        Ok((Array { element, layout: Layout::c_order(&shape)? }, buffer.address))
    };
    (0..buffers.count as usize).map(array).collect()
}

/// # Safety
/// As for `handle`.
unsafe fn run(frame: &Frame, on_gpu: bool) -> Result<(), Fault> {
    let (attributes, context, malformed) =
        (&frame.attributes.fields, frame.context, Error::Runtime("the call is malformed"));
    // SAFETY: XLA keeps the frame and its buffers, which are dense and apart, and orders all use of them on its stream.
    unsafe {
        if attributes.count != 1 || *attributes.kinds != abi::STRING {
            return Err(malformed.into());
        }
        let job = serde_json::from_slice(slice::from_raw_parts(
            (**attributes.items).start,
            (**attributes.items).len,
        ))?;
        let (api, mut asked) = (&(*frame.api).fields, Headed::new(GetStream { context, stream: 0 }));
        let stream = match on_gpu {
            true => checked((api.get_stream)(&mut asked))
                .and_then(|()| Ok(Some(Stream::of_handle(asked.fields.stream)?)))?,
            false => None,
        };
        let ((inputs, read), (outputs, written)) =
            (arrays_of(&frame.inputs.fields)?, arrays_of(&frame.outputs.fields)?);
        let (systems, scalars, statuses) = match (job, &inputs[..], &outputs[..]) {
            (Job::Convert(steps), &[input], &[output]) => {
                return Ok(Convert::of(&steps, input, output)?.run_at(read[0], written[0], stream)?);
            }
            (Job::Solve(form, scalars), _, &[x, statuses]) => {
                (Systems::new(&form, &inputs, x, false)?, scalars, statuses)
            }
            _ => return Err(malformed.into()),
        };
        let statuses = if statuses.layout.buffer_len() == 0 { 0 } else { written[1] };
        let call = Call {
            inputs: &read,
            x: written[0],
            statuses,
            scalars: [0, 2].map(|at| Complex64::new(scalars[at], scalars[at + 1])),
        };
        let Some(stream) = stream else { return Ok(systems.solve_on_cpu(&call)?) };

        // XLA reuses freed memory only in the order of its stream.
        let plan = systems.compiled(stream.ordinal)?;
        let bytes = plan.workspace_bytes() + WORKSPACE_ALIGNMENT;
        let mut scratch = Headed::new(Allocate { context, bytes, alignment: XLA_ALIGNMENT, address: 0 });
        checked((api.allocate)(&mut scratch))?;
        let address = scratch.fields.address;
        let queued = systems.enqueue(&plan, &call, stream, address.next_multiple_of(WORKSPACE_ALIGNMENT));
        checked((api.free)(&mut Headed::new(Free { context, bytes, address })))?;
        Ok(queued?)
    }
}
