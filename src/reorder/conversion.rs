//! One array's change of layout and type.

use super::{Axis, Traversal};
use crate::problem::Expected;
use crate::{ElementType, Error, Layout, Result};

/// One array's change of layout and type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Conversion {
    pub input: Layout,
    pub from: ElementType,
    pub output: Layout,
    pub to: ElementType,
}

impl Conversion {
    pub fn check(&self) -> Result<()> {
        self.input.check_input(self.from)?;
        self.expected_output().check_output()?;
        if self.input.shape() != self.output.shape() {
            let (found, expected) = (self.output.shape().to_vec(), self.input.shape().to_vec());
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

    /// The type that preprocessing computes in.
    pub fn arithmetic(&self) -> ElementType {
        match (self.from, self.to) {
            (ElementType::F64 | ElementType::U32 | ElementType::I32, _) | (_, ElementType::F64) => {
                ElementType::F64
            }
            _ => ElementType::F32,
        }
    }

    pub(super) fn expected_input(&self) -> Expected {
        Expected { array: "input", layout: self.input, element: self.from }
    }

    pub(super) fn expected_output(&self) -> Expected {
        Expected { array: "output", layout: self.output, element: self.to }
    }

    pub(super) fn axes(&self) -> Vec<Axis> {
        let strides = self.input.strides().iter().zip(self.output.strides());
        // The stride of an axis that never moves can be anything, so it must not enter any arithmetic.
        let axis = |(&extent, (&input, &output))| match extent {
            1 => Axis::UNIT,
            _ => Axis { extent, input, output, mean: 0 },
        };
        self.input.shape().iter().zip(strides).map(axis).collect()
    }
}
