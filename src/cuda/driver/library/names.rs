//! NVIDIA's libraries and their versions, as values.

use std::fmt;

pub(crate) const OLDEST_CUDA: u32 = 12;

/// One of the NVIDIA libraries that are loaded at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Library {
    /// The CUDA driver, which all GPU work needs.
    Driver,
    /// The run-time compiler, which every plan needs.
    Nvrtc,
    /// Needed only by the cuSPARSE strategies.
    Cusparse,
}

/// The version of a [`Library`]. For the driver, it is the newest CUDA that it supports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Version {
    /// The 13 of 13.0.
    pub major: u32,
    /// The 0 of 13.0.
    pub minor: u32,
}

impl fmt::Display for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name().trim_start_matches("the "))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}
