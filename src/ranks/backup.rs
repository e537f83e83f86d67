//! In place, a rank stores its answers before the verdict is known. So it solves from a copy of its right-hand side,
//! which repair can use too.

use crate::problem::{Bound, Expected, Spec};
use crate::{Buffer, BufferMut, Device, Operand, Reorder, ReorderPlan, Result, View};

pub(super) struct Backup<D: Device> {
    copy: ReorderPlan<D>,
    /// In words that any real type divides.
    words: D::Array<f64>,
    expected: Expected,
    pub bytes: usize,
}

impl<D: Device> Backup<D> {
    /// For a spec that is in place, and the same one as it reads the copy.
    pub fn new(device: &D, in_place: &Spec, moved: &Spec) -> Result<Self> {
        let (given, expected) = (in_place.expected[Operand::Solution], moved.expected[Operand::Rhs]);
        let copy = device.plan_reorder(&Reorder::new(
            given.layout,
            given.element,
            expected.layout,
            given.element,
        ))?;
        let bytes = expected.layout.buffer_len().saturating_mul(expected.element.size());
        Ok(Self { copy, words: device.zeros(bytes.div_ceil(size_of::<f64>()))?, expected, bytes })
    }

    pub fn fill(&mut self, x: &View<'_, D>) -> Result<()> {
        let Expected { element, layout, .. } = self.expected;
        self.copy.run(x, &mut self.words.as_output().recast(element, layout.buffer_len()))
    }

    /// It must not outlive a borrow of `self`.
    pub fn as_rhs(&self) -> Result<Bound<D::Handle>> {
        let Expected { element, layout, .. } = self.expected;
        self.words.as_input().recast(element, layout.buffer_len()).bind(&self.expected)
    }
}
