use std::fmt;

use super::gain::shrunk_weights;
use super::spec::check_finite;
use super::{Reorder, ReorderSpec};
use crate::device::ReorderEngine;
use crate::problem::{Capacity, LastRun};
use crate::{Buffer, BufferMut, Device, Error, Result, ViewMut};

/// Everything needed to run one [`Reorder`] on frame after frame. Made by [`Device::plan_reorder`].
///
/// On a GPU a run is queued on the device's stream and returns at once; it neither compiles, allocates
/// device memory nor waits. The same plan on the same input gives the same bits.
pub struct ReorderPlan<D: Device> {
    pub(crate) spec: ReorderSpec,
    pub(crate) engine: D::ReorderEngine,
    pub(crate) last_run: LastRun,
}

impl<D: Device> ReorderPlan<D> {
    pub(crate) fn new(device: &D, reorder: &Reorder) -> Result<Self> {
        let spec = ReorderSpec::new(reorder)?;
        let mut plan = Self { engine: device.reorder_engine(&spec)?, spec, last_run: LastRun::never() };
        if let Some(taps) = &reorder.taps {
            plan.set_taps(taps)?;
        }
        Ok(plan)
    }

    /// Reorders one array.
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
        self.check_demeans()?;
        self.check_count("inputs", 1)?;
        self.start(&[input], &mut [] as &mut [ViewMut<'_, D>])
    }

    /// Waits for the last run and gives each channel's mean before scaling: array after array, and within
    /// one in C order of the channel axes. A channel with no samples has a mean of NaN.
    pub fn means(&self) -> Result<Vec<f64>> {
        let (capacity, mut means) = (self.check_has_means()?, self.engine.means()?);
        if let Some(capacity) = capacity {
            capacity.keep_used(&mut means);
            if capacity.used == 0 {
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

    /// Changes the values of the taps for later runs. Their number is fixed by [`Reorder::fir`].
    pub fn set_taps<T: Copy + Into<f64>>(&mut self, taps: &[T]) -> Result<()> {
        match self.spec.taps() {
            0 => Err(Error::invalid("the plan does not filter: plan with `Reorder::fir`")),
            expected if expected != taps.len() => Err(Error::length(
                "taps",
                crate::ElementType::F64,
                taps.len(),
                expected,
                "a plan keeps its number of taps, so plan for the most and pad the others with zeros",
            )),
            _ => {
                let taps: Vec<f64> = taps.iter().map(|&tap| tap.into()).collect();
                check_finite("every tap", &taps)?;
                let (weights, exponent) = shrunk_weights(&taps);
                self.engine.set_weights(&weights)?;
                self.spec.weight_exponent = exponent;
                Ok(())
            }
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

    fn check_count(&self, side: &str, found: usize) -> Result<()> {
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
        if self.spec.demeans() {
            write!(f, ", less the mean")?;
        }
        if let Some(scale) = scale {
            write!(f, ", times {scale}")?;
        }
        match self.spec.taps() {
            0 => Ok(()),
            taps => write!(f, ", through {taps} taps"),
        }
    }
}

impl<D: Device> fmt::Debug for ReorderPlan<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ReorderPlan({self})")
    }
}
