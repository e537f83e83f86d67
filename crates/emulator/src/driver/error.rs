//! Error codes, and the faults that fail the whole process.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::num::NonZeroU32;
use std::sync::Once;

/// A `CUresult` that is not success.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Code(NonZeroU32);

/// A `CUresult`: Rust guarantees that it is passed as one integer, with 0 for `Ok`.
pub type Status = Result<(), Code>;

macro_rules! codes {
    ($($name:ident = $number:literal,)*) => {
        impl Code {
            $(pub const $name: Self = Self(NonZeroU32::new($number).unwrap());)*

            fn name(self) -> &'static CStr {
                let name = match self {
                    $(Self::$name => concat!("CUDA_ERROR_", stringify!($name), "\0"),)*
                    _ => "CUDA_ERROR_UNKNOWN\0",
                };
                CStr::from_bytes_with_nul(name.as_bytes()).expect("it ends with a NUL")
            }
        }
    };
}

codes! {
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    NO_DEVICE = 100,
    INVALID_DEVICE = 101,
    INVALID_IMAGE = 200,
    INVALID_CONTEXT = 201,
    INVALID_HANDLE = 400,
    ILLEGAL_STATE = 401,
    NOT_FOUND = 500,
    ILLEGAL_ADDRESS = 700,
    LAUNCH_TIMEOUT = 702,
    ILLEGAL_INSTRUCTION = 715,
    MISALIGNED_ADDRESS = 716,
    LAUNCH_FAILED = 719,
    NOT_SUPPORTED = 801,
    STREAM_CAPTURE_UNSUPPORTED = 900,
    INVALID_CLUSTER_SIZE = 912,
}

/// The exit status of a process in which there was a fault.
const FAULTED: i32 = 70;

thread_local! {
    static LAST_FAULT: RefCell<Option<(Code, &'static CStr)>> = const { RefCell::new(None) };
}

impl Code {
    /// Reports what no correct program does. The process will fail even if it ignores the code, as a destructor or
    /// a tuner may. Unlike a real context, this one goes on working, so that other tests keep their own results.
    pub fn fault(self, report: &str) -> Self {
        extern "C" fn fail() {
            eprintln!("emulator: failing the process for the faults above");
            // SAFETY: it only ends the process, which is ending.
            unsafe { libc::_exit(FAULTED) }
        }
        static FAILS: Once = Once::new();
        // SAFETY: this library is never unloaded.
        FAILS.call_once(|| _ = unsafe { libc::atexit(fail) });
        eprintln!("emulator: {report}");
        let summary = CString::new(report.lines().next().unwrap_or_default()).unwrap_or_default();
        LAST_FAULT.set(Some((self, Box::leak(summary.into_boxed_c_str()))));
        self
    }

    pub fn unless(self, holds: bool) -> Status {
        if holds { Ok(()) } else { Err(self) }
    }
}

#[unsafe(no_mangle)]
extern "C" fn cuGetErrorName(status: Status, name: &mut *const c_char) -> Status {
    *name = status.err().map_or(c"CUDA_SUCCESS", Code::name).as_ptr();
    Ok(())
}

/// Describes this thread's last fault, if the code is that fault's.
#[unsafe(no_mangle)]
extern "C" fn cuGetErrorString(status: Status, text: &mut *const c_char) -> Status {
    match LAST_FAULT.with_borrow(|fault| *fault) {
        Some((code, summary)) if status == Err(code) => *text = summary.as_ptr(),
        _ => cuGetErrorName(status, text)?,
    }
    Ok(())
}
