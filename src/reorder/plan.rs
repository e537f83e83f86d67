use std::fmt;

use num_complex::Complex;

use super::gain::shrunk_weights;
use super::spec::check_finite;
use super::steps::{complex_taps, real_taps, widened};
use super::{Mean, Preprocessing, Reorder, ReorderSpec};
use crate::device::ReorderEngine;
use crate::problem::{Capacity, LastRun};
use crate::{Buffer, BufferMut, Device, ElementType, Error, Result, ViewMut};

/// Everything needed to run one [`Reorder`] on frame after frame. Made by [`Device::plan_reorder`].
///
/// On a GPU a run is queued on the device's stream and returns at once; it neither compiles, allocates
/// device memory nor waits. The same plan on the same input gives the same bits.
pub struct ReorderPlan<D: Device> {
    pub(crate) spec: ReorderSpec,
    pub(crate) engine: D::ReorderEngine,
    pub(crate) last_run: LastRun,
    pub(super) last_outputs: usize,
}

impl<D: Device> ReorderPlan<D> {
    pub(crate) fn new(device: &D, reorder: &Reorder) -> Result<Self> {
        let spec = ReorderSpec::new(reorder)?;
        let mut plan =
            Self { engine: device.reorder_engine(&spec)?, spec, last_run: LastRun::never(), last_outputs: 0 };
        if plan.spec.preprocessing.as_ref().is_some_and(|steps| steps.taps > 0) {
            plan.set_weights(reorder.steps.taps.as_deref().unwrap_or(&[Complex::ONE]))?;
        }
        if plan.spec.mean() == Some(Mean::Given) {
            plan.set_means(&reorder.steps.given_means)?;
        }
        Ok(plan)
    }

    /// Reorders one array.
    ///
    /// In a [`continuous`](Reorder::continuous) plan, the input's length says how many samples the frame has. The output has
    /// [as many as that gives](Self::outputs_for), or is the whole planned one, of which the rest is left alone:
    /// [`last_outputs`](Self::last_outputs) then says how many were written. A run that
    /// fails leaves the signal where it was.
    pub fn run(
        &mut self,
        input: &(impl Buffer<D> + ?Sized),
        output: &mut (impl BufferMut<D> + ?Sized),
    ) -> Result<()> {
        self.run_many(&[input], &mut [output])
    }

    /// Reorders each input into its output, for a plan of that many [`arrays`](Reorder::arrays).
    ///
    /// ```
    /// use tribatch::{Cpu, Device, ElementType::F32, Reorder};
    ///
    /// let mut plan = Cpu::new().plan_reorder(&Reorder::interleave(2, 2, F32, F32).arrays(2))?;
    /// let (mut a, mut b) = ([0.0f32; 4], [0.0f32; 4]);
    /// plan.run_many(&[&[1.0f32, 2.0, 3.0, 4.0], &[5.0, 6.0, 7.0, 8.0]], &mut [&mut a, &mut b])?;
    /// assert_eq!((a, b), ([1.0, 3.0, 2.0, 4.0], [5.0, 7.0, 6.0, 8.0]));
    /// # Ok::<(), tribatch::Error>(())
    /// ```
    pub fn run_many(&mut self, inputs: &[impl Buffer<D>], outputs: &mut [impl BufferMut<D>]) -> Result<()> {
        self.check_counts_of(inputs.len(), outputs.len())?;
        self.start(inputs, outputs)
    }

    /// Finds the [`means`](Self::means) of one array and writes nothing else. The plan must
    /// [`demean`](Reorder::demean).
    pub fn run_means(&mut self, input: &(impl Buffer<D> + ?Sized)) -> Result<()> {
        if !self.spec.preprocessing.as_ref().is_some_and(|steps| steps.mean == Some(Mean::Frame)) {
            return Err(Error::invalid(
                "the plan does not find a frame's means: plan with `Reorder::demean`",
            ));
        }
        self.check_count("inputs", 1)?;
        self.start(&[input], &mut [] as &mut [ViewMut<'_, D>])
    }

    /// Waits for the last run and gives each channel's mean before scaling: array after array, and within
    /// one in C order of the channel axes. A complex mean is two values, the real part first. Given means are the latest
    /// that were set. Any other is NaN if the channel has had no samples.
    pub fn means(&self) -> Result<Vec<f64>> {
        let (capacity, mut means) = (self.check_has_means()?, self.engine.means()?);
        if let Some(capacity) = capacity {
            capacity.keep_used(&mut means);
            if capacity.used == 0 && self.spec.mean() == Some(Mean::Frame) {
                means.fill(f64::NAN);
            }
        }
        Ok(means)
    }

    /// Changes the factor for later runs. The plan must have been made with a [`scale`](Reorder::scale).
    pub fn set_scale(&mut self, factor: f64) -> Result<()> {
        check_finite("the scale", &[factor])?;
        let scale = self.spec.scale.as_mut();
        *scale.ok_or_else(|| Error::invalid("the plan does not scale: plan with `Reorder::scale`"))? = factor;
        Ok(())
    }

    /// Changes the values of the taps for later runs. Their number is fixed by [`Reorder::fir`]. The history of a
    /// continuous signal stays, and the new taps apply to it. A run that is in a capture of the caller's own must be
    /// captured again.
    pub fn set_taps<T: Copy + Into<f64>>(&mut self, taps: &[T]) -> Result<()> {
        self.check_taps(taps.len())?;
        self.set_weights(&real_taps(taps))
    }

    /// As [`set_taps`](Self::set_taps), for a plan that was made with [`Reorder::complex_fir`].
    pub fn set_complex_taps<T: Copy + Into<f64>>(&mut self, taps: &[Complex<T>]) -> Result<()> {
        if self.check_taps(taps.len())?.weight_parts == 1 {
            return Err(Error::invalid("the plan's taps are real: plan with `Reorder::complex_fir`"));
        }
        self.set_weights(&complex_taps(taps))
    }

    /// Changes the means for later runs of a plan that was made with [`Reorder::demean_with`]. They must be finite in the
    /// type that it computes in. Samples in the history keep the means that they came with.
    pub fn set_means<T: Copy + Into<f64>>(&mut self, means: &[T]) -> Result<()> {
        if self.spec.mean() != Some(Mean::Given) {
            return Err(Error::invalid("the plan takes no means: plan with `Reorder::demean_with`"));
        }
        let (found, expected) = (means.len(), self.spec.arrays * self.spec.means_per_array);
        if found != expected {
            let advice = "give one for each channel of each array, or two if the samples are complex";
            return Err(Error::length("means", ElementType::F64, found, expected, advice));
        }
        let (means, arithmetic) = (widened(means), self.spec.conversion.arithmetic());
        check_finite("every mean", &means)?;
        match means.iter().find(|mean| arithmetic == ElementType::F32 && mean.abs() > f32::MAX.into()) {
            Some(mean) => {
                Err(Error::invalid(format!("a mean of {mean:e} is beyond f32, which the plan computes in")))
            }
            None => self.engine.set_means(&means),
        }
    }

    /// Waits, and counts the results that overflowed in every run since the plan was made or the count was reset.
    /// Those that an infinity or a NaN in the input reached are left out. The plan must
    /// [`count_overflows`](Reorder::count_overflows).
    pub fn overflows(&self) -> Result<u64> {
        self.check_counts()?;
        self.engine.overflows()
    }

    /// Sets the count of [`overflows`](Self::overflows) to zero, after the runs that are already queued.
    pub fn reset_overflows(&mut self) -> Result<()> {
        self.check_counts()?;
        self.engine.reset_overflows()
    }

    pub(crate) fn check_counts_of(&self, inputs: usize, outputs: usize) -> Result<()> {
        self.check_count("inputs", inputs)?;
        self.check_count("outputs", outputs)
    }

    /// Gives any capacity, as the last run used it.
    pub(crate) fn check_has_means(&self) -> Result<Option<Capacity>> {
        self.check_demeans()?;
        let used = self
            .last_run
            .get()
            .ok_or_else(|| Error::invalid("there are no means: the plan has not run yet"))?;
        Ok(self.spec.capacity.map(|whole| Capacity { used, ..whole }))
    }

    fn start(&mut self, inputs: &[impl Buffer<D>], outputs: &mut [impl BufferMut<D>]) -> Result<()> {
        let (spec, buffers) = self.spec.bind(inputs, outputs)?;
        if !spec.conversion.is_empty() {
            // SAFETY: the buffers were just bound to this spec, from borrows that outlive them.
            unsafe { self.engine.run(&spec, &buffers)? };
        }
        self.last_run.set(spec.capacity);
        if let Some(steps) = spec.preprocessing.as_ref().filter(|_| !outputs.is_empty()) {
            self.last_outputs = steps.outputs;
        }
        let samples = spec.preprocessing.as_ref().filter(|steps| steps.continuous && !outputs.is_empty());
        if let Some(samples) = samples.map(|steps| steps.samples.extent as u64) {
            self.spec.preprocessing.iter_mut().for_each(|steps| steps.position += samples);
        }
        Ok(())
    }

    fn check_taps(&self, found: usize) -> Result<&Preprocessing> {
        match self.spec.preprocessing.as_ref().filter(|_| self.spec.filters) {
            None => Err(Error::invalid("the plan does not filter: plan with `Reorder::fir`")),
            Some(steps) if steps.taps == found => Ok(steps),
            Some(steps) => {
                let element = if steps.weight_parts == 1 { ElementType::F64 } else { ElementType::C64 };
                let advice =
                    "a plan keeps its number of taps, so plan for the most and pad the others with zeros";
                Err(Error::length("taps", element, found, steps.taps, advice))
            }
        }
    }

    fn set_weights(&mut self, taps: &[Complex<f64>]) -> Result<()> {
        check_finite("every tap", bytemuck::cast_slice(taps))?;
        let (weights, exponent) =
            shrunk_weights(taps, self.spec.preprocessing.as_ref().expect("it has taps"));
        self.engine.set_weights(&weights)?;
        self.spec.weight_exponent = exponent;
        Ok(())
    }

    fn check_demeans(&self) -> Result<()> {
        match self.spec.demeans() {
            true => Ok(()),
            false => Err(Error::invalid("the plan finds no means: plan with `Reorder::demean`")),
        }
    }

    fn check_counts(&self) -> Result<()> {
        match self.spec.counts {
            true => Ok(()),
            false => {
                Err(Error::invalid("the plan counts no overflows: plan with `Reorder::count_overflows`"))
            }
        }
    }

    pub(super) fn check_count(&self, side: &str, found: usize) -> Result<()> {
        match self.spec.arrays {
            planned if planned == found => Ok(()),
            planned => Err(Error::invalid(format!("the plan takes {planned} {side} at a time, not {found}"))),
        }
    }
}

impl<D: Device> fmt::Display for ReorderPlan<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ReorderSpec { conversion, arrays, scale, .. } = &self.spec;
        write!(
            f,
            "{arrays} x {:?} from {} {:?}",
            conversion.input.shape(),
            conversion.from,
            conversion.input.strides()
        )?;
        write!(f, " to {} {:?}", conversion.to, conversion.output.strides())?;
        match self.spec.mean() {
            Some(Mean::Frame) => write!(f, ", less the mean")?,
            Some(Mean::Given) => write!(f, ", less a given mean")?,
            Some(Mean::Running(_)) => write!(f, ", less a running mean")?,
            None => {}
        }
        if let Some(scale) = scale {
            write!(f, ", times {scale}")?;
        }
        let Some(steps) = &self.spec.preprocessing else { return Ok(()) };
        if let Some(carrier) = steps.carrier {
            write!(f, ", mixed down from {}", carrier.cycles_per_sample())?;
        }
        if self.spec.filters {
            write!(f, ", through {} taps", steps.taps)?;
        }
        if steps.decimation > 1 {
            write!(f, ", decimated by {}", steps.decimation)?;
        }
        f.write_str(if steps.continuous { ", continuous" } else { "" })
    }
}

impl<D: Device> fmt::Debug for ReorderPlan<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ReorderPlan({self})")
    }
}
