// The order in which the serial LU visits a system's intervals: down to the last, leaving checkpoints, and then each again
// on the way up.
#pragma once

struct CheckpointSchedule {
  int goal;  // The next interval to climb.
  int interval = 0;
  bool resumes = false;  // From the interval's checkpoint, not from the interval before it.

  __device__ bool goes_on() const { return goal >= 0; }
  __device__ bool descends() const { return interval < goal; }
  __device__ bool leaves_checkpoint() const { return descends() && interval > 0; }

  __device__ void advance() {
    resumes = !descends();
    if (resumes) goal--;
    interval += resumes ? -1 : 1;
  }
};
