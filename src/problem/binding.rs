//! What a plan demands of a buffer, and a buffer that meets the demand.

use std::ops::Range;

use crate::{ElementType, Error, Layout, Result};

/// What a plan demands of one buffer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Expected {
    pub array: &'static str,
    pub layout: Layout,
    pub element: ElementType,
    /// The axis of `layout` whose extent is a capacity.
    pub varying: Option<usize>,
    /// That of `layout`, which every call needs.
    pub reach: Reach,
    pub source: Source,
}

/// Where a layout came from, which decides what a caller can do about a buffer that does not fit it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Source {
    Problem,
    /// The part of a capacity that another array of the call chose.
    Part,
    Other,
}

/// The positions that a layout reaches, relative to element `[0, 0, ...]`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Reach {
    pub start: isize,
    pub end: isize,
}

impl Expected {
    /// Fails unless the layout is sound for reading such elements.
    #[inline]
    pub fn new(array: &'static str, layout: Layout, element: ElementType) -> Result<Self> {
        let Range { start, end } = layout.check_input(element)?;
        Ok(Self { array, layout, element, varying: None, reach: Reach { start, end }, source: Source::Other })
    }

    /// The bytes that it reaches, if element `[0, 0, ...]` is at byte `origin`.
    #[inline]
    pub fn bytes_reached(&self, origin: usize) -> Range<usize> {
        let bytes = |position| origin.wrapping_add_signed(position * self.element.size() as isize);
        bytes(self.reach.start)..bytes(self.reach.end)
    }

    /// The elements from one step of the capacity to the next, if the steps cut the buffer into equal lengths. A bare
    /// buffer may then end after any of them.
    pub fn step_len(&self) -> Option<usize> {
        let (extent, stride) =
            self.varying.map(|axis| (self.layout.shape()[axis], self.layout.strides()[axis]))?;
        let step = usize::try_from(stride).ok().filter(|&step| step > 0)?;
        (step.checked_mul(extent) == Some(self.layout.buffer_len())).then_some(step)
    }

    /// The first `used` steps of the capacity.
    pub fn part(&self, used: usize) -> Result<Self> {
        let Some(axis) = self.varying else { return Ok(*self) };
        let layout = self.layout.slice(axis, 0..used)?;
        let len = self.step_len().map_or(layout.buffer_len(), |step| step * used);
        Ok(Self {
            varying: self.varying,
            source: Source::Part,
            ..Self::new(self.array, layout.in_buffer_of(len)?, self.element)?
        })
    }

    /// For a bare buffer of this many elements of this type, where `len` are needed.
    #[cold]
    pub fn wrong_length(&self, element: ElementType, found: usize, len: usize) -> Error {
        let advice = match (self.source, self.varying.is_some(), found > len) {
            (Source::Part, ..) => {
                "the arrays of one call must use the same part of the capacity, or have all of it"
            }
            (_, true, true) => "that is the plan's capacity, so pass a slice of the buffer, or plan for more",
            (_, true, false) if self.step_len().is_some() => {
                "to use a part of the capacity, give every array the same whole number of its steps"
            }
            (_, true, false) => {
                "a part of this capacity is not contiguous, so pass a `View` with the planned strides"
            }
            (Source::Problem, _, true) => {
                "pass a slice of it or a `View` into it, or describe its padding with `Problem::with_layout`"
            }
            (Source::Problem, _, false) => {
                "if it is shared or constant, say so with `Problem::with_layout`; off-diagonals of n - 1 rows need \
                 `with_short_off_diagonals`, and a smaller batch `with_capacity_along`"
            }
            (_, _, true) => "pass a slice of it or a `View` into it, or plan for its own layout",
            (_, _, false) => "pass a longer buffer, or plan for this one's layout",
        };
        Error::length(self.array, element, found, len, advice)
    }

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
