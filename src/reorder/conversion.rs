//! One array's change of layout and type.

use super::{Axis, Traversal};
use crate::{ElementType, Error, Layout, Result};

/// One array's change of layout and type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Conversion {
    pub input: Layout,
    pub from: ElementType,
    pub output: Layout,
    pub to: ElementType,
    /// The axis whose extent is a capacity, unless that is 1, where a run takes all or nothing.
    pub varying: Option<usize>,
}

impl Conversion {
    pub fn new(input: Layout, from: ElementType, output: Layout, to: ElementType) -> Self {
        Self { input, from, output, to, varying: None }
    }

    #[cfg(feature = "cuda")]
    pub fn check(&self) -> Result<()> {
        self.check_giving(self.input.shape())
    }

    /// Checks a conversion whose output has this shape, which decimation makes shorter than the input's.
    pub fn check_giving(&self, shape: &[usize]) -> Result<()> {
        self.input.check_input(self.from)?;
        self.output.check_output("output", self.to)?;
        if shape != self.output.shape() {
            let (found, expected) = (self.output.shape().to_vec(), shape.to_vec());
            return Err(Error::ShapeMismatch { array: "output", found, expected });
        }
        if !self.from.converts_to(self.to) {
            return Err(Error::NoConversion { array: "output", from: self.from, to: self.to });
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.input.is_empty()
    }

    /// The conversion must be checked, and not empty.
    pub fn traversal(&self) -> Traversal {
        Traversal::new(self.axes())
    }

    /// The real type that preprocessing computes in.
    pub fn arithmetic(&self) -> ElementType {
        match (self.from.real(), self.to.real()) {
            (ElementType::F64 | ElementType::U32 | ElementType::I32, _) | (_, ElementType::F64) => {
                ElementType::F64
            }
            _ => ElementType::F32,
        }
    }

    /// With the input's extents.
    pub(super) fn axes(&self) -> Vec<Axis> {
        let axis = |(index, &extent)| {
            let varies = self.varying == Some(index);
            // The stride of an axis that never moves can be anything, so it must not enter any arithmetic.
            let [input, output] = [&self.input, &self.output]
                .map(|side| if side.shape()[index] != 1 || varies { side.strides()[index] } else { 0 });
            Axis { extent, input, output, mean: 0, varies }
        };
        self.input.shape().iter().enumerate().map(axis).collect()
    }
}
