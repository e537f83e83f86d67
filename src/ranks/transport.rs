//! What ranks need of a network.

use std::io;

/// Carries the messages of a group of ranks. Every rank makes the same calls in the same order.
pub trait Transport {
    /// This rank's number, from 0. Lower ranks hold earlier rows.
    fn rank(&self) -> usize;

    /// How many ranks there are.
    fn size(&self) -> usize;

    /// As `MPI_Alltoall`: sends block `r` of `send` to rank `r`, and fills block `r` of `receive` from that rank.
    /// Both have a block for each rank. All blocks have the same length, which is from 1 to `i32::MAX` bytes.
    fn all_to_all(&mut self, send: &[u8], receive: &mut [u8]) -> io::Result<()>;

    /// Whether a rank on a GPU is to call [`all_to_all_on_device`](Self::all_to_all_on_device) for its large messages.
    /// Otherwise they go through pinned host memory.
    fn takes_device_pointers(&self) -> bool {
        false
    }

    /// As [`all_to_all`](Self::all_to_all), for `bytes` in all at each of two addresses on the rank's GPU. It must match
    /// either call on other ranks, and must have finished with both buffers when it returns.
    ///
    /// # Safety
    /// The two buffers must lie apart, and nothing else may use them during the call.
    unsafe fn all_to_all_on_device(
        &mut self,
        send: *const u8,
        receive: *mut u8,
        bytes: usize,
    ) -> io::Result<()> {
        let _ = (send, receive, bytes);
        Err(io::Error::new(io::ErrorKind::Unsupported, "it takes no device pointers"))
    }
}
