//! What a device does for a rank.

use std::ops::Range;

use super::split::Message;
use crate::device::Backend;
use crate::problem::{Bound, Given};
use crate::{Result, Strategy};

/// Some of a rank's rows of some systems. In host memory, each system has room for `pitch` rows.
pub struct Window<'a> {
    /// By their statuses.
    pub(crate) systems: &'a [usize],
    pub(crate) rows: Range<usize>,
    pub(crate) pitch: usize,
}

impl Window<'_> {
    /// The rows that there is room for.
    #[cfg(feature = "cuda")]
    pub(crate) fn len(&self) -> usize {
        self.systems.len() * self.pitch
    }
}

/// A backend's resources for one rank of a `Split`, which has some unknowns. It has a buffer for the outgoing
/// message, one for incoming `Reduced` rows, and one for any other incoming message.
///
/// Where a method takes buffers, they must have been bound to the engine's spec and be still borrowed, the solution
/// exclusively, and the rank must have rows.
pub trait RankEngine<D: Backend> {
    /// Leaves `Reduced` or `Sides`.
    ///
    /// # Safety
    /// See the trait.
    unsafe fn reduce(&mut self, buffers: &Given<Bound<D::Handle>>, message: Message) -> Result<()>;

    /// Takes that message, and leaves `Interfaces`.
    fn solve_share(&mut self, message: Message) -> Result<()>;

    /// Takes `Interfaces`, stores the answers, and leaves `Residuals` unless the problem is unchecked.
    ///
    /// # Safety
    /// See the trait.
    unsafe fn substitute(&mut self, buffers: &Given<Bound<D::Handle>>) -> Result<()>;

    /// Takes `Residuals`, and gives the rejected systems in order, counted from the share's first.
    fn check_share(&mut self) -> Result<Vec<usize>>;

    /// Waits for the work that has been queued.
    fn wait(&self) -> Result<()> {
        Ok(())
    }

    /// Where the two buffers of a message lie on a GPU, once its work has finished.
    fn on_device(&mut self, _: Message) -> Result<Option<(*const u8, *mut u8)>> {
        Ok(None)
    }

    /// Brings the outgoing message to host memory.
    fn download(&mut self, _: Message) -> Result<()> {
        Ok(())
    }

    /// The outgoing and the incoming message in host memory.
    fn on_host(&mut self, message: Message) -> (&[u8], &mut [u8]);

    /// Takes the incoming message from host memory.
    fn upload(&mut self, _: Message) -> Result<()> {
        Ok(())
    }

    fn strategy(&self) -> Strategy {
        Strategy::NATIVE
    }

    fn scratch_bytes(&self) -> usize;

    /// Copies rows to the host, each as its lower, diagonal and upper entries and its right-hand side, in the arithmetic.
    ///
    /// # Safety
    /// See the trait. The window must lie within the problem, and `to` must have room for it.
    unsafe fn gather(
        &mut self,
        buffers: &Given<Bound<D::Handle>>,
        window: &Window,
        to: &mut [u8],
    ) -> Result<()>;

    /// Stores unknowns from the host, which are in the solution's type.
    ///
    /// # Safety
    /// As for `gather`.
    unsafe fn scatter(
        &mut self,
        buffers: &Given<Bound<D::Handle>>,
        window: &Window,
        from: &[u8],
    ) -> Result<()>;
}
