//! Solves for frameworks that lend their arrays from Python.

use std::sync::Arc;
use std::time::Duration;

use pyo3::prelude::*;
use tribatch::Tuner;
use tribatch::cuda::CompiledPlan;
use tribatch::num_complex::Complex64;

use crate::array::Description;
use crate::cuda::{Stream, on_gpu};
use crate::error::{Error, Result};
use crate::systems::{Call, Systems};

/// Systems in given layouts, on the CPU or on the GPU of an ordinal.
#[pyclass(frozen)]
pub struct Solve {
    pub systems: Systems,
    pub gpu: Option<usize>,
    compiled: Option<Arc<CompiledPlan>>,
}

#[pymethods]
impl Solve {
    #[new]
    fn new(
        py: Python<'_>,
        form: &str,
        inputs: Vec<Description>,
        x: Description,
        in_place: bool,
        gpu: Option<usize>,
    ) -> Result<Self> {
        let inputs: Vec<_> = inputs.iter().map(Description::array).collect::<Result<_>>()?;
        let systems = Systems::new(&serde_json::from_str(form)?, &inputs, x.array()?, in_place)?;
        let compiled = py.detach(|| gpu.map(|ordinal| systems.compiled(ordinal)).transpose())?;
        Ok(Self { systems, gpu, compiled })
    }

    #[getter]
    fn workspace_bytes(&self) -> usize {
        self.compiled.as_ref().map_or(0, |plan| plan.workspace_bytes())
    }

    /// Whether `x` would share addresses with an input that it does not replace.
    fn overlaps(&self, inputs: Vec<usize>, x: usize) -> bool {
        self.systems.overlap(&inputs, x)
    }

    /// `queue` is a GPU's stream and workspace. `scalars` are the parts of alpha and beta.
    fn run(
        &self,
        py: Python<'_>,
        inputs: Vec<usize>,
        x: usize,
        statuses: usize,
        scalars: [f64; 4],
        queue: (usize, usize),
    ) -> Result<()> {
        let scalars = [0, 2].map(|at| Complex64::new(scalars[at], scalars[at + 1]));
        let call = Call { inputs: &inputs, x, statuses, scalars };
        // SAFETY: the package gives the addresses of the arrays that it described, and holds them meanwhile.
        py.detach(|| unsafe {
            match self.gpu.zip(self.compiled.as_ref()) {
                Some((ordinal, plan)) => {
                    self.systems.enqueue(plan, &call, Stream { ordinal, handle: queue.0 }, queue.1)
                }
                None => self.systems.solve_on_cpu(&call),
            }
        })
    }

    /// Measures kernel shapes, stores the winner, and gives the report.
    fn tune(&self, py: Python<'_>, seconds: f64) -> Result<String> {
        let ordinal =
            self.gpu.ok_or_else(|| Error::Value("only solves on a GPU have anything to tune".to_owned()))?;
        let budget = Duration::try_from_secs_f64(seconds)
            .map_err(|_| Error::Value(format!("`seconds` cannot be {seconds}")))?;
        let tuner = Tuner::new().with_time_budget(budget);
        py.detach(|| on_gpu(ordinal, |gpu| Ok(tuner.tune(gpu, self.systems.problem())?.to_string())))
    }
}
