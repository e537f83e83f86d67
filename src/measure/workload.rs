//! The arrays of a problem, made and checked where they live.

use super::check::{CheckedSystems, WORST_PASSING_RATIO};
use super::data::{Data, FillPattern};
use super::instruments::{Instruments, Measurable, Slabs};
use super::timer::Timer;
use super::timing::Timing;
use crate::problem::Expected;
use crate::problem::{Operands, Spec};
use crate::{Arguments, Error, Layout, Operand, Plan, Problem, Result};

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

/// Seeded data for one problem at a time. Its memory grows to the largest problem and is reused.
pub struct Workload<D: Measurable> {
    pub(super) device: D,
    instruments: D::Instruments,
    /// Each has room for what `spec` expects.
    pub(super) slabs: Slabs<D>,
    pub(super) spec: Spec,
    data: Data,
    seed: u64,
    pub(super) inputs_are_intact: bool,
}

impl<D: Measurable> Workload<D> {
    /// A workload of no systems.
    pub fn new(device: &D) -> Result<Self> {
        Ok(Self {
            device: device.clone(),
            instruments: D::Instruments::new(device)?,
            slabs: Slabs::new(device)?,
            spec: empty_spec()?,
            data: Data::Dominant,
            seed: 0,
            inputs_are_intact: true,
        })
    }

    pub(crate) fn load_spec(&mut self, spec: &Spec, data: Data, seed: u64) -> Result<()> {
        // If memory runs out, the workload is left empty rather than too small for its problem.
        self.spec = empty_spec()?;
        for (operand, expected) in spec.expected.iter() {
            self.slabs.of(operand).reserve(&self.device, buffer_bytes(expected))?;
        }
        (self.spec, self.data, self.seed, self.inputs_are_intact) = (spec.clone(), data, seed, false);
        self.reset()
    }

    /// Restores any inputs that were lent out by `arrays`, and sets `x` to NaN or, in place,
    /// to the right-hand side.
    pub fn reset(&mut self) -> Result<()> {
        self.restore_inputs()?;
        let x = self.slabs.of(Operand::Solution).address();
        let bytes = buffer_bytes(&self.spec.expected[Operand::Solution]);
        // SAFETY: `x` has room, and in place so has `rhs`.
        unsafe {
            match self.spec.in_place {
                true => self.instruments.copy(self.slabs.of(Operand::Rhs).address(), x, bytes),
                false => self.instruments.set_bytes(x, POISON, bytes),
            }
        }
    }

    /// Solves once, by a plan for the loaded problem.
    pub fn solve(&mut self, plan: &mut Plan<D>) -> Result<()> {
        if plan.spec.expected != self.spec.expected {
            return Err(Error::invalid("the plan is not for the problem that the workload holds"));
        }
        self.restore_inputs()?;
        let (mut inputs, mut x) = (Operands::NONE, None);
        for (&operand, slab) in &mut self.slabs.0 {
            let Some(&Expected { element, layout, .. }) = self.spec.expected.get(operand) else { continue };
            match operand {
                Operand::Solution => x = Some(slab.view_mut(element, layout.buffer_len())),
                Operand::Rhs if self.spec.in_place => {}
                _ => inputs.insert(operand, slab.view(element, layout.buffer_len())),
            }
        }
        let arguments = Arguments::writing(x.expect("every problem has a solution"));
        plan.solve_with(inputs.iter().fold(arguments, |all, (operand, view)| all.with(operand, view)))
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

    /// Waits, and gives the largest of LAPACK's ratios among the answers in `x`: infinity if any is not finite,
    /// and at most [`WORST_PASSING_RATIO`] if all are right.
    pub fn worst_ratio(&mut self) -> Result<f64> {
        if self.spec.is_empty() {
            return Ok(0.0);
        }
        self.restore_inputs()?;
        let origins = self.origins();
        // SAFETY: the check reads what the spec describes, which the slabs have room for.
        unsafe { self.instruments.worst_ratio(&CheckedSystems::new(&self.spec, origins)) }
    }

    fn restore_inputs(&mut self) -> Result<()> {
        if self.inputs_are_intact || self.spec.is_empty() {
            return Ok(());
        }
        // A shift stays zero, so that the data is of the kind that was asked for.
        for (operand, expected) in
            self.spec.expected.iter().filter(|&(operand, _)| operand != Operand::Solution)
        {
            let bytes = buffer_bytes(expected);
            // SAFETY: the slab has room.
            unsafe { self.instruments.set_bytes(self.slabs.of(operand).address(), 0, bytes)? };
        }
        let origins = self.origins();
        for &operand in self.spec.form.diagonals().iter().chain(&[Operand::Rhs]) {
            for entry in 0..self.spec.form.entries(operand) {
                let pattern =
                    FillPattern::new(&self.spec, (operand, entry), origins[operand], self.data, self.seed);
                // SAFETY: the pattern covers what the spec describes, which the slab has room for.
                unsafe { self.instruments.fill(&pattern)? };
            }
        }
        self.inputs_are_intact = true;
        Ok(())
    }

    /// Keyed as `Spec::arrays` is.
    fn origins(&mut self) -> Operands<u64> {
        let origins = self.spec.expected.map(|operand, Expected { layout, element, .. }| {
            let offset = if layout.is_empty() { 0 } else { layout.offset() };
            self.slabs.of(operand).address() + (offset * element.size()) as u64
        });
        origins.transposed_if(self.spec.transposed)
    }
}

fn empty_spec() -> Result<Spec> {
    Spec::new(&Problem::<f32>::new(Layout::strided(0, 0)))
}

fn buffer_bytes(expected: &Expected) -> usize {
    expected.layout.buffer_len() * expected.element.size()
}
