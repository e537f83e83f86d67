//! A GPU on the host, for tribatch's tests. docs/testing.md says how to use it, and what it cannot see.
//!
//! One shared library answers to the names of NVRTC, the CUDA driver and cuSPARSE. `nvrtc` compiles a kernel for
//! the host, with a call before every access to memory. `driver` keeps the handles and the memory, and `machine`
//! runs a launch, each thread as a fiber.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

mod card;
mod cusparse;
mod driver;
mod machine;
mod nvrtc;

use std::ffi::{CStr, c_char};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// What fresh memory holds, over and over. It is a NaN in every floating-point type, and no flag's resting value.
const POISON: u16 = 0x7ff5;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A whole number from the environment.
fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name)
        .map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

/// # Safety
/// `text` must be a C string.
unsafe fn string(text: *const c_char) -> String {
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}
