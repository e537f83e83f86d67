// Tells each row the traits of its part, by the operations that solve a system. Rows that are coupled both ways are of
// one part. A row that is coupled one way leans on another part, which anchors it as an unbalanced row would.
#pragma once
#include "solve/pivot/tree/interface.cuh"
#include "solve/pivot/tree/traits.cuh"

// The traits that a run of rows hands to the row on either side.
struct PartRows {
  using Shared = u32;
  struct Joint;

  Shared to_before, to_after;
  bool is_uncut;

  __device__ static PartRows of(const Row& row) {
    Traits own{};
    own.add_signs(row);
    bool starts = is_zero(row.lower), ends = is_zero(row.upper);
    return {starts ? u32(Traits::UNBALANCED) : own.bits, ends ? u32(Traits::UNBALANCED) : own.bits, !starts && !ends};
  }

  // A row's part, given what its neighbours hand it.
  __device__ static Traits part_of(const Row& row, Shared from_before, Shared from_after) {
    Traits part{(is_zero(row.lower) ? 0 : from_before) | (is_zero(row.upper) ? 0 : from_after)};
    part.add_signs(row);
    return part;
  }

  __device__ Shared forward(Shared from_before) const { return to_after | (is_uncut ? from_before : 0); }
  __device__ Shared backward(Shared from_after) const { return to_before | (is_uncut ? from_after : 0); }

  __device__ Joint join(const PartRows& next);

  __device__ InterfaceOf<Shared> close() const { return {to_after, to_before}; }
};

struct PartRows::Joint {
  PartRows left, right;

  __device__ InterfaceOf<Shared> between(const InterfaceOf<Shared>& start, const InterfaceOf<Shared>& end) const {
    return {left.forward(start.before), right.backward(end.after)};
  }
};

__device__ inline PartRows::Joint PartRows::join(const PartRows& next) {
  Joint joint{*this, next};
  *this = {backward(next.to_before), next.forward(to_after), is_uncut && next.is_uncut};
  return joint;
}
