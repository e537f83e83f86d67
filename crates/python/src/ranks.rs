//! Solves across ranks, with a Python function as the transport. So the module links no MPI.

use std::io;
use std::sync::Arc;

use pyo3::prelude::*;
use tribatch::ranks::{RankPlan, Transport, abandon};
use tribatch::{Cpu, Device};

use crate::array::Description;
use crate::cuda::Stream;
use crate::error::Result;
use crate::process::{Job, with_plan};
use crate::systems::{Call, Systems};

/// A group of ranks, for the length of one solve.
#[pyclass]
pub struct Ranks {
    /// Takes the addresses to send from and to receive at, and the bytes at each.
    all_to_all: Py<PyAny>,
    rank: usize,
    /// Of each rank.
    rows: Vec<usize>,
    takes_device_pointers: bool,
    has_sent: bool,
}

impl Transport for Ranks {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.rows.len()
    }

    fn all_to_all(&mut self, send: &[u8], receive: &mut [u8]) -> io::Result<()> {
        // SAFETY: both slices have this many bytes, and the one function takes either kind of address.
        unsafe {
            self.all_to_all_on_device(send.as_ptr(), receive.as_mut_ptr(), send.len().min(receive.len()))
        }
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
        self.has_sent = true;
        let arguments = (send as usize, receive as usize, bytes);
        Python::attach(|py| {
            self.all_to_all
                .call1(py, arguments)
                .map(drop)
                .map_err(|error| io::Error::other(error.to_string()))
        })
    }
}

impl Ranks {
    /// # Safety
    /// As for `Systems::solve_on_cpu`, on the device `D`.
    unsafe fn solve_on<D: Device>(
        &mut self,
        device: &D,
        gpu: Option<usize>,
        systems: &Systems,
        call: &Call<'_>,
    ) -> Result<Vec<u8>> {
        let (problem, rows, rank) = (systems.problem(), self.rows.clone(), self.rank);
        let make = || Ok(RankPlan::with_rows(device, problem, &rows, rank)?);
        with_plan(&(Arc::new(Job::OfRank(problem.clone(), rows.clone(), rank)), gpu), make, |plan| {
            // SAFETY: the caller's promise.
            let solved =
                unsafe { systems.with_arguments(call, |arguments| plan.solve_with(self, arguments)) };
            // An unchecked plan has no statuses.
            let codes = plan
                .status()
                .map_or(Vec::new(), |all| all.as_slice().iter().map(|&status| status as u8).collect());
            (solved.map(|()| codes), plan.scratch_bytes())
        })
    }
}

#[pymethods]
impl Ranks {
    #[new]
    fn new(all_to_all: Py<PyAny>, rank: usize, rows: Vec<usize>, takes_device_pointers: bool) -> Self {
        Self { all_to_all, rank, rows, takes_device_pointers, has_sent: false }
    }

    /// Gives the code of each system's status. Each array comes with its address, and `queue` is a GPU and its stream.
    ///
    /// It stays on the caller's thread, which may be the only one that MPI allows.
    fn solve(
        &mut self,
        py: Python<'_>,
        form: &str,
        inputs: Vec<(Description, usize)>,
        x: (Description, usize),
        queue: Option<(usize, usize)>,
    ) -> Result<Vec<u8>> {
        let solve = |ranks: &mut Self| {
            let arrays: Vec<_> = inputs.iter().map(|(array, _)| array.array()).collect::<Result<_>>()?;
            let systems = Systems::new(&serde_json::from_str(form)?, &arrays, x.0.array()?, false)?;
            let addresses: Vec<_> = inputs.iter().map(|&(_, address)| address).collect();
            let call = Call { inputs: &addresses, x: x.1, statuses: 0, scalars: Default::default() };
            // SAFETY: the package gives the addresses of the arrays that it described, and a stream of their GPU.
            unsafe {
                match queue {
                    Some((ordinal, handle)) => Stream { ordinal, handle }
                        .lend(|gpu| ranks.solve_on(gpu, Some(ordinal), &systems, &call)),
                    None => ranks.solve_on(&Cpu::new(), None, &systems, &call),
                }
            }
        };
        py.detach(|| {
            solve(self).or_else(|error| {
                if !self.has_sent {
                    abandon(self, &error)?;
                }
                Err(error)
            })
        })
    }
}
