//! The calls of a plan that carries a signal from run to run.

use super::{Mean, Preprocessing, ReorderPlan};
use crate::device::ReorderEngine;
use crate::error::try_vec;
use crate::{BufferMut, Device, Error, Result, View};

impl<D: Device> ReorderPlan<D> {
    /// How many outputs each channel gets if the next frame has this many samples. In a
    /// [`continuous`](crate::Reorder::continuous) plan that [decimates](crate::Reorder::decimate), it depends on the
    /// frames before, so ask before the run. It does not wait.
    pub fn outputs_for(&self, samples: usize) -> usize {
        self.spec.preprocessing.as_ref().map_or(samples, |steps| steps.outputs_for(samples))
    }

    /// How many outputs each channel got from the last [`run`](Self::run) of a plan that preprocesses. It does not wait.
    pub fn last_outputs(&self) -> usize {
        self.last_outputs
    }

    /// Ends a [`continuous`](crate::Reorder::continuous) signal: writes the filter's tail, as
    /// `scipy.signal.upfirdn` gives it, and then [resets](Self::reset).
    ///
    /// It returns the number of outputs for each channel, which is [`outputs_for(taps - 1)`](Self::outputs_for).
    /// `output` is like that of a run. If the tail is longer than the planned output, it must be a dense array of just
    /// that length, with its axes in the planned order.
    pub fn flush(&mut self, output: &mut (impl BufferMut<D> + ?Sized)) -> Result<usize> {
        self.flush_many(&mut [output])
    }

    /// As [`flush`](Self::flush), for a plan of several [`arrays`](crate::Reorder::arrays).
    pub fn flush_many(&mut self, outputs: &mut [impl BufferMut<D>]) -> Result<usize> {
        let steps = self.spec.preprocessing.as_ref().filter(|steps| steps.continuous);
        let steps = steps
            .ok_or_else(|| Error::invalid("there is nothing to flush: plan with `Reorder::continuous`"))?;
        let count = steps.outputs_for(steps.history());
        self.check_count("outputs", outputs.len())?;
        let (spec, buffers) = self.spec.bind(&[] as &[View<'_, D>], outputs)?;
        if !spec.conversion.output.is_empty() {
            // SAFETY: the buffers were just bound to this spec, from borrows that outlive them.
            unsafe { self.engine.run(&spec, &buffers)? };
        }
        self.reset().map(|()| count)
    }

    /// Starts a new signal, after the runs that are already queued. The history, the phases and a running mean are as
    /// in a new plan. The taps, the scale, given means and the count of overflows stay.
    pub fn reset(&mut self) -> Result<()> {
        if self.spec.preprocessing.as_ref().is_some_and(Preprocessing::has_state) {
            self.engine.reset()?;
            self.spec.preprocessing.iter_mut().for_each(|steps| steps.position = 0);
            if matches!(self.spec.mean(), Some(Mean::Running(_))) {
                self.engine.set_means(&try_vec(f64::NAN, self.spec.arrays * self.spec.means_per_array)?)?;
            }
        }
        Ok(())
    }
}
