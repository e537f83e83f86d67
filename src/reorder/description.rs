//! A reorder as the caller describes it.

use super::Conversion;
use super::steps::Steps;
use crate::{ElementType, Layout, Result};

/// A copy of an array into another layout and type, with optional preprocessing on the way. It holds no
/// data, and is checked by [`Device::plan_reorder`](crate::Device::plan_reorder).
///
/// Any type converts to a floating-point type that drops no imaginary part, rounding once to nearest even
/// and overflowing to infinity, which can be [counted](Self::count_overflows). An unchanged type keeps its bits.
///
/// Preprocessing treats the array as channels of samples. Its steps are optional, and always come in the
/// order [`demean`](Self::demean), [`scale`](Self::scale), [`mix_down`](Self::mix_down), [`fir`](Self::fir),
/// [`decimate`](Self::decimate). They take real or complex data and compute in `f32`, or in `f64` if either side is `f64`
/// or `c64` or the input is `u32` or `i32`. Nothing overflows on the way to a result that the output can hold. Each run
/// stands alone unless the reorder is [`continuous`](Self::continuous).
///
/// ```
/// use tribatch::{Cpu, Device, ElementType, Reorder};
///
/// // Two channels of three samples become mean-free, interleaved f32.
/// let reorder = Reorder::interleave(3, 2, ElementType::I16, ElementType::F32).demean();
/// let mut plan = Cpu::new().plan_reorder(&reorder)?;
/// let mut output = [0.0f32; 6];
/// plan.run(&[1i16, 2, 3, 10, 20, 60], &mut output)?;
/// assert_eq!(output, [-1.0, -20.0, 0.0, -10.0, 1.0, 30.0]);
/// assert_eq!(plan.means()?, [2.0, 30.0]);
/// # Ok::<(), tribatch::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Reorder {
    pub(super) conversion: Conversion,
    pub(super) arrays: usize,
    pub(super) axis: Option<usize>,
    pub(super) varying: Option<usize>,
    /// The output's layout is this crate's choice, and so shrinks to fit a decimation.
    fits_output: bool,
    pub(super) steps: Steps,
    pub(super) counts: bool,
}

impl Reorder {
    /// Element `[i, j, ...]` of the input becomes element `[i, j, ...]` of the output, so the layouts must
    /// have one shape. The input may have strides of 0. The output's padding is never written.
    pub fn new(input: Layout, from: ElementType, output: Layout, to: ElementType) -> Self {
        let conversion = Conversion::new(input, from, output, to);
        let steps = Steps::default();
        Self { conversion, arrays: 1, axis: None, varying: None, fits_output: false, steps, counts: false }
    }

    /// From [`Layout::strided`] to [`Layout::interleaved`]: `batch` channels of `n` samples, one after
    /// another, are put side by side.
    pub fn interleave(n: usize, batch: usize, from: ElementType, to: ElementType) -> Self {
        Self::fitting(Layout::strided(n, batch), from, Layout::interleaved(n, batch), to)
    }

    /// The reverse of [`interleave`](Self::interleave).
    pub fn deinterleave(n: usize, batch: usize, from: ElementType, to: ElementType) -> Self {
        Self::fitting(Layout::interleaved(n, batch), from, Layout::strided(n, batch), to)
    }

    /// The output buffer holds `numpy.transpose(input, order)` in C order. Axes keep the input's numbering,
    /// in [`along`](Self::along) too. [`Layout::permuted`] gives the same array without moving anything.
    pub fn permute(input: Layout, order: &[usize], from: ElementType, to: ElementType) -> Result<Self> {
        let permuted = Layout::c_order(input.permuted(order)?.shape())?;
        let mut inverse: Vec<usize> = (0..order.len()).collect();
        inverse.sort_by_key(|&position| order[position]);
        Ok(Self::fitting(input, from, permuted.permuted(&inverse)?, to))
    }

    /// Each run takes this many arrays, all alike; see [`ReorderPlan::run_many`](crate::ReorderPlan::run_many). On a GPU, up to eight
    /// share one launch unless they are demeaned or filtered.
    pub fn arrays(self, count: usize) -> Self {
        Self { arrays: count, ..self }
    }

    /// Samples run along `axis`, rather than the last. Every other axis counts channels.
    pub fn along(self, axis: usize) -> Self {
        Self { axis: Some(axis), ..self }
    }

    /// Makes the extent of `axis` a capacity, as [`Problem::with_capacity_along`](crate::Problem::with_capacity_along)
    /// does. A run uses as much of it as its first output has, or its input if it only finds the means. The axis may
    /// count channels or samples. If it counts samples that are decimated, the first input decides. A plan that is
    /// [`continuous`](Self::continuous) or has a running mean can have no capacity along its channels.
    ///
    /// ```
    /// use tribatch::{Cpu, Device, ElementType::F32, Reorder};
    ///
    /// // Room for four samples of two channels. The last frame has only two.
    /// let reorder = Reorder::interleave(4, 2, F32, F32).with_capacity_along(1);
    /// let mut output = [0.0f32; 4];
    /// Cpu::new().plan_reorder(&reorder)?.run(&[1.0f32, 2.0, 0.0, 0.0, 3.0, 4.0, 0.0, 0.0], &mut output)?;
    /// assert_eq!(output, [1.0, 3.0, 2.0, 4.0]);
    /// # Ok::<(), tribatch::Error>(())
    /// ```
    pub fn with_capacity_along(self, axis: usize) -> Self {
        Self { varying: Some(axis), ..self }
    }

    /// Counts the results that come from finite values but are too large for the output's type; see
    /// [`ReorderPlan::overflows`](crate::ReorderPlan::overflows).
    ///
    /// ```
    /// use tribatch::{Cpu, Device, ElementType::{F32, F64}, Reorder};
    ///
    /// let mut plan = Cpu::new().plan_reorder(&Reorder::interleave(3, 1, F64, F32).count_overflows())?;
    /// plan.run(&[1.0, 1e300, f64::INFINITY], &mut [0.0f32; 3])?;
    /// assert_eq!(plan.overflows()?, 1);
    /// # Ok::<(), tribatch::Error>(())
    /// ```
    pub fn count_overflows(self) -> Self {
        Self { counts: true, ..self }
    }

    /// Where the input's elements lie. With [`iq_pairs`](Self::iq_pairs) it counts pairs.
    pub fn input_layout(&self) -> Layout {
        self.conversion.input
    }

    /// Where the output's elements lie, with its axes in the input's order, after any decimation.
    pub fn output_layout(&self) -> Layout {
        let output = self.conversion.output;
        match self.fits_output && self.steps.decimation.is_some() {
            // Planning reports whatever is wrong with the layout.
            true => output.dense_like(&self.output_shape()).unwrap_or(output),
            false => output,
        }
    }

    pub(super) fn sample_axis(&self) -> usize {
        self.axis.unwrap_or(self.conversion.input.shape().len().saturating_sub(1))
    }

    pub(super) fn output_shape(&self) -> Vec<usize> {
        let mut shape = self.conversion.input.shape().to_vec();
        if let Some(samples) = shape.get_mut(self.sample_axis()) {
            *samples = samples.div_ceil(self.steps.decimation.unwrap_or(1).max(1));
        }
        shape
    }

    fn fitting(input: Layout, from: ElementType, output: Layout, to: ElementType) -> Self {
        Self { fits_output: true, ..Self::new(input, from, output, to) }
    }
}
