// What a run of rows shares with its neighbours: unknowns, unless another type is named.
#pragma once
#include "solve/common/arithmetic.cuh"

// From the two rows that meet at an end of a run.
template <class Shared> struct InterfaceOf {
  Shared before, after;
};

template <class Shared> struct InterfacesOf {
  InterfaceOf<Shared> start, end;
};

using Interface = InterfaceOf<Value>;
using Interfaces = InterfacesOf<Value>;
