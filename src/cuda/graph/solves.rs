//! Solves and products as steps of a graph.

use cudarc::driver::sys::CUdeviceptr;
use num_complex::Complex64;

use super::GraphBuilder;
use crate::apply::bind_product;
use crate::cuda::memory::{DeviceHandle, Memory};
use crate::cuda::{Gpu, GraphBuffer};
use crate::factored::Factors;
use crate::problem::{Bound, Given, Spec};
use crate::ragged::{refuse_ranges, set_ranges};
use crate::{
    ApplyPlan, Arguments, Buffer, BufferMut, Error, Factored, Matrix, Operand, Plan, RaggedPlan, Result,
};

impl<'a> GraphBuilder<'a> {
    /// Adds a [`Plan::solve`].
    pub fn solve(
        &mut self,
        plan: &'a Plan<Gpu>,
        matrix: impl Matrix<'a, Gpu>,
        rhs: &'a (impl Buffer<Gpu> + ?Sized),
        x: &'a GraphBuffer<impl BufferMut<Gpu> + Send>,
    ) -> Result<()> {
        self.solve_with(plan, x.arguments().with_matrix(matrix).with(Operand::Rhs, rhs))
    }

    /// Adds a [`Plan::solve_in_place`].
    pub fn solve_in_place(
        &mut self,
        plan: &'a Plan<Gpu>,
        matrix: impl Matrix<'a, Gpu>,
        x: &'a GraphBuffer<impl BufferMut<Gpu> + Send>,
    ) -> Result<()> {
        self.solve_with(plan, x.arguments().with_matrix(matrix))
    }

    /// Adds a [`Plan::solve_with`]. The arguments of each side must start with [`GraphBuffer::arguments`]. A step's alpha and
    /// beta hold for every launch.
    pub fn solve_with(&mut self, plan: &'a Plan<Gpu>, mut arguments: Arguments<'a, Gpu>) -> Result<()> {
        self.add_solve(plan, &mut arguments, None)
    }

    /// Adds a [`Factored::solve`].
    pub fn solve_factored(
        &mut self,
        factored: &'a Factored<'_, Gpu>,
        rhs: &'a (impl Buffer<Gpu> + ?Sized),
        x: &'a GraphBuffer<impl BufferMut<Gpu> + Send>,
    ) -> Result<()> {
        let mut arguments = x.arguments().with_matrix(factored.matrix()).with(Operand::Rhs, rhs);
        self.add_solve(factored.plan(), &mut arguments, factored.factors.as_ref())
    }

    /// Adds a [`Factored::solve_in_place`].
    pub fn solve_factored_in_place(
        &mut self,
        factored: &'a Factored<'_, Gpu>,
        x: &'a GraphBuffer<impl BufferMut<Gpu> + Send>,
    ) -> Result<()> {
        self.add_solve(
            factored.plan(),
            &mut x.arguments().with_matrix(factored.matrix()),
            factored.factors.as_ref(),
        )
    }

    /// Adds a [`RaggedPlan::solve_with`]. The arguments must start with [`GraphBuffer::arguments`].
    pub fn solve_ragged(
        &mut self,
        plan: &'a RaggedPlan<Gpu>,
        mut arguments: Arguments<'a, Gpu>,
    ) -> Result<()> {
        refuse_ranges(&arguments)?;
        plan.bins
            .iter()
            .try_for_each(|bin| self.add_solve(&bin.plan, set_ranges(&mut arguments, &bin.ranges), None))
    }

    /// Adds an [`ApplyPlan::apply_with`], whose `alpha` and `beta` then hold for every launch. The arguments must start with
    /// [`GraphBuffer::arguments`].
    pub fn apply_with(
        &mut self,
        plan: &'a ApplyPlan<Gpu>,
        alpha: impl Into<Complex64>,
        beta: impl Into<Complex64>,
        mut arguments: Arguments<'a, Gpu>,
    ) -> Result<()> {
        self.check_stream(&plan.multiplier.gpu)?;
        let spec = arguments.part_of(&plan.spec).unwrap_or_else(|| plan.spec.clone());
        let buffers = bind_product(&spec, [alpha.into(), beta.into()], &mut arguments)?;
        if let Some(origins) = self.resolve_operands(&spec, &buffers)? {
            // SAFETY: the buffers were bound to this spec, and the rest is promised to `enqueue`.
            self.steps.push(Box::new(move |stream| unsafe {
                plan.multiplier.enqueue(stream.cu_stream(), &spec, &origins)
            }));
        }
        Ok(())
    }

    fn add_solve(
        &mut self,
        plan: &'a Plan<Gpu>,
        arguments: &mut Arguments<'a, Gpu>,
        factors: Option<&'a Factors<Gpu>>,
    ) -> Result<()> {
        self.check_stream(&plan.solver.gpu)?;
        let part = arguments.part_of(&plan.spec);
        let spec = part.as_ref().unwrap_or(&plan.spec);
        let (buffers, capacity) = (arguments.bind(spec)?, spec.capacity);
        if let Some(origins) = self.resolve_operands(spec, &buffers)? {
            // SAFETY: the buffers were bound to this plan, which made any factors. The rest is promised to `enqueue`.
            self.steps.push(Box::new(move |stream| unsafe {
                plan.solver.enqueue(stream.cu_stream(), part.as_ref(), &origins, factors)
            }));
        }
        self.results.push(&plan.solver.statuses.codes);
        self.runs.push((&plan.last_run, capacity));
        Ok(())
    }

    /// `None` if there is no work. The buffers must come from arguments that are borrowed for `'a`.
    fn resolve_operands(
        &mut self,
        spec: &Spec,
        buffers: &Given<Bound<DeviceHandle>>,
    ) -> Result<Option<Given<CUdeviceptr>>> {
        for &Bound { array, handle, .. } in buffers.sides().map(|side| &side[Operand::Solution]) {
            if !matches!(handle.0, Memory::Locked(_)) {
                return Err(Error::UnusableBuffer { array, reason: "a graph writes only a `GraphBuffer`" });
            }
        }
        // SAFETY: the buffers are borrowed for `'a`.
        (!spec.is_empty()).then(|| self.resolve(|access| unsafe { access.origins(buffers) })).transpose()
    }
}
