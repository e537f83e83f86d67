// The order in which a walk visits a system's stretches: down to the last, leaving checkpoints, and then each again
// on the way up. Mirrors `Band` in src/cuda/solve/native/pivot.rs.
#pragma once
#include "element.cuh"

// A very long system keeps a checkpoint for each leg, and for the stretches of one leg alone. So the way up first
// descends each leg again.
constexpr bool HAS_LEGS = Config::HAS_LEGS;
constexpr int LEG = Config::LEG;  // Stretches.

struct Tour {
  i64 goal;  // The next stretch to climb.
  i64 stretch = 0;
  bool resumes = false;  // From the stretch's checkpoint, not from the stretch before it.

  __device__ bool goes_on() const { return goal >= 0; }
  __device__ bool descends() const { return stretch < goal; }
  __device__ bool leaves_checkpoint() const { return descends() && stretch > 0; }

  // The first stretch has none.
  __device__ i64 checkpoint() const {
    if constexpr (!HAS_LEGS) return stretch - 1;
    else return stretch % LEG ? stretch % LEG - 1 : LEG - 2 + stretch / LEG;
  }

  __device__ void advance() {
    resumes = !descends();
    if (resumes) goal--;
    stretch += resumes ? -1 : 1;
    if (HAS_LEGS && resumes && stretch % LEG == LEG - 1) stretch -= LEG - 1;
  }
};
