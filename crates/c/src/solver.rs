//! What a plan's handle leads to. Another kind of plan implements `Solver`, and has a call of its own that makes it.

use tribatch::{Plan, Statuses};

use crate::arguments::{Arrays, Memory, tribatch_arguments};
use crate::boundary::{Failure, Result};
use crate::constants::{TRIBATCH_UNCHECKED, TRIBATCH_UNSOLVED};
use crate::problem::Description;
use crate::ranks::Callbacks;

pub(crate) trait Solver: Send {
    /// Fails with `TRIBATCH_UNSOLVED` if it knows of an unsolved system by the time that it returns.
    ///
    /// # Safety
    /// As for `Arrays::bind`.
    unsafe fn solve(&mut self, given: &tribatch_arguments, transport: Option<&mut Callbacks>) -> Result;

    /// Waits for those of the last solve.
    fn statuses(&self) -> Result<Statuses>;

    /// The unsolved systems of all its solves. Unless it `waits`, only of those that have finished.
    fn failures(&self, waits: bool) -> Result<u64>;

    fn keep_matrix(&mut self, _: bool) -> Result {
        Err(not_across_ranks())
    }
}

fn not_across_ranks() -> Failure {
    Failure::invalid("this call needs a plan from `tribatch_plan_create_across`")
}

/// A plan for one device.
pub(crate) struct Local<D: Memory> {
    plan: Plan<D>,
    device: D,
    arrays: Arrays,
    is_checked: bool,
}

impl<D: Memory> Local<D> {
    pub fn new(device: D, description: &Description) -> Result<Self> {
        let (problem, arrays) = description.resolve()?;
        Ok(Self {
            plan: device.plan(&problem)?,
            device,
            arrays,
            is_checked: !description.has(TRIBATCH_UNCHECKED),
        })
    }
}

impl<D: Memory> Solver for Local<D> {
    unsafe fn solve(&mut self, given: &tribatch_arguments, transport: Option<&mut Callbacks>) -> Result {
        if transport.is_some() {
            return Err(not_across_ranks());
        }
        let before = (D::IS_SYNCHRONOUS && self.is_checked).then(|| self.plan.failures()).transpose()?;
        // SAFETY: the caller's promise.
        unsafe { self.arrays.bind(&self.device, given, |arguments| Ok(self.plan.solve_with(arguments)?))? };
        match before {
            Some(before) if self.plan.failures()? > before => Ok(self.plan.status()?.all_solved()?),
            _ => Ok(()),
        }
    }

    fn statuses(&self) -> Result<Statuses> {
        Ok(self.plan.status()?)
    }

    fn failures(&self, waits: bool) -> Result<u64> {
        // An unchecked plan has no count to give, but its caller may rely on the wait.
        if waits && !self.is_checked {
            self.device.synchronize()?;
        }
        Ok(if waits { self.plan.failures()? } else { self.plan.poll_failures()? })
    }
}

/// Gives a count of unsolved systems to C, both at `place`, unless that is null, and as the call's outcome.
///
/// # Safety
/// `place` must be null or writable.
pub(crate) unsafe fn report_failures(count: u64, place: *mut i64) -> Result {
    if !place.is_null() {
        // SAFETY: the caller's promise.
        unsafe { place.write_unaligned(count as i64) };
    }
    match count {
        0 => Ok(()),
        _ => Err(Failure::new(
            TRIBATCH_UNSOLVED,
            format!("systems were left unsolved, with NaN in x ({count} in all)"),
        )),
    }
}
