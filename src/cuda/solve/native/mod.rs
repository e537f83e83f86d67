//! This crate's own kernels: a fast method with its check, and pivoting for what that rejects.

mod estimate;
mod factors;
mod fast;
mod levels;
mod mail;
mod pivot;
mod probe;
mod recipe;
mod shapes;
mod sources;
mod staging;
mod systems;
#[cfg(test)]
mod tests;
mod tiling;

use cudarc::driver::sys::{CUdeviceptr, CUstream};

use super::ledger::LedgerParameters;
use super::{Engine, Ledger, Origins};
use crate::cuda::compile::Source;
use crate::cuda::{Gpu, Limits};
use crate::problem::Spec;
use crate::strategy::KernelShape;
use crate::{Accuracy, Error, Result, Strategy};
pub use factors::GpuFactors;
use fast::Fast;
use pivot::{Job, Pivot};
use recipe::{Answers, Recipe};
pub(crate) use shapes::ranked;
pub(super) use systems::Dense as Candidate;
use systems::RHS;

/// What a native plan will run, before anything is compiled or allocated.
struct Design {
    fast: Option<Recipe>,
    pivot: Option<Job>,
}

impl Design {
    fn new(spec: &Spec, shape: Option<KernelShape>, answers: Answers, limits: &Limits) -> Result<Self> {
        let pivots_all = spec.accuracy == Accuracy::Pivoted && matches!(answers, Answers::Own);
        let recipe = match shape {
            None if pivots_all => {
                return Ok(Self { fast: None, pivot: Some(Job::every_system(spec, limits)?) });
            }
            Some(shape) if pivots_all => {
                return Err(Error::unsupported(Strategy::native(shape), "the pivoting kernel has no shapes"));
            }
            Some(shape) => Recipe::new(spec, shape, answers, limits)?,
            None => shapes::best(spec, answers, limits)?,
        };
        let pivot = (spec.accuracy != Accuracy::Unchecked).then(|| Job::repair(spec, recipe.backup));
        Ok(Self { fast: Some(recipe), pivot: pivot.transpose()? })
    }

    /// The pivoting kernel's, which is the slowest to compile, comes last.
    fn sources(&self, spec: &Spec) -> Vec<Source> {
        let fast = self.fast.iter().flat_map(|recipe| recipe.sources(spec));
        fast.chain(self.pivot.iter().map(Job::source)).collect()
    }
}

pub(crate) struct Native {
    fast: Option<Fast>,
    pivot: Option<Pivot>,
}

impl Native {
    pub fn new(gpu: &Gpu, spec: &Spec, shape: Option<KernelShape>) -> Result<Self> {
        Self::build(gpu, spec, Design::new(spec, shape, Answers::Own, &gpu.limits_with_clusters()?)?)
    }

    fn build(gpu: &Gpu, spec: &Spec, design: Design) -> Result<Self> {
        let mut kernels = gpu.kernels(&design.sources(spec))?;
        // The statuses, and what the two passes keep of each piece, count against the same allowance.
        let other_scratch =
            spec.batch.saturating_add(design.fast.as_ref().map_or(0, |recipe| recipe.mail_bytes));
        let pivot = design
            .pivot
            .map(|job| Pivot::new(gpu, job, kernels.pop().expect("it has a source"), other_scratch));
        let fast = design.fast.map(|recipe| Fast::new(gpu, spec, recipe, kernels));
        Ok(Self { fast: fast.transpose()?, pivot: pivot.transpose()? })
    }

    /// # Safety
    /// As for `Engine::enqueue`. Answers that are given are at `given`.
    unsafe fn run(
        &self,
        stream: CUstream,
        origins: &Origins,
        given: CUdeviceptr,
        ledger: &Ledger,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        let intact = unsafe { self.run_fast(stream, origins, given, ledger.parameters())? };
        // SAFETY: the caller's promise, and the job was told of any backup.
        self.pivot.iter().try_for_each(|pivot| unsafe { pivot.enqueue(stream, &intact, ledger) })
    }

    /// Gives the origins that repair is to use.
    ///
    /// # Safety
    /// As for `run`.
    unsafe fn run_fast(
        &self,
        stream: CUstream,
        origins: &Origins,
        given: CUdeviceptr,
        ledger: LedgerParameters,
    ) -> Result<Origins> {
        let mut intact = *origins;
        if let Some(fast) = &self.fast {
            // SAFETY: the caller's promise.
            unsafe { fast.enqueue(stream, origins, given, ledger)? };
            intact[RHS] = fast.backup().unwrap_or(origins[RHS]);
        }
        Ok(intact)
    }
}

impl Engine for Native {
    unsafe fn enqueue(&self, stream: CUstream, origins: &Origins, ledger: &Ledger) -> Result<()> {
        // SAFETY: the caller's promise; no answers are given.
        unsafe { self.run(stream, origins, 0, ledger) }
    }

    fn strategy(&self) -> Strategy {
        self.fast.as_ref().map_or(Strategy::NATIVE, |fast| Strategy::native(fast.shape()))
    }

    fn scratch_bytes(&self) -> usize {
        self.fast.as_ref().map_or(0, Fast::scratch_bytes)
            + self.pivot.as_ref().map_or(0, Pivot::scratch_bytes)
    }

    fn as_native(&self) -> Option<&Native> {
        Some(self)
    }
}

/// Puts another solver's answers under the contract: checks each, stores those that pass as the solution,
/// repairs the rest, and writes the statuses.
pub(super) struct Verifier(Native);

impl Verifier {
    /// With `None`, the answers are already in the solution, which must be of the arithmetic type and out of
    /// place.
    pub fn new(gpu: &Gpu, spec: &Spec, candidate: Option<Candidate>) -> Result<Self> {
        let answers = candidate.map_or(Answers::InSolution, Answers::Elsewhere);
        Native::build(gpu, spec, Design::new(spec, None, answers, &gpu.limits_with_clusters()?)?).map(Self)
    }

    /// # Safety
    /// As for `Engine::enqueue`. `candidate` is the address of the answers, and the inputs are still intact.
    pub unsafe fn enqueue(
        &self,
        stream: CUstream,
        origins: &Origins,
        candidate: CUdeviceptr,
        ledger: &Ledger,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.0.run(stream, origins, candidate, ledger) }
    }

    pub fn scratch_bytes(&self) -> usize {
        self.0.scratch_bytes()
    }
}
