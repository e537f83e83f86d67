// The order in which a walk visits a system's stretches: down to the last, leaving checkpoints, and then each again
// on the way up.
#pragma once

struct Tour {
  int goal;  // The next stretch to climb.
  int stretch = 0;
  bool resumes = false;  // From the stretch's checkpoint, not from the stretch before it.

  __device__ bool goes_on() const { return goal >= 0; }
  __device__ bool descends() const { return stretch < goal; }
  __device__ bool leaves_checkpoint() const { return descends() && stretch > 0; }

  __device__ void advance() {
    resumes = !descends();
    if (resumes) goal--;
    stretch += resumes ? -1 : 1;
  }
};
