//! Choosing a strategy by measurement. [`Tuner`] is the way in.

mod evaluator;
mod key;
mod miss;
mod recall;
mod record;
mod report;
mod rules;
mod search;
mod store;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::cuda::driver::cache_folder;
use crate::cuda::solve::estimate::{self, Estimate};
use crate::measure::BareProblem;
use crate::problem::Spec;
use crate::{Accuracy, Error, Gpu, Plan, Problem, Result, Strategy};
use evaluator::{GpuEvaluator, plan_demanding};
use key::{Key, Platform};
pub use miss::{Difference, Miss};
use record::Record;
pub use report::{Candidate, Measurement, Outcome, Report};
use rules::Rules;
use store::Store;

const FILE_NAME: &str = "tuning.json";

/// Makes GPU plans by timing the strategies and kernel shapes that apply, and remembers the winners.
///
/// It measures on data of its own, at the accuracy that the problem asks for. A problem that demands a strategy
/// keeps it: for [`Strategy::NATIVE`], only the kernel shape is tuned. Clones share their results.
///
/// ```no_run
/// use tribatch::{Gpu, Layout, Problem, Tuner};
///
/// let (gpu, tuner) = (Gpu::new(0)?, Tuner::new());
/// let problem = Problem::<f32>::new(Layout::strided(300, 100_000));
/// let plan = tuner.plan(&gpu, &problem)?; // measures the first time only
/// println!("{plan}");
/// # Ok::<(), tribatch::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Tuner {
    store: Arc<Store>,
    rules: Rules,
}

impl Default for Tuner {
    fn default() -> Self {
        Self::new()
    }
}

impl Tuner {
    /// Keeps results in `tuning.json` in the user's cache folder, or in the one that `TRIBATCH_CACHE_DIR` names.
    pub fn new() -> Self {
        Self::with_store(cache_folder().map(|folder| folder.join(FILE_NAME)))
    }

    /// Keeps results in this file. Trouble with it is a warning through `log`, never an error.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self::with_store(Some(path.into()))
    }

    /// Keeps results only for as long as it or a clone lives.
    pub fn in_memory() -> Self {
        Self::with_store(None)
    }

    /// Chooses among these strategies alone, in place of all. Each may be a whole family, such as
    /// [`Strategy::NATIVE`], or one kernel shape. Each set has stored results of its own.
    ///
    /// Unless the set has `NATIVE`, a plan that chose cuSPARSE cannot be [factored](Plan::factor).
    pub fn among(mut self, strategies: impl IntoIterator<Item = Strategy>) -> Self {
        self.rules.among = strategies.into_iter().collect();
        self
    }

    /// Leaves this crate's own solver out of the choice. Such plans cannot be [factored](Plan::factor).
    pub fn cusparse_only(mut self) -> Self {
        self.rules.among.retain(|strategy| !strategy.is_native());
        self
    }

    /// Gives no plan whose [`scratch_bytes`](Plan::scratch_bytes) are more than this. Measuring also takes, for
    /// a moment, the memory of the problem's five arrays. Stored [factors](Plan::factor) are not counted.
    pub fn with_scratch_limit(mut self, bytes: usize) -> Self {
        self.rules.scratch_limit = Some(bytes);
        self
    }

    /// Limits how long a tuning takes. The default is 4 seconds, and candidates are taken in the order of their
    /// estimates. The limit is soft: tuning goes on until one candidate has worked, and a running compile finishes
    /// and is then timed for up to a tenth of the budget.
    pub fn with_time_budget(mut self, budget: Duration) -> Self {
        self.rules.time_budget = budget;
        self
    }

    /// Plans by the stored result, after measuring if there is none. Where the GPU has no room for the tuner's
    /// data, it warns and plans by estimate. Steps, stencils, conductances, ranges and sides are planned by estimate too.
    pub fn plan<T>(&self, gpu: &Gpu, problem: &Problem<T>) -> Result<Plan<Gpu>> {
        let spec = &Spec::new(problem)?;
        if spec.is_empty() || !can_be_timed(spec) {
            return self.estimate_spec(gpu, spec);
        }
        if let Some(plan) = self.stored_plan(gpu, spec, self.rules.time_budget)? {
            return Ok(plan);
        }
        match self.tune_spec(gpu, spec) {
            Ok(report) => self.plan_with(gpu, spec, report.winner()),
            Err(error @ Error::OutOfMemory { .. }) => {
                log::warn!("planning by estimate, as there is no room to measure: {error}");
                self.estimate_spec(gpu, spec)
            }
            Err(error) => Err(error),
        }
    }

    /// Plans by estimate within the tuner's limits. It neither measures nor reads stored results.
    pub fn plan_by_estimate<T>(&self, gpu: &Gpu, problem: &Problem<T>) -> Result<Plan<Gpu>> {
        self.estimate_spec(gpu, &Spec::new(problem)?)
    }

    /// Measures whether or not a result is stored, and stores the new one. It fails if no candidate works.
    pub fn tune<T>(&self, gpu: &Gpu, problem: &Problem<T>) -> Result<Report> {
        self.tune_spec(gpu, &Spec::new(problem)?)
    }

    /// Answers whether `gtsvInterleavedBatch` beats `gtsv2StridedBatch` for a program that makes the
    /// [bare calls](crate::cuda::cusparse). Each routine is timed from the problem's layout back to it, with the fused
    /// conversions and transposes that it needs, but with no check and no copy to keep the matrix. So the routines may rank
    /// otherwise than their strategies, whose names they have in the report.
    ///
    /// Nothing is stored, since no plan follows it. All five arrays must have one layout, and the systems must be open.
    pub fn tune_bare<T>(&self, gpu: &Gpu, problem: &Problem<T>) -> Result<Report> {
        let (began, spec) = (Instant::now(), &Spec::new(problem)?);
        let (bare, tuner) = (BareProblem::of(spec, problem.axis_of_rows())?, self.clone().cusparse_only());
        // The unchecked strategies are the nearest thing that has an estimate.
        let accuracy = if spec.accuracy == Accuracy::Pivoted { spec.accuracy } else { Accuracy::Unchecked };
        let unlimited = tuner.clone().with_scratch_limit(usize::MAX);
        let mut estimates = unlimited.estimates(gpu, &Spec { accuracy, ..spec.clone() })?;
        estimates.retain(|each| !each.strategy.is_native());
        let results =
            search::run(estimates, &tuner.rules, &mut GpuEvaluator::new(gpu, spec, Some(bare), began))?;
        let mut report = Report::new(format!("bare routines for {spec}, on {gpu}"), results.candidates)?;
        report.finish(None, began.elapsed());
        Ok(report)
    }

    /// The strategies that [`tune`](Self::tune) would consider, each with its estimated microseconds,
    /// cheapest first.
    pub fn candidates<T>(&self, gpu: &Gpu, problem: &Problem<T>) -> Result<Vec<(Strategy, f64)>> {
        let estimates = self.estimates(gpu, &Spec::new(problem)?)?;
        Ok(estimates
            .into_iter()
            .filter_map(|each| Some((each.strategy, each.cost.ok()?.microseconds)))
            .collect())
    }

    /// The file that results are kept in.
    pub fn path(&self) -> Option<&Path> {
        self.store.path()
    }

    fn with_store(path: Option<PathBuf>) -> Self {
        Self { store: Arc::new(Store::new(path)), rules: Rules::default() }
    }

    fn estimate_spec(&self, gpu: &Gpu, spec: &Spec) -> Result<Plan<Gpu>> {
        self.rules.check(spec)?;
        if spec.is_empty() {
            let mut choices = self.rules.choices(spec).into_iter();
            let first = choices.find(|choice| choice.check_accuracy(spec.accuracy).is_ok());
            let lack =
                || Error::NoStrategy { reasons: format!("none of the tuner's gives `{}`", spec.accuracy) };
            return self.plan_with(gpu, spec, first.ok_or_else(lack)?);
        }
        let mut losers = Vec::new();
        for Estimate { strategy, cost } in self.estimates(gpu, spec)? {
            let outcome = match cost.map(|_| self.plan_with(gpu, spec, strategy)) {
                Ok(Ok(plan)) => match self.rules.admit_scratch(plan.scratch_bytes()) {
                    Ok(()) => return Ok(plan),
                    Err(reason) => Outcome::Excluded(reason),
                },
                Ok(Err(error)) => Outcome::Failed(error),
                Err(reason) => Outcome::Excluded(reason),
            };
            losers.push(Candidate { strategy, estimated_us: None, outcome });
        }
        Err(report::no_winner(&losers))
    }

    fn tune_spec(&self, gpu: &Gpu, spec: &Spec) -> Result<Report> {
        if let Some(extra) = spec.form.extra().filter(|_| !can_be_timed(spec)) {
            return Err(Error::invalid(format!(
                "the tuner has no data to time {extra} on; `Tuner::candidates` lists the shapes"
            )));
        }
        let began = Instant::now();
        let estimates = self.estimates(gpu, spec)?;
        gpu.enter()?;
        let results = search::run(estimates, &self.rules, &mut GpuEvaluator::new(gpu, spec, None, began))?;
        let mut report = Report::new(format!("{spec}, on {gpu}"), results.candidates)?;
        let cut_short_by = results.is_cut_short.then_some(self.rules.time_budget);
        let record =
            Record::new(Platform::of(gpu)?, Key::new(spec, &self.rules), spec, &report, cut_short_by);
        report.finish(self.store.insert(record), began.elapsed());
        Ok(report)
    }

    fn estimates(&self, gpu: &Gpu, spec: &Spec) -> Result<Vec<Estimate>> {
        self.rules.check(spec)?;
        if spec.is_empty() {
            return Err(Error::invalid("a problem with no unknowns has nothing to tune"));
        }
        let limits = gpu.context()?.limits_with_clusters()?;
        Ok(self.rules.apply(spec, estimate::including(spec, &self.rules.choices(spec), &limits)))
    }

    /// Factoring may change the strategy later. It is bound by the caller's demand and by the limits, but not by
    /// the tuner's choice.
    fn plan_with(&self, gpu: &Gpu, spec: &Spec, choice: Strategy) -> Result<Plan<Gpu>> {
        let mut plan = plan_demanding(gpu, spec, choice)?;
        if choice.is_native() || self.rules.among.contains(&Strategy::NATIVE) {
            plan.spec.strategy = spec.strategy;
        }
        plan.solver.scratch_limit = self.rules.scratch_limit;
        Ok(plan)
    }
}

/// Whether the tuner's data and its check can stand in for the problem's.
fn can_be_timed(spec: &Spec) -> bool {
    !spec.form.is_composed() && spec.form.sides == 1
}
