//! The routes that are plans, on any device.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicUsize, Ordering};

use super::timers::{Timers, paced};
use super::{Cache, Case, Measured, Route, Routes};
use crate::measure::{Budget, Checked, Data, Floor, HasFloor, Timing, Workload};
use crate::{Error, Plan, Result};

const SEED: u64 = 1;
const MOST_SMALL_UNKNOWNS: usize = 1 << 22;

/// Times [`Route::Plan`] on data that lives on the device.
pub struct PlannedRoutes<D: HasFloor> {
    pub(super) device: D,
    pub(super) timers: Timers,
    pub(super) workload: Workload<D>,
    floor: Floor<D>,
    case: Option<Case>,
    /// The latest, kept for timing again.
    pub(super) plan: Option<(Route, Plan<D>)>,
}

impl<D: HasFloor> PlannedRoutes<D> {
    /// It holds no case yet.
    pub fn new(device: &D) -> Result<Self> {
        let (timers, workload, floor) = (Timers::new(device)?, Workload::new(device)?, Floor::new(device)?);
        Ok(Self { device: device.clone(), timers, workload, floor, case: None, plan: None })
    }

    pub(super) fn case(&self) -> Result<Case> {
        self.case.ok_or_else(|| Error::invalid("no case is loaded"))
    }

    /// Makes `plan` that of the route.
    pub(super) fn prepare(&mut self, route: Route) -> Result<()> {
        if self.plan.as_ref().is_none_or(|(planned, _)| *planned != route) {
            // The old scratch goes first, so that both need not fit at once.
            self.plan = None;
            self.plan = Some((route, self.device.plan(&route.problem(self.case()?)?)?));
        }
        Ok(())
    }
}

/// Calls `prepare` for each route, on all cores.
pub(super) fn side_by_side(routes: &[(Case, Route)], prepare: &(dyn Fn(Case, Route) + Sync)) {
    // Small cases go first: they share kernels with large ones, and hold less memory while they compile.
    // Otherwise the order is scrambled, since neighbours share kernels too and their threads would only wait.
    let (mut routes, scrambler, next) = (routes.to_vec(), RandomState::new(), AtomicUsize::new(0));
    routes.sort_by_cached_key(|pair| (pair.0.unknowns() > MOST_SMALL_UNKNOWNS, scrambler.hash_one(pair)));
    rayon::broadcast(|_| {
        while let Some(&(case, route)) = routes.get(next.fetch_add(1, Ordering::Relaxed)) {
            prepare(case, route);
        }
    });
}

impl<D: HasFloor> Routes for PlannedRoutes<D> {
    fn compile(&self, routes: &[(Case, Route)], done: &(dyn Fn() + Sync)) {
        let device = &self.device;
        side_by_side(routes, &|case, route| {
            let _ = route.problem(case).and_then(|problem| device.plan(&problem));
            done();
        });
    }

    fn load(&mut self, case: Case, data: Data) -> Result<()> {
        if self.case.take() != Some(case) {
            self.plan = None;
        }
        self.workload.load(&case.problem()?, data, SEED)?;
        self.case = Some(case);
        Ok(())
    }

    fn time_floor(&mut self, cache: Cache, budget: Budget) -> Result<Timing> {
        let timer = self.timers.with(cache);
        timer.budget = budget;
        self.floor.time(timer, self.workload.traffic())
    }

    fn time(&mut self, route: Route, cache: Cache, budget: Budget) -> Result<Measured> {
        self.prepare(route)?;
        let Self { timers, workload, plan, .. } = self;
        let (_, plan) = plan.as_mut().expect("it was just prepared");
        workload.reset()?;
        let timing =
            paced(timers.with(cache), budget, |run| run.start().and_then(|()| workload.solve(plan)))?;
        let checked = Checked { timing, worst_ratio: workload.worst_ratio()? };
        Ok(Measured {
            checked,
            stages_us: None,
            scratch_bytes: plan.scratch_bytes(),
            strategy: Some(plan.strategy()),
        })
    }
}
