// The rows that one system has.
#pragma once
#include "solve/common/systems.cuh"

struct Range {
  // Its rows are `from..to`, counted from row `origin` of the arrays. Only packed systems have an origin.
  i64 origin = 0, from = 0, to;
  bool is_valid = true;

  // One that is out of bounds is empty. The host has checked those of packed systems.
  __device__ Range(const Systems& systems, i64 start_offset, i64 stop_offset) : to(systems.n) {
    if constexpr (IS_RANGED) {
      i64 start = *address_of<START>(systems, start_offset), stop = *address_of<STOP>(systems, stop_offset);
      is_valid = Config::IS_PACKED || (0 <= start && start <= stop && stop <= systems.n);
      if (Config::IS_PACKED) origin = start, to = stop - start;
      else from = is_valid ? start : 0, to = is_valid ? stop : 0;
    }
  }

  __device__ Range(const Systems& systems, const Offsets& offsets)
      : Range(systems, offsets.of[START], offsets.of[STOP]) {}

  __device__ i64 rows() const { return to - from; }
};

// A backup has room for each system, so it is never packed.
__device__ constexpr bool is_packed(int operand) {
  return Config::IS_PACKED && operand != BACKUP && !(operand == RHS && Config::READS_BACKUP);
}
