//! A bare cuSPARSE routine, with the layout changes that the caller's arrays need around it.

use cudarc::driver::result::memcpy_dtod_async;
use num_complex::Complex;

use super::instruments::Slabs;
use crate::Operand::{self, Rhs, Solution};
use crate::cuda::cusparse::{Gtsv2, InterleavedBatch, PentadiagonalBatch, Routine, StridedBatch};
use crate::cuda::driver::OrError;
use crate::{Device, ElementType, Error, Gpu, Layout, Reorder, ReorderPlan, Result, Scalar, ViewMut};

/// Solves with the diagonals, from the lowest, and `x`.
type Call = Box<dyn FnMut(&mut [ViewMut<'_, Gpu>]) -> Result<()>>;

/// Room for the routine's diagonals, and for its `x` as the right-hand side. That of the solution is for an array that is
/// converted but not yet transposed.
pub(crate) type Spare = Slabs<Gpu>;

pub(super) struct Memory<'a> {
    pub callers: &'a mut Slabs<Gpu>,
    pub spare: &'a mut Spare,
}

/// What a bare route starts from: arrays that all have one layout.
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
        let (row_stride, mut step) = if routine.is_interleaved() { (batch, 1) } else { (1, n) };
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
            WayIn::Fused(plan(
                Reorder::new(own, stored, wanted, element).arrays(routine.diagonals().len() + 1),
            )?)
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
        let others: &[_] = match route.ways.into {
            WayIn::Direct if route.needs_stand_in() => &[],
            WayIn::Direct => return Ok(route),
            WayIn::Fused(_) | WayIn::Separate { convert: None, .. } => &[Rhs],
            WayIn::Separate { .. } => &[Rhs, Solution],
        };
        for slab in spare.each(route.diagonals_and(others)) {
            slab.reserve(gpu, route.array_bytes())?;
        }
        Ok(route)
    }

    fn diagonals_and(&self, others: &'static [Operand]) -> impl Iterator<Item = Operand> + use<> {
        self.routine.diagonals().iter().chain(others).copied()
    }

    /// Whether the routine works on the caller's arrays, with the right-hand side in `x`.
    pub fn is_direct(&self) -> bool {
        matches!(self.ways.into, WayIn::Direct)
    }

    /// Whether it would destroy the caller's matrix, so that a copy made before the run must stand in for it.
    fn needs_stand_in(&self) -> bool {
        self.is_direct() && self.routine.is_interleaved()
    }

    fn array_bytes(&self) -> usize {
        self.len * self.problem.element.size()
    }

    /// What the route allocates beyond the caller's arrays.
    pub fn scratch_bytes(&self) -> usize {
        let arrays = match &self.ways.into {
            WayIn::Direct => 0,
            WayIn::Separate { convert: Some(_), .. } => self.routine.diagonals().len() + 1,
            _ => self.routine.diagonals().len(),
        };
        self.call_bytes + (arrays + usize::from(self.ways.out.is_some())) * self.array_bytes()
    }

    /// Gives a routine that works on the caller's arrays fresh copies of those that it overwrites.
    pub fn restore(&self, gpu: &Gpu, Memory { callers, spare }: Memory<'_>, with_rhs: bool) -> Result<()> {
        let mut inputs = callers.each(self.diagonals_and(&[Rhs, Solution]));
        let (x, rhs) = (inputs.pop(), inputs.pop());
        let stand_ins =
            inputs.into_iter().zip(spare.each(self.diagonals_and(&[]))).filter(|_| self.needs_stand_in());
        for (from, to) in stand_ins.chain(rhs.zip(x).filter(|_| self.is_direct() && with_rhs)) {
            let bytes = self.array_bytes();
            assert!(bytes <= from.bytes.min(to.bytes), "a direct route's arrays all have one size");
            // SAFETY: both slabs have room.
            unsafe { memcpy_dtod_async(to.address(), from.address(), bytes, gpu.enter()?) }.or_error()?;
        }
        Ok(())
    }

    pub fn layout_in(&mut self, Memory { callers, spare }: Memory<'_>) -> Result<()> {
        let (BareProblem { layout, stored, element, .. }, len) = (self.problem, self.len);
        let [mut inputs, mut outputs] =
            [callers, spare].map(|slabs| slabs.each(self.diagonals_and(&[Rhs, Solution])));
        let (x, converted) = inputs.pop().zip(outputs.pop()).expect("the solution comes last");
        if self.ways.out.is_none() {
            outputs[inputs.len() - 1] = x;
        }
        let inputs: Vec<_> = inputs.iter().map(|slab| slab.view(stored, layout.buffer_len())).collect();
        match &mut self.ways.into {
            WayIn::Direct => Ok(()),
            WayIn::Fused(plan) => plan.run_many(
                &inputs,
                &mut Vec::from_iter(outputs.into_iter().map(|slab| slab.view_mut(element, len))),
            ),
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
        let (mut own, mut spares) =
            (callers.each(self.diagonals_and(&[Solution])), spare.each(self.diagonals_and(&[Rhs])));
        let (x, spare_x) = (own.pop(), spares.pop());
        let diagonals = if self.is_direct() && !self.needs_stand_in() { own } else { spares };
        let arrays = diagonals.into_iter().chain(if self.ways.out.is_some() { spare_x } else { x });
        (self.call)(&mut Vec::from_iter(arrays.map(|slab| slab.view_mut(self.problem.element, self.len))))
    }

    pub fn layout_out(&mut self, Memory { callers, spare }: Memory<'_>) -> Result<()> {
        let BareProblem { layout, element, .. } = self.problem;
        let Some(plan) = &mut self.ways.out else { return Ok(()) };
        plan.run(
            &spare.of(Rhs).view(element, self.len),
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
    // The arrays, under cuSPARSE's names.
    macro_rules! boxed {
        ($routine:expr, $($array:ident),*) => {{
            let mut routine = $routine;
            let bytes = routine.scratch_bytes();
            let call: Call = Box::new(move |arrays| match arrays {
                [$($array),*] => routine.solve($($array),*),
                _ => unreachable!("a route has its routine's arrays"),
            });
            Ok((call, bytes))
        }};
    }
    match routine {
        Routine::Strided => boxed!(StridedBatch::<T>::new(gpu, n, batch, pitch)?, dl, d, du, x),
        Routine::Gtsv2 if batch == 1 => boxed!(Gtsv2::<T>::new(gpu, n, 1, n)?, dl, d, du, x),
        Routine::Interleaved(algorithm) => {
            boxed!(InterleavedBatch::<T>::new(gpu, algorithm, n, batch)?, dl, d, du, x)
        }
        Routine::Pentadiagonal => boxed!(PentadiagonalBatch::<T>::new(gpu, n, batch)?, ds, dl, d, du, dw, x),
        _ => Err(Error::invalid(format!("{} is no bare route for {batch} systems", routine.name()))),
    }
}
