// The unknowns that a run of rows shares with its neighbours.
#pragma once
#include "solve/common/arithmetic.cuh"

// The unknowns of the two rows that meet at an end of a run.
struct Interface {
  Value before, after;
};

struct Interfaces {
  Interface start, end;
};
