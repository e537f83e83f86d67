// Orders phases within one kernel. Each phase is cut into slices, and blocks draw tickets for them in order. So a
// block waits only for slices that running blocks hold, however few blocks fit on the device at once.
#pragma once
#include "element.cuh"

// All zero between launches.
struct Tickets {
  u32 drawn, done, blocks_gone;
};

// The whole block must make each call, and every block must go through the same phases.
struct Turns {
  Tickets* tickets;
  u32 ticket, phase_start = 0;

  __device__ explicit Turns(Tickets* tickets) : tickets(tickets) { draw(); }

  // Calls `work` with each slice that falls to this block, once all earlier phases are over.
  template <class Work> __device__ void phase(u32 slices, Work work) {
    while (ticket < phase_start + slices) {
      wait_for_earlier_phases();
      work(ticket - phase_start);
      __syncthreads();
      if (threadIdx.x == 0) __threadfence(), atomicAdd(&tickets->done, 1u);
      draw();
    }
    phase_start += slices;
  }

  // Returns once every phase is over.
  __device__ void finish() {
    wait_for_earlier_phases();
    if (threadIdx.x == 0 && atomicAdd(&tickets->blocks_gone, 1u) == gridDim.x - 1) *tickets = {};
  }

  __device__ void draw() {
    __shared__ u32 drawn;
    if (threadIdx.x == 0) drawn = atomicAdd(&tickets->drawn, 1u);
    __syncthreads();
    ticket = drawn;
  }

  __device__ void wait_for_earlier_phases() const {
    if (threadIdx.x == 0) {
      while (*(volatile u32*)&tickets->done < phase_start) __nanosleep(100);
      __threadfence();
    }
    __syncthreads();
  }
};
