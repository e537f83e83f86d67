//! The caller's floating-point environment, which is set aside during a call.

use std::ffi::c_int;

/// Room for any Linux platform's `fenv_t`.
type Environment = [u64; 16];

unsafe extern "C" {
    fn fegetenv(environment: *mut Environment) -> c_int;
    fn fesetenv(environment: *const Environment) -> c_int;
}

/// Fortran programs often trap NaNs or flush subnormals, and the solvers need neither to happen. Threads that start
/// meanwhile inherit the default too.
pub(crate) struct KeptArithmetic(Environment);

impl KeptArithmetic {
    pub fn new() -> Self {
        const FE_DFL_ENV: *const Environment = std::ptr::without_provenance(usize::MAX);
        let mut callers = Environment::default();
        // SAFETY: there is room, and glibc and musl both give the default environment this address.
        unsafe { (fegetenv(&mut callers), fesetenv(FE_DFL_ENV)) };
        Self(callers)
    }
}

impl Drop for KeptArithmetic {
    fn drop(&mut self) {
        // SAFETY: it came from `fegetenv`.
        unsafe { fesetenv(&self.0) };
    }
}
