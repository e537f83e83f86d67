//! The calls that make plans, run them and ask how they fared.

use std::ffi::{c_int, c_void};

use tribatch::Cpu;

use crate::arguments::{Memory, tribatch_arguments};
use crate::boundary::{Failure, Result, call, non_null};
use crate::constants::*;
use crate::cuda::{self, KeptContext};
use crate::handles::{self, Handle};
use crate::problem::{Description, tribatch_problem};
use crate::solver::{Local, Solver, report_failures};

/// All that is needed to solve one problem again and again. Calls on it from several threads take turns.
pub struct tribatch_plan;

impl Handle for tribatch_plan {
    type Object = AnyPlan;
    const NAME: &str = "plan";
}

pub(crate) struct AnyPlan {
    pub solver: Box<dyn Solver>,
    /// The failures that `tribatch_failures` has given.
    counted: u64,
    has_returned_unsolved: bool,
}

impl AnyPlan {
    pub fn new(solver: impl Solver + 'static) -> Self {
        Self { solver: Box::new(solver), counted: 0, has_returned_unsolved: false }
    }
}

pub(crate) fn call_on(plan: *mut tribatch_plan, work: impl FnOnce(&mut AnyPlan) -> Result) -> c_int {
    call(|| {
        handles::with(plan, |plan| {
            work(plan).inspect_err(|failure| plan.has_returned_unsolved |= failure.code == TRIBATCH_UNSOLVED)
        })
    })
}

/// Checks a problem and plans it, for `TRIBATCH_HOST` or `TRIBATCH_DEVICE` memory.
///
/// `stream` is a `cudaStream_t` or a `CUstream`, on whose device the plan runs. Null is the default stream of the current
/// device, and is the only value for the host. The first device plan for a problem may take seconds to compile its kernels.
///
/// # Safety
/// Each pointer must be null or valid. The stream must last until the plan is destroyed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tribatch_plan_create(
    plan: *mut *mut tribatch_plan,
    problem: *const tribatch_problem,
    memory: c_int,
    stream: *mut c_void,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { create(plan, problem, memory, stream, Alone) }
}

/// Makes one kind of plan, on either device.
pub(crate) trait Planner {
    fn plan<D: Memory>(self, device: D, description: &Description) -> Result<AnyPlan>;
}

struct Alone;

impl Planner for Alone {
    fn plan<D: Memory>(self, device: D, description: &Description) -> Result<AnyPlan> {
        Local::new(device, description).map(AnyPlan::new)
    }
}

/// # Safety
/// As for `tribatch_plan_create`.
pub(crate) unsafe fn create(
    plan: *mut *mut tribatch_plan,
    problem: *const tribatch_problem,
    memory: c_int,
    stream: *mut c_void,
    planner: impl Planner,
) -> c_int {
    let make = || {
        let description = handles::with(problem, |description| Ok(description.clone()))?;
        match memory {
            TRIBATCH_HOST if stream.is_null() => {
                cuda::look_for_driver();
                planner.plan(Cpu::new(), &description)
            }
            TRIBATCH_HOST => Err(Failure::invalid("a plan for the host takes no stream")),
            TRIBATCH_DEVICE => {
                let _context = KeptContext::start()?;
                // SAFETY: the caller's promise.
                planner.plan(unsafe { cuda::gpu_on(stream)? }, &description)
            }
            _ => Err(Failure::invalid(format!("{memory} is neither TRIBATCH_HOST nor TRIBATCH_DEVICE"))),
        }
    };
    // SAFETY: the caller's promise.
    unsafe { handles::create(plan, make) }
}

/// Solves. Only `x` is written.
///
/// On the host it returns when the answers are in place, with `TRIBATCH_UNSOLVED` if any system has none. On a device it
/// queues the solve on the plan's stream and returns at once, so ask `tribatch_failures` or `tribatch_statuses` later.
/// It waits only if an array is in host memory, which some GPUs can reach.
///
/// # Safety
/// Each array must hold all that its layout reaches, until the solve has finished.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tribatch_solve(
    plan: *mut tribatch_plan,
    arguments: *const tribatch_arguments,
) -> c_int {
    // SAFETY: the caller's promise.
    call_on(plan, |plan| unsafe { plan.solver.solve(non_null(arguments, "arguments")?.as_ref(), None) })
}

/// Waits for the last solve, and gives each system's status, in C order of the batch axes. It returns `TRIBATCH_UNSOLVED`
/// unless all are `TRIBATCH_SOLVED`. `count` must be the number of systems.
///
/// # Safety
/// `statuses` must be host memory with room for `count`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tribatch_statuses(
    plan: *mut tribatch_plan,
    statuses: *mut c_int,
    count: i64,
) -> c_int {
    call_on(plan, |plan| {
        let found = plan.solver.statuses()?;
        let systems = found.as_slice().len();
        if count != systems as i64 {
            return Err(Failure::invalid(format!("`count` is {count}, but the plan has {systems} systems")));
        }
        for (system, &status) in found.as_slice().iter().enumerate() {
            // SAFETY: the caller's promise.
            unsafe { non_null(statuses, "statuses")?.add(system).write(status as c_int) };
        }
        Ok(found.all_solved()?)
    })
}

/// Waits for the plan's solves, and counts the systems that they have left unsolved since this was last called. It returns
/// `TRIBATCH_UNSOLVED` unless there are none. An unchecked plan waits too, and then refuses to count.
///
/// # Safety
/// `count` must be null or writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tribatch_failures(plan: *mut tribatch_plan, count: *mut i64) -> c_int {
    call_on(plan, |plan| {
        let total = plan.solver.failures(true)?;
        // SAFETY: the caller's promise.
        unsafe { report_failures(total - std::mem::replace(&mut plan.counted, total), count) }
    })
}

/// Like `tribatch_failures`, but it neither waits nor restarts the count, and sees only the solves that have finished.
///
/// # Safety
/// `count` must be null or writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tribatch_poll_failures(plan: *mut tribatch_plan, count: *mut i64) -> c_int {
    // SAFETY: the caller's promise.
    call_on(plan, |plan| unsafe { report_failures(plan.solver.failures(false)? - plan.counted, count) })
}

/// Waits for the plan's solves and frees it. Null is allowed. If they left systems unsolved and no call on the plan has
/// said so, this one frees it and returns `TRIBATCH_UNSOLVED`.
#[unsafe(no_mangle)]
pub extern "C" fn tribatch_plan_destroy(plan: *mut tribatch_plan) -> c_int {
    call(|| match handles::remove(plan)? {
        Some(plan) if !plan.has_returned_unsolved => match plan.solver.failures(true) {
            // An unchecked plan has no count.
            Err(failure) if failure.code == TRIBATCH_INVALID_ARGUMENT => Ok(()),
            // SAFETY: the place is null.
            count => unsafe { report_failures(count?, std::ptr::null_mut()) },
        },
        _ => Ok(()),
    })
}
