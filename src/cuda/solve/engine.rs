//! A strategy's kernels for one problem: the part of a plan that never changes and belongs to no stream.

use std::sync::Arc;

use super::call::Call;
use super::cusparse::Cusparse;
use super::estimate;
use super::native::Native;
use crate::cuda::driver::Context;
use crate::cuda::memory::Regions;
use crate::problem::Spec;
use crate::{Result, Strategy};

pub(super) struct Engine {
    pub context: Arc<Context>,
    pub strategy: Strategy,
    pub regions: Regions,
    pub kernels: Kernels,
}

pub(super) enum Kernels {
    /// For a problem with no unknowns.
    None,
    Native(Box<Native>),
    Cusparse(Box<Cusparse>),
}

impl Engine {
    /// Gives `finish` the engine that the spec demands, or else the one with the lowest estimate. Nobody asked for
    /// cuSPARSE then, so if it is missing or `finish` finds no room for its copies, the native solver stands in.
    pub fn choose<T>(context: &Arc<Context>, spec: &Spec, finish: impl Fn(Self) -> Result<T>) -> Result<T> {
        let attempt = |strategy| Self::new(context, spec, strategy).and_then(&finish);
        if spec.strategy.is_some() || spec.is_empty() {
            return attempt(spec.strategy.unwrap_or(Strategy::NATIVE));
        }
        let cheapest = estimate::cheapest(spec, &context.limits_with_clusters()?);
        match attempt(cheapest) {
            Err(error) if !cheapest.is_native() => {
                log::info!("passing over {cheapest}: {error}");
                attempt(Strategy::NATIVE)
            }
            outcome => outcome,
        }
    }

    pub fn new(context: &Arc<Context>, spec: &Spec, strategy: Strategy) -> Result<Self> {
        let mut regions = Regions::default();
        let (strategy, kernels) = if spec.is_empty() {
            (strategy, Kernels::None)
        } else if strategy.is_native() {
            let native = Native::new(context, spec, strategy.shape, &mut regions)?;
            (native.strategy(), Kernels::Native(native.into()))
        } else {
            (strategy, Kernels::Cusparse(Cusparse::new(context, spec, strategy, &mut regions)?.into()))
        };
        Ok(Self { context: context.clone(), strategy, regions, kernels })
    }

    /// Queues a whole solve, statuses included.
    ///
    /// # Safety
    /// The call must be valid.
    pub unsafe fn enqueue(&self, call: &Call<'_>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match &self.kernels {
                Kernels::None => Ok(()),
                _ if call.part.is_some_and(Spec::is_empty) => Ok(()),
                Kernels::Native(native) => native.enqueue(call, 0),
                Kernels::Cusparse(cusparse) => cusparse.enqueue(&self.context, call),
            }
        }
    }
}
