//! One routine with its scratch, ready to be queued.

use std::fmt;
use std::sync::Arc;

use super::raw;
use super::routine::Shape;
use crate::cuda::Gpu;
use crate::cuda::driver::Context;
use crate::cuda::memory::{Access, Scratch};
use crate::problem::{Expected, Operands};
use crate::{ElementType, Operand, Result, View, ViewMut};

pub(super) struct BareRoutine {
    gpu: Gpu,
    context: Arc<Context>,
    element: ElementType,
    shape: Shape,
    scratch: Scratch,
}

/// A diagonal, as the routine's signature takes it.
pub(super) enum Diagonal<'a> {
    Kept(View<'a, Gpu>),
    Overwritten(ViewMut<'a, Gpu>),
}

impl BareRoutine {
    /// `element` is that of a `Scalar`.
    pub fn new(gpu: &Gpu, element: ElementType, shape: Shape) -> Result<Self> {
        let context = gpu.context()?.clone();
        let scratch = Scratch::new(gpu, raw::scratch_bytes(&context, element, shape)?)?;
        Ok(Self { gpu: gpu.clone(), context, element, shape, scratch })
    }

    pub fn scratch_bytes(&self) -> usize {
        self.scratch.len()
    }

    /// Checks the buffers against the shape, and queues the routine.
    pub(super) fn solve<const N: usize>(
        &mut self,
        diagonals: [Diagonal<'_>; N],
        x: ViewMut<'_, Gpu>,
    ) -> Result<()> {
        let (gpu, element) = (&self.gpu, self.element);
        let (diagonal_layout, layout) = self.shape.layouts()?;
        let stream = gpu.enter()?;
        let mut access = Access::new(gpu);
        let mut arrays = Operands::NONE;
        for (diagonal, &operand) in diagonals.into_iter().zip(self.shape.routine().diagonals()) {
            let array = ["ds", "dl", "d", "du", "dw"][(operand.offset() + 2) as usize];
            let expected = Expected::new(array, diagonal_layout, element)?;
            // SAFETY: the views' borrows outlast this call, and so `access`.
            let address = unsafe {
                match diagonal {
                    Diagonal::Kept(view) => access.origin(&view.bind(&expected)?, false)?,
                    Diagonal::Overwritten(view) => access.origin(&view.bind(&expected)?, true)?,
                }
            };
            arrays.insert(operand, address);
        }
        // SAFETY: as above. Every array now fits the shape, and those that the routine may write are exclusive.
        unsafe {
            arrays
                .insert(Operand::Rhs, access.origin(&x.bind(&Expected::new("x", layout, element)?)?, true)?);
            raw::enqueue(&self.context, stream, element, self.shape, &arrays, self.scratch.address())
        }
    }
}

impl fmt::Debug for BareRoutine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shape.fmt(f)
    }
}
