//! The mean that preprocessing subtracts.

use crate::mirrored::mirrored;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Mean {
    /// That of each run's own samples.
    Frame,
    Given,
    /// That of all frames so far, whose weights fade with this time constant, in samples.
    Running(f64),
}

impl Mean {
    /// Whether a pass must sum the frame first.
    pub fn is_measured(self) -> bool {
        self != Self::Given
    }
}

/// How one frame enters a running mean.
#[derive(Clone, Copy, Default)]
pub(crate) struct Fading {
    /// What is left of the weight of earlier frames.
    pub decay: f64,
    pub weight: f64,
}

impl Fading {
    pub fn new(time_constant: f64, samples: usize) -> Self {
        let elapsed = samples as f64 / time_constant;
        let weight = if elapsed == 0.0 { samples as f64 } else { -time_constant * (-elapsed).exp_m1() };
        Self { decay: (-elapsed).exp(), weight }
    }
}

mirrored! {
    /// A weight of zero means that no frame has had a finite mean yet.
    pub(crate) struct RunningMean {
        pub mean: f64,
        weight: f64,
    }
}

impl RunningMean {
    /// Takes in a frame's `mean`, unless it is not finite. Mirrors `after_frame` in kernels/reorder/filter/state.cuh.
    pub fn after(self, mean: f64, Fading { decay, weight }: Fading) -> Self {
        let kept = self.weight * decay;
        let total = kept + weight;
        if !mean.is_finite() {
            return if self.weight > 0.0 { self } else { Self { mean, ..self } };
        }
        if kept == 0.0 {
            return Self { mean, weight: total };
        }
        // Rounding could take the blend past both, and so move a constant or overflow.
        let blend = kept / total * self.mean + weight / total * mean;
        Self { mean: blend.clamp(self.mean.min(mean), self.mean.max(mean)), weight: total }
    }
}
