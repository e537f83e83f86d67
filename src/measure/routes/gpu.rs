//! All the routes, on a GPU.

use std::ffi::c_void;
use std::time::Duration;

use cudarc::driver::sys::{CUdevice, CUmemPool_attribute, CUmemoryPool, CUresult};

use super::host::HostArrays;
use super::planned::side_by_side;
use super::timers::{SLOW_US, paced};
use super::{Cache, Case, Measured, PlannedRoutes, Route, Routes, Situation, Width};
use crate::Operand::{Rhs, Solution};
use crate::cuda::Library;
use crate::measure::bare::{BareRoute, Memory, Spare, Ways};
use crate::measure::{Budget, Checked, Data, Run, Timer, Timing, Workload};
use crate::{Arguments, Cpu, Device, Error, Gpu, Operand, Plan, Result};

const STAGE_BUDGET: Budget =
    Budget { warm_up_runs: 0, least_runs: 1, most_runs: 3, time: Duration::from_millis(1) };

/// Times every [`Route`] in every [`Situation`].
pub struct GpuRoutes {
    planned: PlannedRoutes<Gpu>,
    /// The latest, kept for timing again.
    bare: Option<(Route, BareRoute)>,
    spare: Spare,
    host: HostArrays,
    wall: Timer,
}

/// What does a route's solving.
enum Solver<'a> {
    BareRoute(&'a mut BareRoute),
    Plan(&'a mut Plan<Gpu>),
    /// Nothing: for host data, the copies alone are the floor.
    None,
}

/// One route through the GPU, ready to run.
struct PreparedRoute<'a> {
    gpu: &'a Gpu,
    solver: Solver<'a>,
    workload: &'a mut Workload<Gpu>,
    spare: &'a mut Spare,
    host: Option<&'a mut HostArrays>,
}

impl GpuRoutes {
    /// It holds no case yet. From now on the process keeps the device memory that it frees, for reuse.
    pub fn new(gpu: &Gpu) -> Result<Self> {
        keep_freed_memory(gpu)?;
        Ok(Self {
            planned: PlannedRoutes::new(gpu)?,
            bare: None,
            spare: Spare::new(gpu)?,
            host: HostArrays::new(gpu),
            wall: Timer::on_the_wall(gpu),
        })
    }

    /// The size of the GPU's last-level cache.
    pub fn cache_bytes(&self) -> usize {
        self.planned.device.limits().l2_bytes
    }

    /// Gets a route ready, or with `None` the copies alone, and gives the timer that suits it.
    fn prepare(&mut self, route: Option<Route>, cache: Cache) -> Result<(PreparedRoute<'_>, &mut Timer)> {
        let case = self.planned.case()?;
        self.bare.take_if(|(latest, _)| Some(*latest) != route);
        match route.map(|route| (route, route.routine())) {
            Some((route, Some(routine))) if self.bare.is_none() => {
                let (gpu, fuses) = (&self.planned.device, route != Route::Separate);
                self.bare =
                    Some((route, BareRoute::new(gpu, &case.bare(), routine, fuses, &mut self.spare)?));
            }
            Some((route, None)) => self.planned.prepare(route)?,
            _ => {}
        }
        let PlannedRoutes { device: gpu, timers, workload, plan, .. } = &mut self.planned;
        let solver = match (&mut self.bare, plan) {
            (Some((_, bare)), _) => Solver::BareRoute(bare),
            (None, Some((_, plan))) if route.is_some() => Solver::Plan(plan),
            _ => Solver::None,
        };
        let host = (case.situation == Situation::Host).then_some(&mut self.host);
        let timer = if host.is_some() { &mut self.wall } else { timers.with(cache) };
        Ok((PreparedRoute { gpu, solver, workload, spare: &mut self.spare, host }, timer))
    }

    /// Times a route that takes host data as it is: the CPU's plan, or a plan in chunks.
    fn time_on_host(&mut self, case: Case, route: Route, budget: Budget) -> Result<Measured> {
        let mut time = |solve: &mut dyn FnMut(Arguments<'_, Cpu>) -> Result<()>| {
            let timer = &mut Timer::on_the_wall(&Cpu::new());
            paced(timer, budget, |run| run.start().and_then(|()| self.host.solve(case, &mut *solve)))
        };
        let (timing, scratch_bytes, strategy) = if route == Route::Cpu {
            let mut plan = Cpu::new().plan(&case.problem()?)?;
            (time(&mut |arguments| plan.solve_with(arguments))?, plan.scratch_bytes(), plan.strategy())
        } else {
            let mut plan = self.planned.device.plan_host(&route.problem(case)?)?;
            (time(&mut |arguments| plan.solve_with(arguments))?, plan.scratch_bytes(), plan.strategy())
        };
        Ok(Measured {
            checked: self.check(case, timing)?,
            stages_us: None,
            scratch_bytes,
            strategy: Some(strategy),
        })
    }

    /// Spoils the caller's answer, so that no route is credited with that of another.
    fn forget_answer(&mut self, case: Case) -> Result<()> {
        self.planned.workload.reset()?;
        match case.situation {
            Situation::Host => self.host.download(Solution, self.planned.workload.slabs.of(Solution)),
            _ => Ok(()),
        }
    }

    fn check(&mut self, case: Case, timing: Timing) -> Result<Checked> {
        if case.situation == Situation::Host {
            self.host.upload(Solution, self.planned.workload.slabs.of(Solution))?;
        }
        Ok(Checked { timing, worst_ratio: self.planned.workload.worst_ratio()? })
    }
}

impl Routes for GpuRoutes {
    fn compile(&self, routes: &[(Case, Route)], done: &(dyn Fn() + Sync)) {
        let gpu = &self.planned.device;
        side_by_side(routes, &|case, route| {
            let _ = match (route.routine(), case.situation) {
                (Some(routine), _) => {
                    Ways::new(gpu, &case.bare(), routine, route != Route::Separate).map(drop)
                }
                (_, Situation::Host) => {
                    route.problem(case).and_then(|problem| gpu.plan_host(&problem)).map(drop)
                }
                _ => route.problem(case).and_then(|problem| gpu.plan(&problem)).map(drop),
            };
            done();
        });
    }

    fn load(&mut self, case: Case, data: Data) -> Result<()> {
        if case.situation == Situation::Host && case.width != Width::Tridiagonal {
            return Err(Error::invalid("routes from the host are timed only for three diagonals"));
        }
        self.bare = None;
        self.planned.load(case, data)?;
        match case.situation {
            Situation::Host => self.host.load(case, &mut self.planned.workload.slabs),
            _ => Ok(()),
        }
    }

    fn time_floor(&mut self, cache: Cache, budget: Budget) -> Result<Timing> {
        if self.planned.case()?.situation != Situation::Host {
            return self.planned.time_floor(cache, budget);
        }
        let (mut prepared, timer) = self.prepare(None, cache)?;
        paced(timer, budget, |run| prepared.run(run, false))
    }

    fn time(&mut self, route: Route, cache: Cache, budget: Budget) -> Result<Measured> {
        let case = self.planned.case()?;
        self.forget_answer(case)?;
        if case.situation == Situation::Host && !route.is_bare() {
            return self.time_on_host(case, route, budget);
        }
        let (mut prepared, timer) = self.prepare(Some(route), cache)?;
        let timing = paced(timer, budget, |run| prepared.run(run, false))?;
        let mut stages_us = None;
        if prepared.has_stages() && timing.median_us < SLOW_US {
            timer.budget = STAGE_BUDGET;
            let stages = timer.time_runs(|run| prepared.run(run, true))?.stages;
            stages_us = Some([0, 1, 2].map(|stage| stages[stage].median_us));
        }
        let (scratch_bytes, strategy) = match prepared.solver {
            Solver::BareRoute(bare) => (bare.scratch_bytes(), None),
            Solver::Plan(plan) => (plan.scratch_bytes(), Some(plan.strategy())),
            Solver::None => (0, None),
        };
        Ok(Measured { checked: self.check(case, timing)?, stages_us, scratch_bytes, strategy })
    }
}

impl PreparedRoute<'_> {
    fn run(&mut self, run: &mut Run<'_>, marks_stages: bool) -> Result<()> {
        if let Solver::BareRoute(bare) = &self.solver {
            bare.restore(
                self.gpu,
                Memory { callers: &mut self.workload.slabs, spare: self.spare },
                self.host.is_none(),
            )?;
        }
        run.start()?;
        let end_stage = |run: &mut Run<'_>| if marks_stages { run.next_stage() } else { Ok(()) };
        let is_in_place = self.is_direct();
        if let Some(host) = &mut self.host {
            for &operand in Operand::INPUTS {
                let target = if is_in_place && operand == Rhs { Solution } else { operand };
                host.upload(operand, self.workload.slabs.of(target))?;
            }
        }
        self.if_bare(BareRoute::layout_in)?;
        end_stage(run)?;
        match &mut self.solver {
            Solver::Plan(plan) => self.workload.solve(plan)?,
            _ => self.if_bare(BareRoute::solve)?,
        }
        end_stage(run)?;
        self.if_bare(BareRoute::layout_out)?;
        self.host.iter_mut().try_for_each(|host| host.download(Solution, self.workload.slabs.of(Solution)))
    }

    fn if_bare(&mut self, step: fn(&mut BareRoute, Memory<'_>) -> Result<()>) -> Result<()> {
        match &mut self.solver {
            Solver::BareRoute(bare) => {
                step(bare, Memory { callers: &mut self.workload.slabs, spare: self.spare })
            }
            _ => Ok(()),
        }
    }

    fn is_direct(&self) -> bool {
        matches!(&self.solver, Solver::BareRoute(bare) if bare.is_direct())
    }

    fn has_stages(&self) -> bool {
        self.host.is_some() || matches!(&self.solver, Solver::BareRoute(bare) if !bare.is_direct())
    }
}

/// The driver's pool gives freed memory back at every wait, and getting gigabytes of scratch anew takes far
/// longer than timing the route that uses them. A device without pools is only slower to measure.
fn keep_freed_memory(gpu: &Gpu) -> Result<()> {
    type GetPool = unsafe extern "C" fn(*mut CUmemoryPool, CUdevice) -> CUresult;
    type SetAttribute = unsafe extern "C" fn(CUmemoryPool, CUmemPool_attribute, *mut c_void) -> CUresult;
    gpu.enter()?;
    let (mut pool, mut threshold) = (std::ptr::null_mut(), u64::MAX);
    // SAFETY: the functions have these signatures, and this attribute is a `u64`.
    unsafe {
        if let Ok(get) = Library::Driver.function::<GetPool>("cuDeviceGetMemPool")
            && let Ok(set) = Library::Driver.function::<SetAttribute>("cuMemPoolSetAttribute")
            && get(&mut pool, gpu.stream().context().cu_device()) == CUresult::CUDA_SUCCESS
        {
            set(pool, CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, (&raw mut threshold).cast());
        }
    }
    Ok(())
}
