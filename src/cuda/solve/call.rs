//! What one solve is given.

use cudarc::driver::sys::{CUdeviceptr, CUstream};
use num_complex::Complex64;

use super::statuses::StatusBuffers;
use crate::problem::{Given, Operands, Spec};

/// The address of element `[0, 0, ...]` of each of `Spec::arrays`.
pub(crate) type Origins = Operands<CUdeviceptr>;

/// A stream and the addresses of one solve. Queueing it neither allocates nor waits, so the stream may be capturing.
///
/// A call is *valid* for an engine if the context is current, the origins are those of buffers that fit its spec or `part`, the
/// statuses were sized for its spec, and the regions are the engine's, filled before their first solve. All must be
/// free for its use when the stream gets to it.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub stream: CUstream,
    pub origins: Origins,
    pub later_sides: &'a [Origins],
    /// Alpha and beta.
    pub scalars: [Complex64; 2],
    /// The problem to solve, if it is only a part of the engine's.
    pub part: Option<&'a Spec>,
    pub statuses: StatusBuffers,
    pub regions: &'a [CUdeviceptr],
}

impl<'a> Call<'a> {
    /// For the whole problem, with no statuses and no scratch.
    pub fn new(stream: CUstream, given: &'a Given<CUdeviceptr>) -> Self {
        let Given { first, later_sides, scalars } = given;
        let statuses = StatusBuffers::default();
        Self {
            stream,
            origins: first.with_rhs(),
            later_sides,
            scalars: *scalars,
            part: None,
            statuses,
            regions: &[],
        }
    }
}
