//! The arrays of a problem, made and checked where they live.

use super::check::CheckJob;
use super::data::FillJob;
use super::instruments::{Instruments, Slab};
use super::{Data, Measurable, Timer, Timing, Traffic, WORST_PASSING_RATIO};
use crate::problem::Spec;
use crate::view::Expected;
use crate::{Error, Layout, Operand, Plan, Problem, Result, Scalar, Tridiagonal, ViewMut};

/// All ones is NaN in every floating-point type.
const POISON: u8 = 0xff;

/// The time of a solve, and how good its answer was.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Checked {
    /// The time.
    pub timing: Timing,
    /// As from [`Workload::worst_ratio`].
    pub worst_ratio: f64,
}

impl Checked {
    /// Whether every system passes LAPACK's test.
    pub fn is_right(&self) -> bool {
        self.worst_ratio <= WORST_PASSING_RATIO
    }
}

/// A workload's buffers, bare and of the planned lengths and types, for routes other than a plan.
#[allow(missing_docs, reason = "the fields are the operands")]
pub struct Arrays<'a, D: Measurable> {
    pub lower: ViewMut<'a, D>,
    pub diag: ViewMut<'a, D>,
    pub upper: ViewMut<'a, D>,
    pub rhs: ViewMut<'a, D>,
    /// Where the answer is looked for. For a problem in place, a reset copies the right-hand side here.
    pub x: ViewMut<'a, D>,
}

/// Seeded data for one problem at a time. Its memory grows to the largest problem and is reused.
pub struct Workload<D: Measurable> {
    device: D,
    instruments: D::Instruments,
    /// Indexed by `Operand`. Each has room for what `spec` expects.
    pub(super) slabs: [Slab<D>; 5],
    spec: Spec,
    data: Data,
    seed: u64,
    inputs_are_intact: bool,
}

impl<D: Measurable> Workload<D> {
    /// A workload of no systems.
    pub fn new(device: &D) -> Result<Self> {
        let slab = || Slab::new(device);
        Ok(Self {
            device: device.clone(),
            instruments: D::Instruments::new(device)?,
            slabs: [slab()?, slab()?, slab()?, slab()?, slab()?],
            spec: empty_spec()?,
            data: Data::Dominant,
            seed: 0,
            inputs_are_intact: true,
        })
    }

    /// Makes the data for a problem, ready to be solved. Its strategy and accuracy play no part.
    pub fn load<T: Scalar>(&mut self, problem: &Problem<T>, data: Data, seed: u64) -> Result<()> {
        self.load_spec(&Spec::new(problem)?, data, seed)
    }

    pub(crate) fn load_spec(&mut self, spec: &Spec, data: Data, seed: u64) -> Result<()> {
        // If memory runs out, the workload is left empty rather than too small for its problem.
        self.spec = empty_spec()?;
        for (slab, expected) in self.slabs.iter_mut().zip(spec.expected.values()) {
            slab.reserve(&self.device, buffer_bytes(expected))?;
        }
        (self.spec, self.data, self.seed, self.inputs_are_intact) = (spec.clone(), data, seed, false);
        self.reset()
    }

    /// Restores any inputs that were lent out by [`arrays`](Self::arrays), and sets `x` to NaN or, in place,
    /// to the right-hand side.
    pub fn reset(&mut self) -> Result<()> {
        self.restore_inputs()?;
        let [.., rhs, x] = &mut self.slabs;
        let bytes = buffer_bytes(&self.spec.expected[Operand::Solution]);
        // SAFETY: `x` has room, and in place so has `rhs`.
        unsafe {
            match self.spec.in_place {
                true => self.instruments.copy(rhs.address(), x.address(), bytes),
                false => self.instruments.set_bytes(x.address(), POISON, bytes),
            }
        }
    }

    /// Lends the buffers. All may be overwritten: the inputs are made again when they are next needed.
    pub fn arrays(&mut self) -> Arrays<'_, D> {
        self.inputs_are_intact = false;
        let mut expected = self.spec.expected.values();
        let [lower, diag, upper, rhs, x] = self.slabs.each_mut().map(|slab| {
            let Expected { element, layout, .. } = expected.next().expect("each slab has its operand");
            slab.view_mut(*element, layout.buffer_len())
        });
        Arrays { lower, diag, upper, rhs, x }
    }

    /// Solves once, by a plan for the loaded problem.
    pub fn solve(&mut self, plan: &mut Plan<D>) -> Result<()> {
        if plan.spec.expected != self.spec.expected {
            return Err(Error::invalid("the plan is not for the problem that the workload holds"));
        }
        self.restore_inputs()?;
        let [inputs @ .., x] = &mut self.slabs;
        let form =
            |index: usize| (self.spec.expected[index].element, self.spec.expected[index].layout.buffer_len());
        let [lower, diag, upper, rhs] = [0, 1, 2, 3].map(|i| inputs[i].view(form(i).0, form(i).1));
        let matrix = Tridiagonal { diagonals: [lower, diag, upper], short: self.spec.short_off_diagonals };
        let mut x = x.view_mut(form(4).0, form(4).1);
        match self.spec.in_place {
            true => plan.solve_in_place(matrix, &mut x),
            false => plan.solve(matrix, &rhs, &mut x),
        }
    }

    /// Times a plan for the loaded problem, and checks its last answer.
    pub fn time_plan(&mut self, timer: &mut Timer, plan: &mut Plan<D>) -> Result<Checked> {
        self.reset()?;
        let stages = timer.time_runs(|run| {
            if self.spec.in_place {
                self.reset()?;
            }
            run.start()?;
            self.solve(plan)
        })?;
        Ok(Checked { timing: stages.total, worst_ratio: self.worst_ratio()? })
    }

    /// Times any other route, from fresh inputs each run, and checks its last answer. For stages, call
    /// [`reset`](Self::reset) and [`arrays`](Self::arrays) inside [`Timer::time_runs`].
    pub fn time_route(
        &mut self,
        timer: &mut Timer,
        mut route: impl FnMut(Arrays<'_, D>) -> Result<()>,
    ) -> Result<Checked> {
        let stages = timer.time_runs(|run| {
            self.reset()?;
            run.start()?;
            route(self.arrays())
        })?;
        Ok(Checked { timing: stages.total, worst_ratio: self.worst_ratio()? })
    }

    /// Waits, and gives the largest of LAPACK's ratios among the answers in `x`: infinity if any is not finite,
    /// and at most [`WORST_PASSING_RATIO`] if all are right.
    pub fn worst_ratio(&mut self) -> Result<f64> {
        if self.spec.is_empty() {
            return Ok(0.0);
        }
        self.restore_inputs()?;
        let origins = self.origins();
        // SAFETY: the job reads what the spec describes, which the slabs have room for.
        unsafe { self.instruments.worst_ratio(&CheckJob::new(&self.spec, origins)) }
    }

    /// The bytes that any solve must move. Padding is left out, and shared entries count once.
    pub fn traffic(&self) -> Traffic {
        let [inputs @ .., written] =
            self.spec.expected.to_array().map(|Expected { layout, element, .. }| {
                let axes = layout.shape().iter().zip(layout.strides());
                let count: usize =
                    axes.map(|(&extent, &stride)| if stride == 0 { extent.min(1) } else { extent }).product();
                count.min(layout.buffer_len()) * element.size()
            });
        Traffic { read: inputs.iter().sum(), written }
    }

    fn restore_inputs(&mut self) -> Result<()> {
        if self.inputs_are_intact || self.spec.is_empty() {
            return Ok(());
        }
        for (slab, expected) in
            self.slabs.iter_mut().zip(self.spec.expected.values()).take(Operand::INPUTS.len())
        {
            // SAFETY: the slab has room.
            unsafe { self.instruments.set_bytes(slab.address(), 0, buffer_bytes(expected))? };
        }
        for (index, origin) in self.origins().into_iter().enumerate().take(Operand::INPUTS.len()) {
            // SAFETY: the job writes what the spec describes, which the slab has room for.
            unsafe { self.instruments.fill(&FillJob::new(&self.spec, index, origin, self.data, self.seed))? };
        }
        self.inputs_are_intact = true;
        Ok(())
    }

    /// In the order of `Spec::arrays`.
    fn origins(&mut self) -> [u64; 5] {
        let mut origins = [0, 1, 2, 3, 4].map(|index| {
            let Expected { layout, element, .. } = self.spec.expected[index];
            let offset = if layout.is_empty() { 0 } else { layout.offset() };
            self.slabs[index].address() + (offset * element.size()) as u64
        });
        if self.spec.transposed {
            origins.swap(0, 2);
        }
        origins
    }
}

fn empty_spec() -> Result<Spec> {
    Spec::new(&Problem::<f32>::new(Layout::strided(0, 0)))
}

fn buffer_bytes(expected: &Expected) -> usize {
    expected.layout.buffer_len() * expected.element.size()
}
