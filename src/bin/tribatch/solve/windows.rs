//! Fits arrays of any number of axes into layouts, which hold only a few.

use anyhow::Result;
use tribatch::Layout;

/// An axis that `N` arrays have in common.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axis<const N: usize> {
    pub extent: usize,
    /// Each array's step along it, in elements.
    pub strides: [usize; N],
}

/// `N` arrays, cut into windows that differ only in their offsets, so that one plan serves them all.
///
/// Batch axes are merged wherever every array allows it. Nearly always that leaves a single window.
pub struct Windows<const N: usize> {
    /// The batch axes that the layouts have no room for.
    outer: Vec<Axis<N>>,
    inner: Vec<Axis<N>>,
    /// The extent and stride of each array's last axis.
    last: [(usize, usize); N],
    starts: [usize; N],
}

impl<const N: usize> Windows<N> {
    /// The windows, and the rows within each, come in C order of the `batch` axes. `last` gives the extent and
    /// stride of the axis that each array's rows lie along, and `starts` the offset of its first element.
    pub fn new(
        batch: impl IntoIterator<Item = Axis<N>>,
        last: [(usize, usize); N],
        starts: [usize; N],
    ) -> Self {
        let batch: Vec<_> = batch.into_iter().filter(|axis| axis.extent != 1).collect();
        let is_empty =
            batch.iter().any(|axis| axis.extent == 0) || last.iter().all(|&(extent, _)| extent == 0);
        let mut outer: Vec<Axis<N>> = Vec::new();
        for mut axis in batch {
            if is_empty {
                // Nothing is ever reached, so the axes may all merge.
                axis.strides = [0; N];
            }
            match outer.last_mut() {
                Some(slower) if slower.strides == axis.strides.map(|stride| stride * axis.extent) => {
                    *slower = Axis { extent: slower.extent * axis.extent, ..axis };
                }
                _ => outer.push(axis),
            }
        }
        let inner = outer.split_off(outer.len().saturating_sub(Layout::MAX_AXES - 1));
        Self { outer, inner, last, starts }
    }

    pub fn count(&self) -> usize {
        self.outer.iter().map(|axis| axis.extent).product()
    }

    /// The layout of one array in one window.
    pub fn layout(&self, array: usize, window: usize) -> Result<Layout> {
        let (mut offset, mut rest) = (self.starts[array], window);
        for axis in self.outer.iter().rev() {
            offset += rest % axis.extent * axis.strides[array];
            rest /= axis.extent;
        }
        let axes = self.inner.iter().map(|axis| (axis.extent, axis.strides[array])).chain([self.last[array]]);
        let (shape, strides): (Vec<_>, Vec<_>) =
            axes.map(|(extent, stride)| (extent, stride as isize)).unzip();
        Ok(Layout::new(offset, &shape, &strides)?)
    }
}
