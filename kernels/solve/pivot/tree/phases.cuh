// Orders phases within one kernel. Each phase is cut into slices, and blocks draw tickets for them in order. So a
// block waits only for slices that running blocks hold, however few blocks fit on the device at once.
#pragma once
#include "element.cuh"

// All zero between launches.
struct Tickets {
  u32 drawn, done;
};

// The whole block must make each call, and every block must go through the same phases.
struct PhaseScheduler {
  Tickets* tickets;
  u32 ticket, phase_start = 0, seen_done = 0;

  __device__ explicit PhaseScheduler(Tickets* tickets) : tickets(tickets) { draw(); }

  // Calls `work` with each item that falls to this block, once all earlier phases are over.
  template <class Work> __device__ void phase(u32 items, Work work) {
    u32 slices = min(items, gridDim.x);
    while (ticket < phase_start + slices) {
      wait_for_earlier_phases();
#pragma unroll 1
      for (u32 item = ticket - phase_start; item < items; item += slices) work(item);
      __syncthreads();
      if (threadIdx.x == 0) __threadfence(), atomicAdd(&tickets->done, 1u);
      draw();
    }
    phase_start += slices;
  }

  __device__ void wait_for_earlier_phases() {
    if (seen_done == phase_start) return;
    if (threadIdx.x == 0) {
      while (*(volatile u32*)&tickets->done < phase_start) __nanosleep(100);
      __threadfence();
    }
    __syncthreads();
    seen_done = phase_start;
  }

  __device__ void draw() {
    __shared__ u32 drawn;
    if (threadIdx.x == 0) drawn = atomicAdd(&tickets->drawn, 1u);
    __syncthreads();
    ticket = drawn;
  }
};
