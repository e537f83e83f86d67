//! `tribatch._native`: solves and conversions on bare addresses. The package in python/tribatch checks the arrays, and is
//! the only caller. Like `ctypes`, this module trusts it that each address leads to the array that was described.

mod array;
mod convert;
mod cuda;
mod error;
mod factor;
mod process;
mod ranks;
mod solve;
mod systems;
mod xla;

#[pyo3::pymodule]
mod _native {
    use pyo3::prelude::*;
    use tribatch::Gpu;
    use tribatch::cuda::Library;

    use crate::error::Result;
    use crate::process::Process;
    #[pymodule_export]
    use crate::{convert::Convert, factor::Factors, ranks::Ranks, solve::Solve};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// The addresses of the XLA handlers for the CPU and for CUDA.
    #[pyfunction]
    fn xla_handlers() -> Result<[usize; 2]> {
        // Threads inherit their parent's rounding, and XLA's flush subnormals to zero.
        Process::current().threads()?;
        Ok(crate::xla::HANDLERS.map(|handler| handler as usize))
    }

    /// The versions of the CUDA driver and of NVRTC, or why each is missing.
    #[pyfunction]
    fn libraries(py: Python<'_>) -> [String; 2] {
        let describe = |library: Library| {
            library.find().map_or_else(|error| error.to_string(), |found| found.to_string())
        };
        py.detach(|| [Library::Driver, Library::Nvrtc].map(describe))
    }

    #[pyfunction]
    fn gpu_names(py: Python<'_>) -> Vec<String> {
        let name = |ordinal| crate::cuda::name(ordinal).unwrap_or_else(|error| error.to_string());
        py.detach(|| (0..Gpu::count().unwrap_or(0)).map(name).collect())
    }

    #[pyfunction]
    fn threads() -> Result<usize> {
        Ok(Process::current().threads()?.current_num_threads())
    }

    /// How many plans are kept, and the bytes of their scratch.
    #[pyfunction]
    fn cached_plans() -> (usize, usize) {
        Process::current().plans().size()
    }

    #[pyfunction]
    fn clear_plans(py: Python<'_>) {
        py.detach(|| drop(std::mem::take(&mut *Process::current().plans())));
    }

    #[pyfunction]
    fn after_fork() {
        Process::start_afresh();
    }
}
