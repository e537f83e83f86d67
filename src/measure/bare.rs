//! A bare cuSPARSE routine, with the layout changes that the caller's arrays need around it.

use cudarc::driver::result::memcpy_dtod_async;
use num_complex::Complex;

use super::instruments::{Slab, Slabs};
use crate::Operand::{Diag, Lower, Rhs, Solution, Upper};
use crate::cuda::cusparse::{Gtsv2, InterleavedBatch, Routine, StridedBatch};
use crate::cuda::driver::OrError;
use crate::{Device, ElementType, Error, Gpu, Layout, Reorder, ReorderPlan, Result, Scalar, ViewMut};

/// Solves with `dl`, `d`, `du` and `x`.
type Call = Box<dyn FnMut([ViewMut<'_, Gpu>; 4]) -> Result<()>>;

/// Room for the routine's `dl`, `d`, `du` and `x`, and for an array that is converted but not yet transposed.
pub(crate) struct Spare([Slab<Gpu>; 5]);

impl Spare {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let slab = || Slab::new(gpu);
        Ok(Self([slab()?, slab()?, slab()?, slab()?, slab()?]))
    }
}

pub(super) struct Memory<'a> {
    pub callers: &'a mut Slabs<Gpu>,
    pub spare: &'a mut Spare,
}

/// What a bare route starts from: five arrays in one layout.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct BareProblem {
    pub layout: Layout,
    pub axis: usize,
    /// The type of the inputs.
    pub stored: ElementType,
    /// That of the arithmetic and of the answer.
    pub element: ElementType,
}

impl BareProblem {
    /// n and the batch.
    fn sizes(&self) -> (usize, usize) {
        let shape = self.layout.shape();
        (shape[self.axis], shape.iter().product::<usize>() / shape[self.axis].max(1))
    }

    /// The layout that a routine takes, and its step from one system to the next if that is strided.
    fn layout_for(&self, routine: Routine) -> Result<(Layout, usize)> {
        let ((n, batch), shape) = (self.sizes(), self.layout.shape());
        let pitch = self.layout.strides()[0].unsigned_abs();
        if routine == Routine::Strided && self.axis == 1 && self.layout == Layout::padded(n, batch, pitch) {
            return Ok((self.layout, pitch));
        }
        let (row_stride, mut step) =
            if matches!(routine, Routine::Interleaved(_)) { (batch, 1) } else { (1, n) };
        let mut strides = vec![row_stride as isize; shape.len()];
        // The systems keep their order in memory, so that no more is moved than must be.
        let mut batch_axes: Vec<_> = (0..shape.len()).filter(|&axis| axis != self.axis).collect();
        batch_axes.sort_by_key(|&axis| self.layout.strides()[axis].unsigned_abs());
        for axis in batch_axes {
            (strides[axis], step) = (step as isize, step * shape[axis]);
        }
        Ok((Layout::new(0, shape, &strides)?, n))
    }
}

enum WayIn {
    /// The routine takes the caller's layout and type, and solves in place.
    Direct,
    Fused(ReorderPlan<Gpu>),
    Separate {
        convert: Option<Box<ReorderPlan<Gpu>>>,
        transpose: ReorderPlan<Gpu>,
    },
}

/// The layout changes around a routine.
pub(super) struct Ways {
    into: WayIn,
    /// `None` if the routine has the caller's layout, and so works in the caller's `x`.
    out: Option<ReorderPlan<Gpu>>,
}

impl Ways {
    /// Unless it `fuses`, each array is converted and transposed by launches of its own.
    pub fn new(gpu: &Gpu, problem: &BareProblem, routine: Routine, fuses: bool) -> Result<Self> {
        let (&BareProblem { layout: own, stored, element, .. }, (wanted, _)) =
            (problem, problem.layout_for(routine)?);
        let moves = !own.steps_like(&wanted) || own.buffer_len() != wanted.buffer_len();
        let (converts, plan) = (stored != element, |reorder: Reorder| gpu.plan_reorder(&reorder));
        let into = if !moves && !converts {
            WayIn::Direct
        } else if fuses {
            WayIn::Fused(plan(Reorder::new(own, stored, wanted, element).arrays(4))?)
        } else {
            let convert = converts.then(|| plan(Reorder::new(own, stored, own, element))).transpose()?;
            let transpose = plan(Reorder::new(own, element, wanted, element))?;
            WayIn::Separate { convert: convert.map(Box::new), transpose }
        };
        Ok(Self { into, out: moves.then(|| plan(Reorder::new(wanted, element, own, element))).transpose()? })
    }
}

pub(super) struct BareRoute {
    problem: BareProblem,
    routine: Routine,
    ways: Ways,
    /// The elements of each of the routine's arrays.
    len: usize,
    call: Call,
    call_bytes: usize,
}

impl BareRoute {
    /// It makes the room that it needs in `spare`.
    pub fn new(
        gpu: &Gpu,
        problem: &BareProblem,
        routine: Routine,
        fuses: bool,
        spare: &mut Spare,
    ) -> Result<Self> {
        let (ways, (wanted, pitch)) =
            (Ways::new(gpu, problem, routine, fuses)?, problem.layout_for(routine)?);
        let call = match problem.element {
            ElementType::F32 => call::<f32>,
            ElementType::F64 => call::<f64>,
            ElementType::C32 => call::<Complex<f32>>,
            _ => call::<Complex<f64>>,
        };
        let (call, call_bytes) = call(gpu, routine, problem.sizes(), pitch)?;
        let route = Self { problem: *problem, routine, ways, len: wanted.buffer_len(), call, call_bytes };
        let arrays = match route.ways.into {
            WayIn::Direct if route.needs_stand_in() => 3,
            WayIn::Direct => 0,
            WayIn::Fused(_) | WayIn::Separate { convert: None, .. } => 4,
            WayIn::Separate { .. } => 5,
        };
        for slab in &mut spare.0[..arrays] {
            slab.reserve(gpu, route.array_bytes())?;
        }
        Ok(route)
    }

    /// Whether the routine works on the caller's arrays, with the right-hand side in `x`.
    pub fn is_direct(&self) -> bool {
        matches!(self.ways.into, WayIn::Direct)
    }

    /// Whether it would destroy the caller's matrix, so that a copy made before the run must stand in for it.
    fn needs_stand_in(&self) -> bool {
        self.is_direct() && matches!(self.routine, Routine::Interleaved(_))
    }

    fn array_bytes(&self) -> usize {
        self.len * self.problem.element.size()
    }

    /// What the route allocates beyond the caller's arrays.
    pub fn scratch_bytes(&self) -> usize {
        let arrays = match &self.ways.into {
            WayIn::Direct => 0,
            WayIn::Separate { convert: Some(_), .. } => 4,
            _ => 3,
        };
        self.call_bytes + (arrays + usize::from(self.ways.out.is_some())) * self.array_bytes()
    }

    /// Gives a routine that works on the caller's arrays fresh copies of those that it overwrites.
    pub fn restore(&self, gpu: &Gpu, Memory { callers, spare }: Memory<'_>, with_rhs: bool) -> Result<()> {
        let [matrix @ .., rhs, x] = callers.several([Lower, Diag, Upper, Rhs, Solution]);
        let stand_ins = matrix.into_iter().zip(&mut spare.0).filter(|_| self.needs_stand_in());
        for (from, to) in stand_ins.chain((self.is_direct() && with_rhs).then_some((rhs, x))) {
            let bytes = self.array_bytes();
            assert!(bytes <= from.bytes.min(to.bytes), "a direct route's arrays all have one size");
            // SAFETY: both slabs have room.
            unsafe { memcpy_dtod_async(to.address(), from.address(), bytes, gpu.enter()?) }.or_error()?;
        }
        Ok(())
    }

    pub fn layout_in(&mut self, Memory { callers, spare }: Memory<'_>) -> Result<()> {
        let (BareProblem { layout, stored, element, .. }, len) = (self.problem, self.len);
        let [inputs @ .., x] = callers.several([Lower, Diag, Upper, Rhs, Solution]);
        let [dl, d, du, spare_x, converted] = &mut spare.0;
        let inputs = inputs.each_ref().map(|slab| slab.view(stored, layout.buffer_len()));
        let outputs = [dl, d, du, if self.ways.out.is_some() { spare_x } else { x }];
        match &mut self.ways.into {
            WayIn::Direct => Ok(()),
            WayIn::Fused(plan) => {
                plan.run_many(&inputs, &mut outputs.map(|slab| slab.view_mut(element, len)))
            }
            WayIn::Separate { convert, transpose } => {
                inputs.iter().zip(outputs).try_for_each(|(input, output)| {
                    let mut output = output.view_mut(element, len);
                    let Some(convert) = convert else { return transpose.run(input, &mut output) };
                    convert.run(input, &mut converted.view_mut(element, len))?;
                    transpose.run(&converted.view(element, len), &mut output)
                })
            }
        }
    }

    pub fn solve(&mut self, Memory { callers, spare }: Memory<'_>) -> Result<()> {
        let [lower, diag, upper, x] = callers.several([Lower, Diag, Upper, Solution]);
        let [dl, d, du, spare_x, _] = &mut spare.0;
        let x = if self.ways.out.is_some() { spare_x } else { x };
        let keeps_callers = self.is_direct() && !self.needs_stand_in();
        let arrays = if keeps_callers { [lower, diag, upper, x] } else { [dl, d, du, x] };
        (self.call)(arrays.map(|slab| slab.view_mut(self.problem.element, self.len)))
    }

    pub fn layout_out(&mut self, Memory { callers, spare }: Memory<'_>) -> Result<()> {
        let BareProblem { layout, element, .. } = self.problem;
        let Some(plan) = &mut self.ways.out else { return Ok(()) };
        let [.., spare_x, _] = &spare.0;
        plan.run(
            &spare_x.view(element, self.len),
            &mut callers.of(Solution).view_mut(element, layout.buffer_len()),
        )
    }
}

/// The routine, and the size of its scratch.
fn call<T: Scalar>(
    gpu: &Gpu,
    routine: Routine,
    (n, batch): (usize, usize),
    pitch: usize,
) -> Result<(Call, usize)> {
    match routine {
        Routine::Strided => {
            let mut call = StridedBatch::<T>::new(gpu, n, batch, pitch)?;
            let bytes = call.scratch_bytes();
            Ok((Box::new(move |[dl, d, du, mut x]| call.solve(&dl, &d, &du, &mut x)), bytes))
        }
        Routine::Gtsv2 if batch == 1 => {
            let mut call = Gtsv2::<T>::new(gpu, n, 1, n)?;
            let bytes = call.scratch_bytes();
            Ok((Box::new(move |[dl, d, du, mut x]| call.solve(&dl, &d, &du, &mut x)), bytes))
        }
        Routine::Interleaved(algorithm) => {
            let mut call = InterleavedBatch::<T>::new(gpu, algorithm, n, batch)?;
            let bytes = call.scratch_bytes();
            Ok((
                Box::new(move |[mut dl, mut d, mut du, mut x]| call.solve(&mut dl, &mut d, &mut du, &mut x)),
                bytes,
            ))
        }
        _ => Err(Error::invalid(format!("{} is no bare route for {batch} systems", routine.name()))),
    }
}
