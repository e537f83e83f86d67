//! A batch of systems, and solving it on either device.

use std::sync::Arc;

use serde::Deserialize;
use tribatch::cuda::{CompiledPlan, Workspace};
use tribatch::cudarc::driver::result;
use tribatch::num_complex::Complex64;
use tribatch::{
    Arguments, Boundary, Cpu, Device, ElementType, Gpu, Operand, Plan, Problem, Statuses, Strategy, Tuner,
};

use crate::array::{Array, element_named};
use crate::cuda::{Stream, on_gpu};
use crate::error::{Error, Result};
use crate::process::{Job, on_own_threads, with_plan};

/// Mirrors `Form` in python/tribatch/_form.py.
#[derive(Deserialize)]
pub struct Form {
    operands: Vec<String>,
    dtype: String,
    /// From the end, so that mapping a call over leading axes changes nothing.
    axis: isize,
    periodic: bool,
    short: bool,
    transposed: bool,
    blocks: bool,
    step: bool,
    insulated: [bool; 2],
    accuracy: String,
}

fn operand_named(name: &str) -> Result<Operand> {
    use Operand::*;
    Ok(match name {
        "lower2" => Lower2,
        "lower" => Lower,
        "diag" => Diag,
        "upper" => Upper,
        "upper2" => Upper2,
        "conductances" => Conductance,
        "rhs" | "u" => Rhs,
        "shift" => Shift,
        "mass" => Mass,
        "source" => Source,
        "start" => Start,
        "stop" => Stop,
        _ => return Err(Error::Value(format!("there is no operand {name}"))),
    })
}

/// Where the arrays of one call lie, by their elements `[0, 0, ...]`, and a step's scalars.
pub struct Call<'a> {
    pub inputs: &'a [usize],
    pub x: usize,
    /// Room for the code of each system's status, or 0.
    pub statuses: usize,
    pub scalars: [Complex64; 2],
}

pub struct Systems {
    job: Arc<Job>,
    pub inputs: Vec<(Operand, Array)>,
    pub x: Array,
    pub is_short: bool,
    is_step: bool,
    in_place: bool,
    count: usize,
}

impl Systems {
    /// Each input has all the axes of `x`, and a diagonal of blocks one more.
    pub fn new(form: &Form, inputs: &[Array], x: Array, in_place: bool) -> Result<Self> {
        let (shape, stored) = (x.layout.shape(), element_named(&form.dtype)?);
        let axis = shape.len().checked_add_signed(form.axis).filter(|_| inputs.len() == form.operands.len());
        let axis = axis.ok_or_else(|| Error::Value("the arrays do not fit the form".to_owned()))?;
        let arithmetic = if stored.size() < 4 { ElementType::F32 } else { stored };
        // cuSPARSE would have to be installed, and cannot always be captured.
        let mut problem = Problem::of_type(arithmetic, x.layout).along(axis).with_strategy(Strategy::NATIVE);
        problem = problem.with_accuracy(form.accuracy.parse()?).with_type(Operand::Solution, x.element);
        for (holds, option) in [
            (form.periodic, Problem::periodic as fn(_) -> _),
            (form.short, Problem::with_short_off_diagonals),
            (form.transposed, Problem::transposed),
            (form.blocks, Problem::with_blocks),
            (form.step, Problem::with_step),
            (in_place, Problem::in_place),
        ] {
            problem = if holds { option(problem) } else { problem };
        }
        let named = form.operands.iter().zip(inputs).map(|(name, &array)| Ok((operand_named(name)?, array)));
        let inputs: Vec<_> = named.collect::<Result<_>>()?;
        for &(operand, array) in &inputs {
            let Array { element, layout } = if operand == Operand::Rhs && in_place { x } else { array };
            problem = problem.with_layout(operand, layout).with_type(operand, element);
            problem = match operand {
                Operand::Lower2 => problem.pentadiagonal(),
                Operand::Conductance => problem.with_conductances(
                    form.insulated.map(|is| if is { Boundary::Insulated } else { Boundary::Fixed }),
                ),
                Operand::Shift => problem.with_shift(),
                Operand::Mass => problem.with_mass(),
                Operand::Source => problem.with_source(),
                Operand::Start => problem.with_ranges(),
                _ => problem,
            };
        }
        let batch_axes = (0..shape.len() - usize::from(form.blocks)).filter(|&other| other != axis);
        let count = batch_axes.map(|axis| shape[axis]).product();
        Ok(Self {
            job: Arc::new(Job::Solve(problem)),
            inputs,
            x,
            is_short: form.short,
            is_step: form.step,
            in_place,
            count,
        })
    }

    pub fn problem(&self) -> &Problem<ElementType> {
        let Job::Solve(problem) = &*self.job else { unreachable!("`new` made the job") };
        problem
    }

    /// The inputs that lie in buffers of their own, with their addresses.
    fn placed(&self, addresses: &[usize]) -> impl Iterator<Item = (Operand, &Array, usize)> {
        let placed =
            self.inputs.iter().zip(addresses).map(|((operand, array), &address)| (*operand, array, address));
        placed.filter(|&(operand, ..)| operand != Operand::Rhs || !self.in_place)
    }

    pub fn overlap(&self, inputs: &[usize], x: usize) -> bool {
        let written = self.x.span(x);
        self.placed(inputs)
            .map(|(_, array, address)| array.span(address))
            .any(|read| read.start.max(written.start) < read.end.min(written.end))
    }

    /// # Safety
    /// As for `solve_on_cpu`, on the device `D`.
    pub unsafe fn with_arguments<D: Device>(
        &self,
        call: &Call<'_>,
        work: impl FnOnce(Arguments<'_, D>) -> tribatch::Result<()>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        let (views, mut x) = unsafe {
            let views = self
                .placed(call.inputs)
                .map(|(operand, array, address)| Ok((operand, array.view::<D>(address)?)));
            (views.collect::<Result<Vec<_>>>()?, self.x.view_mut(call.x)?)
        };
        let arguments =
            views.iter().fold(Arguments::new(&mut x), |all, (operand, view)| all.with(operand, view));
        Ok(work(if self.is_step {
            arguments.with_step(call.scalars[0], call.scalars[1])
        } else {
            arguments
        })?)
    }

    /// # Safety
    /// The call's addresses must lead to the arrays that were described, which must not `overlap`, and which nothing else
    /// may write meanwhile.
    pub unsafe fn solve_on_cpu(&self, call: &Call<'_>) -> Result<()> {
        let solve = |plan: &mut Plan<Cpu>| {
            // SAFETY: the caller's promise.
            unsafe {
                self.with_arguments(call, |arguments| plan.solve_with(arguments))?;
                if call.statuses != 0 {
                    write_codes(&plan.status()?, call.statuses);
                }
            }
            Ok(())
        };
        let make = || Ok(Cpu::new().plan(self.problem())?);
        on_own_threads(|| {
            with_plan(&(self.job.clone(), None), make, |plan| (solve(plan), plan.scratch_bytes()))
        })
    }

    /// In the kernel shape that the tuner has stored, or else by estimate.
    pub fn compiled(&self, ordinal: usize) -> Result<Arc<CompiledPlan>> {
        let compile = |gpu: &Gpu| {
            let tuned = Tuner::new().stored_strategies(gpu, self.problem())?;
            let tuned = tuned
                .into_iter()
                .find_map(|shape| gpu.compile(&self.problem().clone().with_strategy(shape)).ok());
            Ok(Arc::new(tuned.map_or_else(|| gpu.compile(self.problem()), Ok)?))
        };
        with_plan(
            &(self.job.clone(), Some(ordinal)),
            || on_gpu(ordinal, compile),
            |plan| (Ok(plan.clone()), 0),
        )
    }

    /// # Safety
    /// As for `solve_on_cpu`, in the order of the stream, which must be of the GPU that `plan` was compiled for. So must
    /// `workspace` be, with the size that `plan` needs.
    pub unsafe fn enqueue(
        &self,
        plan: &CompiledPlan,
        call: &Call<'_>,
        stream: Stream,
        workspace: usize,
    ) -> Result<()> {
        let (statuses, workspace, is_empty) =
            (call.statuses as u64, workspace as u64, self.x.layout.shape().contains(&0));
        // SAFETY: the caller's promise. `on_gpu` keeps the kernels, and a solve leaves its statuses at the workspace's start.
        on_gpu(stream.ordinal, |_| unsafe {
            if !is_empty {
                let workspace = Workspace::fresh(workspace, plan.workspace_bytes());
                self.with_arguments(call, |arguments| plan.enqueue(stream.raw(), arguments, workspace))?;
            }
            match statuses {
                0 => {}
                _ if is_empty => result::memset_d8_async(statuses, 0, self.count, stream.raw())?,
                _ => result::memcpy_dtod_async(statuses, workspace, self.count, stream.raw())?,
            }
            Ok(())
        })
    }
}

/// # Safety
/// `address` must be that of host memory with a byte for each status.
pub unsafe fn write_codes(statuses: &Statuses, address: usize) {
    for (index, &status) in statuses.as_slice().iter().enumerate() {
        // SAFETY: the caller's promise.
        unsafe { (address as *mut u8).add(index).write(status as u8) };
    }
}
