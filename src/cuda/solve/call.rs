//! What one solve is given.

use cudarc::driver::sys::{CUdeviceptr, CUstream};

use super::statuses::StatusBuffers;
use crate::problem::{Operands, Spec};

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
    /// The problem to solve, if it is only a part of the engine's.
    pub part: Option<&'a Spec>,
    pub statuses: StatusBuffers,
    pub regions: &'a [CUdeviceptr],
}
