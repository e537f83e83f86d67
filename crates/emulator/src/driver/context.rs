//! The primary context: which threads have it current, and what is left in it when it goes.

use std::cell::Cell;
use std::ffi::{c_int, c_uint};
use std::sync::Mutex;

use super::error::{Code, Status};
use super::handles::Handle;
use super::{graph, memory, module, stream};
use crate::lock;

pub const PRIMARY: Handle = 1;

static OWNERS: Mutex<usize> = Mutex::new(0);

thread_local! {
    static CURRENT: Cell<Handle> = const { Cell::new(0) };
}

pub fn require_context() -> Status {
    match CURRENT.get() {
        PRIMARY => Ok(()),
        _ => Err(Code::INVALID_CONTEXT.fault("a call needs a context, and its thread has none current")),
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuInit(_flags: c_uint) -> Status {
    let is_hidden = std::env::var("CUDA_VISIBLE_DEVICES").is_ok_and(|devices| !devices.starts_with('0'));
    Code::NO_DEVICE.unless(!is_hidden)
}

#[unsafe(no_mangle)]
extern "C" fn cuDriverGetVersion(version: &mut c_int) -> Status {
    *version = 13_000;
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRetain(context: &mut Handle, _device: c_int) -> Status {
    *lock(&OWNERS) += 1;
    *context = PRIMARY;
    Ok(())
}

/// Whatever owns a resource also owns the context. So what outlives the last owner has been leaked.
#[unsafe(no_mangle)]
extern "C" fn cuDevicePrimaryCtxRelease_v2(_device: c_int) -> Status {
    let mut owners = lock(&OWNERS);
    *owners = owners.checked_sub(1).ok_or(Code::INVALID_CONTEXT)?;
    if *owners == 0 {
        let leaks = [
            memory::take_leaks(),
            module::MODULES.take_leaks(),
            stream::STREAMS.take_leaks(),
            stream::EVENTS.take_leaks(),
            graph::GRAPHS.take_leaks(),
            crate::cusparse::HANDLES.take_leaks(),
        ]
        .concat();
        if !leaks.is_empty() {
            Code::ILLEGAL_STATE.fault(&format!("leaked: {}", leaks.join(", ")));
        }
    }
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetCurrent(context: &mut Handle) -> Status {
    *context = CURRENT.get();
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSetCurrent(context: Handle) -> Status {
    CURRENT.set(context);
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxGetDevice(device: &mut c_int) -> Status {
    *device = 0;
    require_context()
}

#[unsafe(no_mangle)]
extern "C" fn cuCtxSynchronize() -> Status {
    require_context()
}
