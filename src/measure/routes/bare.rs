//! A bare cuSPARSE routine, with the layout changes that a case needs around it.

use super::{Case, Route};
use crate::Operand::{Diag, Lower, Rhs, Solution, Upper};
use crate::cuda::cusparse::{Algorithm, Gtsv2, InterleavedBatch, StridedBatch};
use crate::measure::instruments::{Slab, Slabs};
use crate::{Device, ElementType, Error, Gpu, Layout, Reorder, ReorderPlan, Result, Scalar, ViewMut};

/// Solves with `dl`, `d`, `du` and `x`.
type Routine = Box<dyn FnMut([ViewMut<'_, Gpu>; 4]) -> Result<()>>;

/// Room for the routine's `dl`, `d`, `du` and `x`, and for an array that is converted but not yet transposed.
pub(super) type Spare = [Slab<Gpu>; 5];

pub(super) struct Memory<'a> {
    pub callers: &'a mut Slabs<Gpu>,
    pub spare: &'a mut Spare,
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

pub(super) struct BareRoute {
    case: Case,
    route: Route,
    way_in: WayIn,
    routine: Routine,
    routine_bytes: usize,
    /// `None` if the routine has the caller's layout, and so works in the caller's `x`.
    way_out: Option<ReorderPlan<Gpu>>,
}

impl BareRoute {
    pub fn new(gpu: &Gpu, case: Case, route: Route) -> Result<Self> {
        let (way_in, way_out) = Self::ways(gpu, case, route)?;
        let (routine, routine_bytes) = match case.element {
            ElementType::F32 => routine::<f32>(gpu, case, route)?,
            _ => routine::<f64>(gpu, case, route)?,
        };
        Ok(Self { case, route, way_in, routine, routine_bytes, way_out })
    }

    /// Compiles the kernels without allocating the routine's scratch.
    pub fn compile(gpu: &Gpu, case: Case, route: Route) -> Result<()> {
        Self::ways(gpu, case, route).map(drop)
    }

    fn ways(gpu: &Gpu, case: Case, route: Route) -> Result<(WayIn, Option<ReorderPlan<Gpu>>)> {
        let (own, stored, element) = (case.layout(), case.stored(), case.element);
        let wanted =
            if route.is_interleaved() { Layout::interleaved } else { Layout::strided }(case.n, case.batch);
        let (moves, converts) = (!own.steps_like(&wanted), stored != element);
        let plan = |reorder: Reorder| gpu.plan_reorder(&reorder);
        let way_in = if !moves && !converts {
            WayIn::Direct
        } else if route == Route::Separate {
            let convert = converts.then(|| plan(Reorder::new(own, stored, own, element))).transpose()?;
            let transpose = plan(Reorder::new(own, element, wanted, element))?;
            WayIn::Separate { convert: convert.map(Box::new), transpose }
        } else {
            WayIn::Fused(plan(Reorder::new(own, stored, wanted, element).arrays(4))?)
        };
        Ok((way_in, moves.then(|| plan(Reorder::new(wanted, element, own, element))).transpose()?))
    }

    /// Whether the routine works on the caller's arrays, with the right-hand side in `x`.
    pub fn is_direct(&self) -> bool {
        matches!(self.way_in, WayIn::Direct)
    }

    /// Whether it would destroy the caller's matrix, so that a copy made before the run must stand in for it.
    pub fn needs_stand_in(&self) -> bool {
        self.is_direct() && self.route.is_interleaved()
    }

    /// What the route allocates beyond the caller's arrays.
    pub fn scratch_bytes(&self) -> usize {
        let arrays = match &self.way_in {
            WayIn::Direct => 0,
            WayIn::Separate { convert: Some(_), .. } => 4,
            _ => 3,
        };
        self.routine_bytes + (arrays + usize::from(self.way_out.is_some())) * self.case.array_bytes()
    }

    /// How many of the spare slabs it uses.
    pub fn spare_arrays(&self) -> usize {
        match self.way_in {
            WayIn::Direct if self.needs_stand_in() => 3,
            WayIn::Direct => 0,
            WayIn::Fused(_) | WayIn::Separate { convert: None, .. } => 4,
            WayIn::Separate { .. } => 5,
        }
    }

    pub fn layout_in(&mut self, Memory { callers, spare }: Memory<'_>) -> Result<()> {
        let (stored, element, len) = (self.case.stored(), self.case.element, self.case.unknowns());
        let [inputs @ .., x] = callers.several([Lower, Diag, Upper, Rhs, Solution]);
        let [dl, d, du, spare_x, converted] = spare;
        let inputs = inputs.each_ref().map(|slab| slab.view(stored, len));
        let outputs = [dl, d, du, if self.way_out.is_some() { spare_x } else { x }];
        match &mut self.way_in {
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
        let [dl, d, du, spare_x, _] = spare;
        let x = if self.way_out.is_some() { spare_x } else { x };
        let keeps_callers = self.is_direct() && !self.needs_stand_in();
        let arrays = if keeps_callers { [lower, diag, upper, x] } else { [dl, d, du, x] };
        (self.routine)(arrays.map(|slab| slab.view_mut(self.case.element, self.case.unknowns())))
    }

    pub fn layout_out(&mut self, Memory { callers, spare }: Memory<'_>) -> Result<()> {
        let (element, len) = (self.case.element, self.case.unknowns());
        let Some(plan) = &mut self.way_out else { return Ok(()) };
        let [.., spare_x, _] = spare;
        plan.run(&spare_x.view(element, len), &mut callers.of(Solution).view_mut(element, len))
    }
}

/// The routine, and the size of its scratch.
fn routine<T: Scalar>(gpu: &Gpu, Case { n, batch, .. }: Case, route: Route) -> Result<(Routine, usize)> {
    let algorithm = match route {
        Route::Strided => {
            let mut call = StridedBatch::<T>::new(gpu, n, batch, n)?;
            let bytes = call.scratch_bytes();
            return Ok((Box::new(move |[dl, d, du, mut x]| call.solve(&dl, &d, &du, &mut x)), bytes));
        }
        Route::Gtsv2 if batch == 1 => {
            let mut call = Gtsv2::<T>::new(gpu, n, 1, n)?;
            let bytes = call.scratch_bytes();
            return Ok((Box::new(move |[dl, d, du, mut x]| call.solve(&dl, &d, &du, &mut x)), bytes));
        }
        Route::Interleaved(algorithm) => algorithm,
        Route::Separate => Algorithm::Thomas,
        _ => return Err(Error::invalid(format!("{route} is no bare route for {batch} systems"))),
    };
    let mut call = InterleavedBatch::<T>::new(gpu, algorithm, n, batch)?;
    let bytes = call.scratch_bytes();
    Ok((Box::new(move |[mut dl, mut d, mut du, mut x]| call.solve(&mut dl, &mut d, &mut du, &mut x)), bytes))
}
