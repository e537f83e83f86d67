//! What every call from C goes through: it keeps the caller's state, and turns errors and panics into codes.

use std::cell::RefCell;
use std::ffi::{CString, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;

use tribatch::Error;

use crate::arithmetic::KeptArithmetic;
use crate::constants::*;
use crate::cuda::KeptContext;

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

pub(crate) struct Failure {
    pub code: c_int,
    pub message: String,
}

impl Failure {
    pub fn new(code: c_int, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(TRIBATCH_INVALID_ARGUMENT, message)
    }

    pub fn capturing() -> Self {
        Self::invalid("a CUDA graph cannot capture this call")
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let code = match error {
            Error::Unsolved { .. } => TRIBATCH_UNSOLVED,
            Error::OutOfMemory { .. } => TRIBATCH_OUT_OF_MEMORY,
            Error::MissingLibrary { .. } | Error::NoDevice { .. } => TRIBATCH_NO_DEVICE,
            Error::Cuda { .. } => TRIBATCH_CUDA_FAILED,
            Error::OtherRank { .. } | Error::Transport { .. } => TRIBATCH_RANK_FAILED,
            Error::StreamIsCapturing { .. } => return Self::capturing(),
            _ => TRIBATCH_INVALID_ARGUMENT,
        };
        Self::new(code, error.to_string())
    }
}

pub(crate) fn non_null<T>(pointer: *const T, name: &str) -> Result<NonNull<T>> {
    let pointer = NonNull::new(pointer.cast_mut()).filter(|pointer| pointer.is_aligned());
    pointer.ok_or_else(|| Failure::invalid(format!("`{name}` is null or misaligned")))
}

pub(crate) fn non_negative(value: impl Into<i64>, name: &str) -> Result<usize> {
    let value = value.into();
    value.try_into().map_err(|_| Failure::invalid(format!("`{name}` cannot be {value}")))
}

thread_local! {
    static MESSAGE: RefCell<CString> = RefCell::default();
}

/// Runs the body of an exported function.
pub(crate) fn call(body: impl FnOnce() -> Result) -> c_int {
    let _arithmetic = KeptArithmetic::new();
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let _context = KeptContext::if_started();
        body()
    }));
    let Failure { code, message } = match outcome {
        Ok(Ok(())) => return TRIBATCH_SUCCESS,
        Ok(Err(failure)) => failure,
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            Failure::new(TRIBATCH_INTERNAL_ERROR, format!("a bug in tribatch: {}", text.unwrap_or("a panic")))
        }
    };
    // A call from an exit handler may come after the thread's storage has gone.
    let _ =
        MESSAGE.try_with(|last| last.replace(CString::new(message.replace('\0', " ")).unwrap_or_default()));
    code
}

/// The message of this thread's last call that did not succeed. It lasts until the next such call, and is never null.
#[unsafe(no_mangle)]
pub extern "C" fn tribatch_last_error() -> *const c_char {
    MESSAGE.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[test]
fn a_panic_becomes_a_code_and_spoils_only_its_own_handle() {
    use crate::handles::{self, Handle};
    struct Counter;
    impl Handle for Counter {
        type Object = u8;
        const NAME: &str = "counter";
    }

    let [spoilt, other] = [1, 2].map(handles::insert::<Counter>);
    let code = call(|| handles::with(spoilt, |count| panic!("the count is {count}")));
    // SAFETY: the message is a C string, and no call replaces it meanwhile.
    let message = unsafe { std::ffi::CStr::from_ptr(tribatch_last_error()) };
    assert_eq!((code, message), (TRIBATCH_INTERNAL_ERROR, c"a bug in tribatch: the count is 1"));
    assert_eq!(call(|| handles::with(spoilt, |_| Ok(()))), TRIBATCH_INTERNAL_ERROR);
    assert_eq!(call(|| handles::with(other, |_| Ok(()))), TRIBATCH_SUCCESS);
    assert_eq!(call(|| handles::remove(spoilt).map(drop)), TRIBATCH_SUCCESS);
}
