//! What a plan demands of a buffer, and a buffer that meets the demand.

use std::ops::Range;

use crate::{ElementType, Layout, Result};

/// What a plan demands of one buffer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Expected {
    pub array: &'static str,
    pub layout: Layout,
    pub element: ElementType,
}

impl Expected {
    pub fn check_output(&self) -> Result<()> {
        self.layout.check_output(self.array, self.element)
    }
}

/// A buffer that fits its plan. It must not outlive the view that it came from.
#[derive(Clone)]
#[cfg_attr(not(feature = "cuda"), expect(dead_code, reason = "only device buffers can overlap"))]
pub struct Bound<H> {
    pub(crate) array: &'static str,
    pub(crate) handle: H,
    pub(crate) element: ElementType,
    /// Bytes from the start of the buffer to element `[0, 0, ...]`.
    pub(crate) origin: usize,
    /// The bytes of the buffer that the layout spans.
    pub(crate) reach: Range<usize>,
}
