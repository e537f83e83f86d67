//! Checking a view against what a plan expects.

use super::{View, ViewMut};
use crate::problem::{Bound, Capacity, Expected};
use crate::{Device, ElementType, Error, Result};

impl<D: Device> View<'_, D> {
    fn holds_pairs_of(&self, element: ElementType) -> bool {
        self.layout.is_none() && element.is_complex() && element.real() == self.element
    }

    /// The length of a bare buffer, in the elements that a plan expects.
    pub(crate) fn len_as(&self, expected: &Expected) -> Option<usize> {
        let parts = 1 + usize::from(self.holds_pairs_of(expected.element));
        self.len.filter(|len| self.layout.is_none() && len.is_multiple_of(parts)).map(|len| len / parts)
    }

    /// How much of a plan's capacity the view has, if its shape or its length says that it has only a part.
    pub(crate) fn part_of(&self, expected: &Expected) -> Option<usize> {
        let axis = expected.varying?;
        let used = match &self.layout {
            Some(own) => *own.shape().get(axis)?,
            None => {
                let step = expected.step_len()?;
                self.len_as(expected).filter(|len| len.is_multiple_of(step))? / step
            }
        };
        (used < expected.layout.shape()[axis]).then_some(used)
    }

    /// As `bind`, for a call that may use only a part of a capacity. The view may have that part, or the whole.
    pub(crate) fn bind_used(
        &self,
        expected: &Expected,
        capacity: Option<Capacity>,
    ) -> Result<Bound<D::Handle>> {
        let Some(Capacity { used, .. }) = capacity.filter(Capacity::is_part) else {
            return self.bind(expected);
        };
        let part = expected.part(used)?;
        if self.part_of(expected).is_some() {
            return self.bind(&part);
        }
        let whole = self.bind(expected)?;
        Ok(Bound { reach: part.bytes_reached(whole.origin), ..whole })
    }

    /// Checks the view against a plan.
    pub(crate) fn bind(&self, expected: &Expected) -> Result<Bound<D::Handle>> {
        let &Expected { array, layout: ref planned, element, .. } = expected;
        let holds_pairs = self.holds_pairs_of(element);
        if self.element != element && !holds_pairs {
            return Err(Error::TypeMismatch { array, found: self.element, expected: element });
        }
        let layout = match &self.layout {
            None => {
                let (found, len) = (self.whole_len()?, planned.buffer_len() << usize::from(holds_pairs));
                if found != len {
                    return Err(expected.wrong_length(self.element, found, len));
                }
                planned
            }
            Some(own) if own.shape() != planned.shape() => {
                let (found, expected) = (own.shape().to_vec(), planned.shape().to_vec());
                return Err(Error::ShapeMismatch { array, found, expected });
            }
            Some(own) if !own.steps_like(planned) => {
                let (found, expected) = (own.strides().to_vec(), planned.strides().to_vec());
                return Err(Error::StrideMismatch { array, found, expected });
            }
            Some(own) => own,
        };
        let origin = if layout.is_empty() { 0 } else { layout.offset() * element.size() };
        Ok(Bound { array, handle: self.handle, element, origin, reach: expected.bytes_reached(origin) })
    }
}

impl<D: Device> ViewMut<'_, D> {
    /// Checks the view against a plan.
    #[cfg(feature = "cuda")]
    pub(crate) fn bind(self, expected: &Expected) -> Result<Bound<D::Handle>> {
        self.0.bind(expected)
    }

    /// As for a `View`.
    pub(crate) fn part_of(&self, expected: &Expected) -> Option<usize> {
        self.0.part_of(expected)
    }

    /// As for a `View`.
    pub(crate) fn bind_used(
        &mut self,
        expected: &Expected,
        capacity: Option<Capacity>,
    ) -> Result<Bound<D::Handle>> {
        self.0.bind_used(expected, capacity)
    }
}
