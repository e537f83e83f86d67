//! MPI as the transport of [`tribatch::ranks`], which solves batches of tridiagonal systems whose rows are split over ranks.
//!
//! ```no_run
//! use mpi::traits::Communicator;
//! use tribatch::ranks::RankPlan;
//! use tribatch::{Cpu, Layout, Operand, Problem, Tridiagonal};
//! use tribatch_mpi::MpiTransport;
//!
//! let universe = mpi::initialize().unwrap();
//! let world = universe.world();
//! let mut transport = MpiTransport::new(&world)?;
//!
//! // This rank's 64 rows of each of 1000 systems.
//! let mut x = vec![f64::from(world.rank()); 64 * 1000];
//! let problem = Problem::<f64>::new(Layout::strided(64, 1000)).with_layout(Operand::MATRIX, Layout::scalar());
//! let mut plan = RankPlan::new(&Cpu::new(), &problem.in_place(), &mut transport)?;
//! plan.solve_in_place(&mut transport, Tridiagonal::new(&[-1.0], &[4.0], &[-1.0]), &mut x)?;
//! plan.status()?.all_solved()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::io;

pub use mpi;
use mpi::traits::{AsRaw, Communicator, Equivalence};
use tribatch::ranks::Transport;

/// An MPI communicator, whose ranks hold the rows of each system in their order. Its only messages are `MPI_Alltoall`s, which
/// the thread that calls a plan makes.
#[derive(Debug)]
pub struct MpiTransport<'a, C: Communicator + ?Sized> {
    communicator: &'a C,
    takes_device_pointers: bool,
}

impl<'a, C: Communicator + ?Sized> MpiTransport<'a, C> {
    /// It refuses an intercommunicator, whose two groups have no one order.
    pub fn new(communicator: &'a C) -> io::Result<Self> {
        let mut is_inter = 0;
        // SAFETY: the communicator is borrowed.
        succeeded(unsafe { mpi::ffi::MPI_Comm_test_inter(communicator.as_raw(), &mut is_inter) })?;
        match is_inter {
            0 => Ok(Self { communicator, takes_device_pointers: false }),
            _ => {
                Err(io::Error::new(io::ErrorKind::InvalidInput, "an intercommunicator cannot hold a system"))
            }
        }
    }

    /// Gives MPI the addresses of messages on the GPU, where it would otherwise get copies in pinned host memory.
    ///
    /// # Safety
    /// The MPI library must take CUDA device pointers.
    pub unsafe fn with_device_pointers(self) -> Self {
        Self { takes_device_pointers: true, ..self }
    }

    /// rsmpi's own call takes only slices, and only of less than 2 GiB in all.
    ///
    /// # Safety
    /// MPI must be able to read `bytes` at `send`, and to write as many others at `receive`.
    unsafe fn exchange(&self, send: *const u8, receive: *mut u8, bytes: usize) -> io::Result<()> {
        let (block, byte) =
            ((bytes / self.size()).try_into().map_err(io::Error::other)?, u8::equivalent_datatype());
        let (byte, communicator) = (byte.as_raw(), self.communicator.as_raw());
        // SAFETY: the caller's promise, and the communicator is borrowed.
        succeeded(unsafe {
            mpi::ffi::MPI_Alltoall(send.cast(), block, byte, receive.cast(), block, byte, communicator)
        })
    }
}

impl<C: Communicator + ?Sized> Transport for MpiTransport<'_, C> {
    fn rank(&self) -> usize {
        self.communicator.rank() as usize
    }

    fn size(&self) -> usize {
        self.communicator.size() as usize
    }

    fn all_to_all(&mut self, send: &[u8], receive: &mut [u8]) -> io::Result<()> {
        // SAFETY: both slices have this many bytes.
        unsafe { self.exchange(send.as_ptr(), receive.as_mut_ptr(), send.len().min(receive.len())) }
    }

    fn takes_device_pointers(&self) -> bool {
        self.takes_device_pointers
    }

    unsafe fn all_to_all_on_device(
        &mut self,
        send: *const u8,
        receive: *mut u8,
        bytes: usize,
    ) -> io::Result<()> {
        if !self.takes_device_pointers {
            return Err(io::Error::new(io::ErrorKind::Unsupported, "it was not made `with_device_pointers`"));
        }
        // SAFETY: the caller vouches for the buffers, and whoever made this transport for the library.
        unsafe { self.exchange(send, receive, bytes) }
    }
}

/// MPI returns its errors only on a communicator that asks for that. Otherwise it stops the program.
fn succeeded(code: i32) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::other(format!("MPI gave the error code {code}"))) }
}
