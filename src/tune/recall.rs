//! Following stored results.

use std::time::Duration;

use super::key::{Key, Platform};
use super::record::Record;
use super::{Miss, Tuner};
use crate::problem::Spec;
use crate::{Gpu, Plan, Problem, Result, Strategy};

impl Tuner {
    /// Plans by the stored result if there is one, and never measures.
    pub fn plan_stored<T>(&self, gpu: &Gpu, problem: &Problem<T>) -> Result<Option<Plan<Gpu>>> {
        self.stored_plan(gpu, &Spec::new(problem)?, Duration::ZERO)
    }

    /// Why [`plan_stored`](Self::plan_stored) gives no plan, or `None` if it gives one. That call and
    /// [`plan`](Self::plan) say the same through `log`, at the level `info`.
    pub fn explain_miss<T>(&self, gpu: &Gpu, problem: &Problem<T>) -> Result<Option<Miss>> {
        let spec = &Spec::new(problem)?;
        Ok(match self.recall(gpu, spec)? {
            Some(record) => self.follow(gpu, spec, &record).err(),
            None => Some(self.absence(gpu, spec)?),
        })
    }

    /// The stored winner and then the close runners-up, or nothing if no result is stored. It makes no plan, so a
    /// kernel shape that was tuned for a neighbouring size may turn out not to fit.
    pub fn stored_strategies<T>(&self, gpu: &Gpu, problem: &Problem<T>) -> Result<Vec<Strategy>> {
        let spec = Spec::new(problem)?;
        let choices = self.recall(gpu, &spec)?.into_iter().flat_map(|record| record.choices());
        Ok(choices.filter(|&choice| self.rules.admit(&spec, choice).is_ok()).collect())
    }

    /// By a result that was given at least this budget, or needed less.
    pub(super) fn stored_plan(&self, gpu: &Gpu, spec: &Spec, budget: Duration) -> Result<Option<Plan<Gpu>>> {
        let reason = match self.recall(gpu, spec)? {
            Some(record) if record.is_as_thorough_as(budget) => match self.follow(gpu, spec, &record) {
                Ok(plan) => return Ok(Some(plan)),
                Err(miss) => miss.to_string(),
            },
            Some(_) => "a smaller time budget cut the stored result short".to_owned(),
            None if log::log_enabled!(log::Level::Info) => self.absence(gpu, spec)?.to_string(),
            None => return Ok(None),
        };
        log::info!("no stored result serves {spec}: {reason}");
        Ok(None)
    }

    fn recall(&self, gpu: &Gpu, spec: &Spec) -> Result<Option<Record>> {
        self.rules.check(spec)?;
        if !super::can_be_timed(spec) {
            return Ok(None);
        }
        let records = self.store.find(&Key::new(spec, &self.rules));
        if records.is_empty() {
            // Naming the platform loads cuSPARSE, which is slow.
            return Ok(None);
        }
        let platform = Platform::of(gpu)?;
        let exact = records.iter().find(|record| record.platform == platform);
        let fits = |record: &&Record| record.platform == platform.completed_by(&record.platform);
        Ok(exact.or_else(|| records.iter().find(fits)).cloned())
    }

    /// Why `recall` finds nothing.
    fn absence(&self, gpu: &Gpu, spec: &Spec) -> Result<Miss> {
        Ok(match self.store.all() {
            Ok(records) => Miss::among(&records, &Key::new(spec, &self.rules), &Platform::of(gpu)?),
            Err(trouble) => Miss::Unreadable(trouble),
        })
    }

    /// The record may be of another size in the same bucket, so its kernel shapes may not fit.
    fn follow(&self, gpu: &Gpu, spec: &Spec, record: &Record) -> Result<Plan<Gpu>, Miss> {
        let mut first_reason = None;
        for choice in record.choices() {
            let plan = self.rules.admit(spec, choice).and_then(|()| {
                let plan = self.plan_with(gpu, spec, choice).map_err(|error| error.into_reason())?;
                self.rules.admit_scratch(plan.scratch_bytes()).map(|()| plan)
            });
            match plan {
                Ok(plan) => return Ok(plan),
                Err(reason) => first_reason.get_or_insert(format!("{choice} ({reason})")),
            };
        }
        Err(Miss::WinnerDoesNotFit(first_reason.unwrap_or("this release does not know it".to_owned())))
    }
}
