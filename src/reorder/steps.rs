//! The preprocessing steps as the caller describes them.

use num_complex::Complex;

use super::{Mean, Reorder};

/// What is done to the values, unchecked.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Steps {
    pub pairs: bool,
    pub mean: Option<Mean>,
    pub given_means: Vec<f64>,
    pub scale: Option<f64>,
    pub carrier: Option<f64>,
    pub taps: Option<Vec<Complex<f64>>>,
    pub complex_taps: bool,
    pub decimation: Option<usize>,
    pub continuous: bool,
}

pub(super) fn widened<T: Copy + Into<f64>>(values: &[T]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}

pub(super) fn real_taps<T: Copy + Into<f64>>(taps: &[T]) -> Vec<Complex<f64>> {
    taps.iter().map(|&tap| Complex::from(tap.into())).collect()
}

pub(super) fn complex_taps<T: Copy + Into<f64>>(taps: &[Complex<T>]) -> Vec<Complex<f64>> {
    taps.iter().map(|tap| Complex::new(tap.re.into(), tap.im.into())).collect()
}

impl Reorder {
    /// The most taps that a filter can have.
    pub const MAX_TAPS: usize = 4096;
    /// The largest factor to [`decimate`](Self::decimate) by.
    pub const MAX_DECIMATION: usize = 4096;

    /// Each input sample is two neighbouring values of the real input type, I and then Q, as receivers deliver them.
    /// The input's layout counts pairs, so a bare buffer is twice as long, and a [`View`](crate::View) has a
    /// last axis of 2 as well. The output must be complex.
    pub fn iq_pairs(mut self) -> Self {
        self.steps.pairs = true;
        self
    }

    /// Subtracts each channel's mean over the run's own samples. The plan keeps it; see
    /// [`ReorderPlan::means`](crate::ReorderPlan::means).
    pub fn demean(self) -> Self {
        self.subtracting(Mean::Frame, Vec::new())
    }

    /// Subtracts a given mean from each channel, which saves a pass over the input. They are in the order of
    /// [`ReorderPlan::means`](crate::ReorderPlan::means), and [`ReorderPlan::set_means`](crate::ReorderPlan::set_means) can change them.
    pub fn demean_with<T: Copy + Into<f64>>(self, means: &[T]) -> Self {
        self.subtracting(Mean::Given, widened(means))
    }

    /// Subtracts each channel's mean over all frames so far, the present one included. A frame's weight is the sum
    /// of those of its samples, which fade by a factor of e in `time_constant` samples; with `f64::INFINITY` they
    /// never do. A frame whose mean is not finite is left out.
    pub fn demean_running(self, time_constant: f64) -> Self {
        self.subtracting(Mean::Running(time_constant), Vec::new())
    }

    /// Multiplies by a finite `factor`, which [`ReorderPlan::set_scale`](crate::ReorderPlan::set_scale) can change.
    pub fn scale(mut self, factor: f64) -> Self {
        self.steps.scale = Some(factor);
        self
    }

    /// Multiplies sample `t` by `exp(-2 pi i carrier t)`, which moves the frequency `carrier`, in cycles for each
    /// sample, to zero. With a low-pass [`fir`](Self::fir) that is IQ demodulation. The output must be complex.
    pub fn mix_down(mut self, carrier: f64) -> Self {
        self.steps.carrier = Some(carrier);
        self
    }

    /// Convolves each channel with 1 to [`MAX_TAPS`](Self::MAX_TAPS) finite taps, as
    /// `scipy.signal.convolve(x, taps, "same")` does: `y[i]` sums `taps[k] * x[i + (taps.len() - 1) / 2 - k]`,
    /// with zeros beyond the ends. In a [`continuous`](Self::continuous) plan the filter is causal instead.
    /// [`ReorderPlan::set_taps`](crate::ReorderPlan::set_taps) can change their values.
    pub fn fir<T: Copy + Into<f64>>(mut self, taps: &[T]) -> Self {
        (self.steps.taps, self.steps.complex_taps) = (Some(real_taps(taps)), false);
        self
    }

    /// As [`fir`](Self::fir), with complex taps. The output must be complex.
    pub fn complex_fir<T: Copy + Into<f64>>(mut self, taps: &[Complex<T>]) -> Self {
        (self.steps.taps, self.steps.complex_taps) = (Some(complex_taps(taps)), true);
        self
    }

    /// Keeps outputs 0, `factor`, `2 * factor` and so on, and computes no others. It adds no filter of its own.
    ///
    /// `n` samples give `n.div_ceil(factor)` outputs. An output layout that was given to [`new`](Self::new) must have
    /// that extent. The other constructors' layouts shrink to it; see [`output_layout`](Self::output_layout).
    pub fn decimate(mut self, factor: usize) -> Self {
        self.steps.decimation = Some(factor);
        self
    }

    /// Makes each run's input the next frame of one long signal, of any length up to the planned one.
    ///
    /// The filter is then causal, as `scipy.signal.lfilter(taps, 1, x)` is, and keeps its history from frame to frame.
    /// The phases of the decimation and of the carrier go on too. See [`ReorderPlan::outputs_for`](crate::ReorderPlan::outputs_for),
    /// [`flush`](crate::ReorderPlan::flush) and [`reset`](crate::ReorderPlan::reset).
    ///
    /// ```
    /// use tribatch::{Cpu, Device, ElementType::F32, Reorder};
    ///
    /// let reorder = Reorder::interleave(3, 1, F32, F32).fir(&[1.0, 10.0]).continuous();
    /// let (mut plan, mut y) = (Cpu::new().plan_reorder(&reorder)?, [0.0f32; 5]);
    /// plan.run(&[1.0f32, 2.0, 3.0], &mut y[..3])?;
    /// plan.run(&[4.0f32], &mut y[3..4])?;
    /// plan.flush(&mut y[4..])?;
    /// assert_eq!(y, [1.0, 12.0, 23.0, 34.0, 40.0]);
    /// # Ok::<(), tribatch::Error>(())
    /// ```
    pub fn continuous(mut self) -> Self {
        self.steps.continuous = true;
        self
    }

    fn subtracting(mut self, mean: Mean, given: Vec<f64>) -> Self {
        (self.steps.mean, self.steps.given_means) = (Some(mean), given);
        self
    }
}
