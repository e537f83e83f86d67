// Shared memory for the reduced rows of a block's wide systems, and in turn for what takes their place.
// Mirrors `slot_bytes` in src/cuda/solve/native/partition/bands.rs.
#pragma once
#include "solve/bands/reduced_rows.cuh"

// Cyclic reduction reads slots a power of two apart. So each slot is cut into pieces that lie in separate planes, and the
// slots of a plane are shuffled over the banks.
struct alignas(sizeof(WideReducedRows) % VECTOR_BYTES ? VECTOR_BYTES / 2 : VECTOR_BYTES) Piece {
  u32 words[(sizeof(WideReducedRows) % VECTOR_BYTES ? VECTOR_BYTES / 2 : VECTOR_BYTES) / sizeof(u32)];
};
template <class T> constexpr int PIECES = (sizeof(T) + sizeof(Piece) - 1) / sizeof(Piece);

template <class T> struct InSlot {
  Piece* first;
  u32 plane;

  __device__ T read() const {
    Piece pieces[PIECES<T>];
#pragma unroll
    for (int k = 0; k < PIECES<T>; k++) pieces[k] = first[k * plane];
    T content;
    memcpy(&content, pieces, sizeof(T));
    return content;
  }

  __device__ void write(const T& content) const {
    Piece pieces[PIECES<T>]{};
    memcpy(pieces, &content, sizeof(T));
#pragma unroll
    for (int k = 0; k < PIECES<T>; k++) first[k * plane] = pieces[k];
  }
};

struct Slot {
  Piece* first;
  u32 plane;

  template <class T, int AT = 0> __device__ InSlot<T> place() const {
    static_assert((AT + PIECES<T>)*sizeof(Piece) <= Config::SLOT_BYTES, "the host sizes these");
    return {first + AT * plane, plane};
  }

  __device__ auto reduced() const { return place<WideReducedRows>(); }
  // The interface just before the run.
  __device__ auto x() const { return place<Held>(); }
  __device__ auto substitution() const { return place<WideSubstitution, PIECES<Held>>(); }
  __device__ auto norms() const { return place<ResidualNorms>(); }
  // It leaves the interface alone, which a neighbour may yet need.
  __device__ auto for_before() const {
    return place<LaterProducts, (PIECES<Held> > PIECES<ResidualNorms> ? PIECES<Held> : PIECES<ResidualNorms>)>();
  }
  __device__ auto rejected() const { return place<bool>(); }
};

// Those of one system, from some slot on. As everywhere in a block, each lane of a team counts as a system.
struct Slots {
  static constexpr u32 PER_LINE = LINE / sizeof(Piece), SLOTS_TO_A_LINE = Config::SLOTS_TO_A_LINE;
  static_assert(SLOTS_TO_A_LINE % PER_LINE == 0, "a shuffled slot stays in its plane");
  u32 first, systems, plane;

  __device__ Slots(u32 system, u32 systems, u32 each, u32 skipped = 0)
      : first(skipped * systems + system),
        systems(systems),
        plane((systems * each + SLOTS_TO_A_LINE - 1) / SLOTS_TO_A_LINE * SLOTS_TO_A_LINE) {}

  __device__ Slot operator[](u32 index) const {
    u32 number = first + index * systems, line = number / PER_LINE;
    return {(Piece*)dynamic_shared() + (number ^ (line ^ line / PER_LINE) % PER_LINE), plane};
  }

  // Those at the ends of a run, once they are known.
  __device__ InterfaceValues interfaces(u32 index) const {
    return {(*this)[index].x().read(), (*this)[index + 1].x().read()};
  }
};
