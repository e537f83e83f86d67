//! Plans whose rows are split over ranks, with a transport that C gives. So this library links no MPI.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::io;

use tribatch::Statuses;
use tribatch::ranks::{self, RankPlan, Transport};

use crate::arguments::{Arrays, Memory, tribatch_arguments};
use crate::boundary::{Failure, Result, call, non_null, tribatch_last_error};
use crate::constants::*;
use crate::plan::{self, AnyPlan, Planner, call_on, tribatch_plan};
use crate::problem::{Description, tribatch_problem};
use crate::solver::Solver;

/// Carries the messages of a group of ranks. `tribatch_mpi` in `tribatch_mpi.h` makes one of an MPI communicator.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct tribatch_transport {
    /// As `MPI_Alltoall` of `block` bytes for each rank. It returns 0 if it succeeds.
    all_to_all: Option<
        unsafe extern "C" fn(
            context: isize,
            send: *const c_void,
            receive: *mut c_void,
            block: c_int,
        ) -> c_int,
    >,
    context: isize,
    /// Lower ranks hold earlier rows.
    rank: c_int,
    size: c_int,
    /// Unless it is 0, a plan for a device gives it that device's addresses in place of copies in pinned host memory.
    takes_device_pointers: c_int,
}

/// A transport that has been checked, for the length of one call.
pub(crate) struct Callbacks {
    given: tribatch_transport,
    is_used: bool,
}

impl Transport for Callbacks {
    fn rank(&self) -> usize {
        self.given.rank as usize
    }

    fn size(&self) -> usize {
        self.given.size as usize
    }

    fn all_to_all(&mut self, send: &[u8], receive: &mut [u8]) -> io::Result<()> {
        // SAFETY: both slices have this many bytes, and the one function takes either kind of address.
        unsafe {
            self.all_to_all_on_device(send.as_ptr(), receive.as_mut_ptr(), send.len().min(receive.len()))
        }
    }

    fn takes_device_pointers(&self) -> bool {
        self.given.takes_device_pointers != 0
    }

    unsafe fn all_to_all_on_device(
        &mut self,
        send: *const u8,
        receive: *mut u8,
        bytes: usize,
    ) -> io::Result<()> {
        let (all_to_all, block) = (self.given.all_to_all.expect("it was checked"), bytes / self.size());
        self.is_used = true;
        // SAFETY: the caller vouches for the buffers, and C for its function.
        match unsafe { all_to_all(self.given.context, send.cast(), receive.cast(), block as c_int) } {
            0 => Ok(()),
            code => Err(io::Error::other(format!("`all_to_all` returned {code}"))),
        }
    }
}

/// Runs a collective call. If that fails before it has sent anything, the other ranks are told why.
///
/// # Safety
/// `transport` must be null or valid.
unsafe fn collectively(
    transport: *const tribatch_transport,
    body: impl FnOnce(&mut Callbacks) -> c_int,
) -> c_int {
    // SAFETY: the caller's promise.
    let given = non_null(transport, "transport").ok().map(|given| unsafe { given.read() });
    let Some(given) =
        given.filter(|given| given.all_to_all.is_some() && (0..given.size).contains(&given.rank))
    else {
        let fault = "`transport` is null or has no ranks; with MPI, it needs a live intracommunicator";
        return call(|| Err(Failure::invalid(fault)));
    };
    let mut callbacks = Callbacks { given, is_used: false };
    let code = body(&mut callbacks);
    if code != TRIBATCH_SUCCESS && !callbacks.is_used {
        // SAFETY: the message is a C string, and is copied before another call can replace it.
        let reason = unsafe { CStr::from_ptr(tribatch_last_error()) }.to_string_lossy().into_owned();
        return call(|| {
            Err(ranks::abandon(&mut callbacks, &reason)
                .map_or_else(Failure::from, |()| Failure::new(code, reason)))
        });
    }
    code
}

struct OfRank<D: Memory> {
    plan: RankPlan<D>,
    device: D,
    arrays: Arrays,
    is_checked: bool,
    failures: u64,
}

impl Planner for &mut Callbacks {
    fn plan<D: Memory>(self, device: D, description: &Description) -> Result<AnyPlan> {
        let ((problem, arrays), is_checked) = (description.resolve()?, !description.has(TRIBATCH_UNCHECKED));
        let plan = RankPlan::new(&device, &problem, self)?;
        Ok(AnyPlan::new(OfRank { plan, device, arrays, is_checked, failures: 0 }))
    }
}

impl<D: Memory> Solver for OfRank<D> {
    unsafe fn solve(&mut self, given: &tribatch_arguments, transport: Option<&mut Callbacks>) -> Result {
        let transport =
            transport.ok_or_else(|| Failure::invalid("this plan needs `tribatch_solve_across`"))?;
        // SAFETY: the caller's promise.
        unsafe {
            self.arrays
                .bind(&self.device, given, |arguments| Ok(self.plan.solve_with(transport, arguments)?))?
        };
        let Some(statuses) = self.is_checked.then(|| self.plan.status()).transpose()? else { return Ok(()) };
        self.failures += statuses.unsolved().count() as u64;
        Ok(statuses.all_solved()?)
    }

    fn statuses(&self) -> Result<Statuses> {
        Ok(self.plan.status()?)
    }

    fn failures(&self, _: bool) -> Result<u64> {
        self.is_checked
            .then_some(self.failures)
            .ok_or_else(|| Failure::invalid("an unchecked plan has no statuses"))
    }

    fn keep_matrix(&mut self, keeps: bool) -> Result {
        self.plan.keep_matrix(keeps);
        Ok(())
    }
}

/// Like `tribatch_plan_create`, for this rank's rows of tridiagonal systems that are split over ranks. It may have any number of rows.
/// `lower` of its first row and `upper` of its last couple it to its neighbours.
///
/// Every rank must make this call, and each `tribatch_solve_across`. If one fails, all do. The plan does not keep the transport.
///
/// # Safety
/// As for `tribatch_plan_create`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tribatch_plan_create_across(
    plan: *mut *mut tribatch_plan,
    problem: *const tribatch_problem,
    memory: c_int,
    stream: *mut c_void,
    transport: *const tribatch_transport,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe { collectively(transport, |transport| plan::create(plan, problem, memory, stream, transport)) }
}

/// Like `tribatch_solve`, for such a plan. It waits for a device too, and every rank gets the same statuses.
///
/// # Safety
/// As for `tribatch_solve`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tribatch_solve_across(
    plan: *mut tribatch_plan,
    arguments: *const tribatch_arguments,
    transport: *const tribatch_transport,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        collectively(transport, |transport| {
            call_on(plan, |plan| {
                plan.solver.solve(non_null(arguments, "arguments")?.as_ref(), Some(transport))
            })
        })
    }
}

/// Unless `keeps` is 0, says that the matrix of a plan across ranks stays the same from its next solve on, which then sends less.
/// It saves words only if every rank keeps its matrix. A rank whose matrix changes must say it again.
#[unsafe(no_mangle)]
pub extern "C" fn tribatch_keep_matrix(plan: *mut tribatch_plan, keeps: c_int) -> c_int {
    call_on(plan, |plan| plan.solver.keep_matrix(keeps != 0))
}

/// For a rank that cannot go on to the call that the others are making. That fails with `reason`, where it would have waited.
///
/// # Safety
/// Each pointer must be null or valid.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tribatch_abandon(
    transport: *const tribatch_transport,
    reason: *const c_char,
) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        collectively(transport, |transport| {
            call(|| {
                Ok(ranks::abandon(
                    transport,
                    CStr::from_ptr(non_null(reason, "reason")?.as_ptr()).to_string_lossy(),
                )?)
            })
        })
    }
}
