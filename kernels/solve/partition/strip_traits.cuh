// What the check needs to know of a strip's matrix, from all its rows but the last.
#pragma once
#include "solve/common/residual_check.cuh"

struct StripTraits {
  bool in_range = true, dominant = true, coupled = true, first_is_strict = false;
  bool starts_decoupled = false;  // The system's first row is an identity row, which `coupled` leaves out.

  // `starts` says that the strip is the first of an open system.
  __device__ void add(int i, const Row& row, bool starts) {
    in_range &= Residual::is_row_in_range(row);
    if (i == 0) first_is_strict = is_strictly_dominant(row);
    if (i == 0 || ResidualNorms::CAN_PROVE) dominant &= is_dominant(row);
    if (i == 0 && starts) starts_decoupled = is_zero(row.upper);
    else coupled &= !is_zero(row.lower) & !is_zero(row.upper);
  }
};
