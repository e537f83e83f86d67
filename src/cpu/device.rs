//! The CPU as a value. `backend.rs` makes it a `Device`.

use std::fmt;

/// The host's processor, using the current rayon thread pool. Its calls return when the work is done.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Cpu;

impl Cpu {
    /// The host's processor.
    pub fn new() -> Self {
        Self
    }
}

impl fmt::Display for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad("cpu")
    }
}
