//! Stored factors, for right-hand sides of one layout.

use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use tribatch::cudarc::driver::result;
use tribatch::{Cpu, Device, Factored, Gpu, Statuses};

use crate::array::Array;
use crate::cuda::Stream;
use crate::error::{Error, Result};
use crate::process::on_own_threads;
use crate::solve::Solve;
use crate::systems::{Systems, write_codes};

#[expect(clippy::large_enum_variant, reason = "Python keeps it on the heap")]
enum OnDevice {
    Cpu(Mutex<Factored<'static, Cpu>>),
    Gpu(Mutex<Factored<'static, Gpu>>, usize),
}

/// The package keeps the diagonals, unchanged, for as long as it keeps this.
#[pyclass(frozen)]
pub struct Factors {
    factored: OnDevice,
    rhs: Array,
    x: Array,
}

/// # Safety
/// The addresses must be those of the diagonals, from the lowest, for as long as the result is used.
unsafe fn factor<D: Device>(
    device: &D,
    systems: &Systems,
    addresses: &[usize],
) -> Result<Mutex<Factored<'static, D>>> {
    // SAFETY: the caller's promise.
    let views = systems
        .inputs
        .iter()
        .zip(addresses)
        .map(|((_, array), &address)| unsafe { array.view::<D>(address) });
    let plan = device.plan(systems.problem())?;
    Ok(Mutex::new(match views.collect::<Result<Vec<_>>>()?[..] {
        [lower, diag, upper] => plan.into_factored(lower, diag, upper)?,
        [lower2, lower, diag, upper, upper2] => {
            plan.into_factored_pentadiagonal(lower2, lower, diag, upper, upper2)?
        }
        _ => return Err(Error::Value("a matrix has three diagonals or five".to_owned())),
    }))
}

fn locked<T>(factored: &Mutex<T>) -> MutexGuard<'_, T> {
    factored.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Factors {
    /// # Safety
    /// As for `Systems::solve_on_cpu`, on the device `D`.
    unsafe fn solve<D: Device>(
        &self,
        factored: &mut Factored<'static, D>,
        [rhs, x]: [usize; 2],
        wants_statuses: bool,
    ) -> Result<Option<Statuses>> {
        // SAFETY: the caller's promise.
        unsafe { factored.solve(&self.rhs.view(rhs)?, &mut self.x.view_mut(x)?)? };
        Ok(wants_statuses.then(|| factored.status()).transpose()?)
    }
}

#[pymethods]
impl Factors {
    /// The right-hand side is the last of the inputs of `solve`.
    #[new]
    fn new(py: Python<'_>, solve: &Solve, diagonals: Vec<usize>, stream: usize) -> Result<Self> {
        let systems = &solve.systems;
        // SAFETY: the package gives the addresses of the arrays that it described, and a stream of their GPU.
        let factored = py.detach(|| unsafe {
            match solve.gpu {
                Some(ordinal) => Stream { ordinal, handle: stream }
                    .lend(|gpu| Ok(OnDevice::Gpu(factor(gpu, systems, &diagonals)?, ordinal))),
                None => on_own_threads(|| factor(&Cpu::new(), systems, &diagonals).map(OnDevice::Cpu)),
            }
        })?;
        Ok(Self { factored, rhs: systems.inputs[diagonals.len()].1, x: systems.x })
    }

    /// On a GPU, it waits if `statuses` is not 0.
    fn run(&self, py: Python<'_>, rhs: usize, x: usize, statuses: usize, stream: usize) -> Result<()> {
        // SAFETY: as in `new`.
        py.detach(|| unsafe {
            match self.factored {
                // A worker that waited for the lock could hold up the solve that has it.
                OnDevice::Cpu(ref factored) => {
                    let factored = &mut *locked(factored);
                    let found = on_own_threads(|| self.solve(factored, [rhs, x], statuses != 0))?;
                    found.iter().for_each(|found| write_codes(found, statuses));
                    Ok(())
                }
                OnDevice::Gpu(ref factored, ordinal) => Stream { ordinal, handle: stream }.lend(|gpu| {
                    let Some(found) = self.solve(&mut locked(factored), [rhs, x], statuses != 0)? else {
                        return Ok(());
                    };
                    let codes: Vec<_> = found.as_slice().iter().map(|&status| status as u8).collect();
                    result::memcpy_htod_async(statuses as u64, &codes, gpu.stream().cu_stream())?;
                    Ok(gpu.synchronize()?)
                }),
            }
        })
    }

    #[getter]
    fn count(&self, py: Python<'_>) -> usize {
        py.detach(|| match &self.factored {
            OnDevice::Cpu(factored) => locked(factored).factored_matrices(),
            OnDevice::Gpu(factored, _) => locked(factored).factored_matrices(),
        })
    }
}
