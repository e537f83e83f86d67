//! A native solve: the fast method with its check, and then pivoting for what that rejects.

use cudarc::driver::sys::CUdeviceptr;

use super::partition::recipe::{Answers, Recipe};
use super::partition::{Fast, shapes};
use super::pivot::{Pivot, PivotRecipe, Purpose};
use super::systems::{Dense, with_backup};
use super::traits::{has_no_strips, pivots_all, systems_first};
use super::walk::{BACK_UP, Walker};
use crate::cuda::driver::{Context, Limits, Source};
use crate::cuda::memory::{Region, Regions};
use crate::cuda::solve::Call;
use crate::problem::Spec;
use crate::strategy::KernelShape;
use crate::{Accuracy, Error, Operand, Result, Strategy};

/// What a native plan will run, before anything is compiled or allocated.
pub(super) struct Design {
    pub fast: Option<Recipe>,
    pub pivot: Option<PivotRecipe>,
}

impl Design {
    pub fn new(spec: &Spec, shape: Option<KernelShape>, answers: Answers, limits: &Limits) -> Result<Self> {
        let pivots_all = if matches!(answers, Answers::Own) { pivots_all(spec) } else { has_no_strips(spec) };
        if pivots_all {
            return match shape {
                None => Ok(Self { fast: None, pivot: Some(PivotRecipe::every_system(spec, limits)?) }),
                Some(shape) => {
                    Err(Error::unsupported(Strategy::native(shape), "the pivoting kernel has no shapes"))
                }
            };
        }
        let recipe = shapes::named_or_best(spec, shape, answers, limits)?;
        let pivot = (spec.accuracy != Accuracy::Unchecked).then(|| PivotRecipe::repair(spec, recipe.backup));
        Ok(Self { fast: Some(recipe), pivot: pivot.transpose()? })
    }

    /// The pivoting kernel's comes last.
    pub fn sources(&self, spec: &Spec) -> Vec<Source> {
        let fast = self.fast.iter().flat_map(|recipe| recipe.sources(spec));
        fast.chain(self.pivot.iter().map(PivotRecipe::source)).collect()
    }
}

pub(crate) struct Native {
    pub(super) fast: Option<Fast>,
    pub(super) pivot: Option<Pivot>,
    first_copy: Option<FirstCopy>,
}

/// Turns a solve in place into one out of place, where the rows that are solved first would otherwise overwrite inputs of
/// the others.
struct FirstCopy {
    walker: Walker,
    backup: Region,
    /// The problem that reads the backup.
    moved: Spec,
}

impl Native {
    pub fn new(
        context: &Context,
        spec: &Spec,
        shape: Option<KernelShape>,
        regions: &mut Regions,
    ) -> Result<Self> {
        let limits = context.limits_with_clusters()?;
        let design = Design::new(spec, shape, Answers::Own, &limits)?;
        let tile = design.fast.as_ref().map(|recipe| recipe.tile);
        if !spec.overwrites_neighbours() || tile.is_some_and(|tile| !tile.has_passes()) {
            return Self::build(context, spec, design, regions);
        }
        let dense = Some(Dense::of(spec, systems_first(spec)));
        let (moved, walker) = (with_backup(spec, dense), Walker::new(context, &BACK_UP, spec, dense)?);
        let backup = regions.reserve(spec.dense_bytes(), None);
        let native =
            Self::build(context, &moved, Design::new(&moved, shape, Answers::Own, &limits)?, regions)?;
        Ok(Self { first_copy: Some(FirstCopy { walker, backup, moved }), ..native })
    }

    /// Puts another solver's answers under the contract: checks each, stores those that pass as the solution,
    /// repairs the rest, and writes the statuses. With no `candidate`, the answers are already in the solution,
    /// which must be of the arithmetic type and out of place.
    pub fn verifier(
        context: &Context,
        spec: &Spec,
        candidate: Option<Dense>,
        regions: &mut Regions,
    ) -> Result<Self> {
        let answers = candidate.map_or(Answers::InSolution, Answers::Elsewhere);
        Self::build(
            context,
            spec,
            Design::new(spec, None, answers, &context.limits_with_clusters()?)?,
            regions,
        )
    }

    pub(super) fn build(
        context: &Context,
        spec: &Spec,
        design: Design,
        regions: &mut Regions,
    ) -> Result<Self> {
        let mut kernels = context.kernels(&design.sources(spec))?;
        // The statuses, and what the two passes keep of each partition, count against the same allowance.
        let other_scratch =
            spec.batch.saturating_add(design.fast.as_ref().map_or(0, |recipe| recipe.exchange_bytes));
        let pivot = design.pivot.map(|recipe| {
            Pivot::new(
                &context.limits,
                recipe,
                kernels.pop().expect("it has a source"),
                other_scratch,
                regions,
            )
        });
        let fast = design.fast.map(|recipe| Fast::new(spec, &context.limits, recipe, kernels, regions));
        Ok(Self { fast: fast.transpose()?, pivot: pivot.transpose()?, first_copy: None })
    }

    pub fn strategy(&self) -> Strategy {
        self.fast.as_ref().map_or(Strategy::NATIVE, |fast| Strategy::native(fast.shape()))
    }

    /// # Safety
    /// The call must be valid. A verifier's answers are at `candidate`, and the inputs are still intact.
    pub unsafe fn enqueue(&self, call: &Call<'_>, candidate: CUdeviceptr) -> Result<()> {
        let (mut call, part) = (*call, call.part.and_then(|part| part.capacity));
        let moved_part = self.first_copy.as_ref().zip(part).map(|(copy, part)| copy.moved.part(part.used));
        // SAFETY: the caller's promise, and the recipes were told of any backup.
        unsafe {
            if let Some(FirstCopy { walker, backup, moved }) = &self.first_copy {
                walker.enqueue(call.part.unwrap_or(moved), &call, call.regions[*backup])?;
                (call.origins[Operand::Rhs], call.part) = (call.regions[*backup], moved_part.as_ref());
            }
            let intact = self.enqueue_fast(&call, candidate)?;
            self.pivot.iter().try_for_each(|pivot| pivot.enqueue(&intact, Purpose::Solve))
        }
    }

    /// Gives the call that repair is to use.
    ///
    /// # Safety
    /// As for `enqueue`.
    pub(super) unsafe fn enqueue_fast<'a>(
        &self,
        call: &Call<'a>,
        candidate: CUdeviceptr,
    ) -> Result<Call<'a>> {
        let mut intact = *call;
        if let Some(fast) = &self.fast {
            // SAFETY: the caller's promise.
            unsafe { fast.enqueue(call, candidate)? };
            intact.origins[Operand::Rhs] =
                fast.backup.map_or(call.origins[Operand::Rhs], |backup| call.regions[backup]);
        }
        Ok(intact)
    }
}
