// What blocks tell each other about the partitions of long systems, as CUB's scans do.
// Mirrors src/cuda/solve/native/partition/tile_state.rs.
//
// Between launches, a tile state is plain memory. Within one, each word is its own flag: it holds `EMPTY` until it is
// published, and its one reader puts that back. So no fence is needed, and nothing has to be cleared between solves. A
// block only waits for blocks with lower numbers, which started before it.
#pragma once
#include "solve/common/residual_check.cuh"
#include "solve/common/reduced_rows.cuh"

using Word = u64;
// One NaN or two. Where a solve makes the same, it is published with another sign.
constexpr Word EMPTY = ~Word(0);

constexpr u32 PAUSE_NANOSECONDS = 64;

// `T` must have no padding, which could hold anything.
template <class T> struct Payload {
  static constexpr int WORDS = (sizeof(T) + sizeof(Word) - 1) / sizeof(Word);
  Word words[WORDS];

  __device__ bool is_complete() const {
    bool complete = true;
#pragma unroll
    for (Word word : words) complete &= word != EMPTY;
    return complete || !Config::WAITS;
  }
};

template <class T> struct TileState {
  static constexpr int WORDS = Payload<T>::WORDS;
  volatile Word* first;
  i64 stride;

  // The place of the next thing in the same payload.
  template <class Next> __device__ TileState<Next> next() const { return {first + WORDS * stride, stride}; }

  __device__ void publish(const T& content) const {
    Payload<T> payload{};
    memcpy(&payload, &content, sizeof(T));
#pragma unroll
    for (int k = 0; k < WORDS; k++)
      first[k * stride] = Config::WAITS && payload.words[k] == EMPTY ? EMPTY >> 1 : payload.words[k];
  }

  // Starts reading. Several reads can be under way before the first is opened.
  __device__ Payload<T> load() const {
    Payload<T> payload;
#pragma unroll
    for (int k = 0; k < WORDS; k++) payload.words[k] = first[k * stride];
    return payload;
  }

  __device__ T consume(const Payload<T>& complete) const {
#pragma unroll
    for (int k = 0; k < (Config::WAITS ? WORDS : 0); k++) first[k * stride] = EMPTY;
    T content;
    memcpy(&content, &complete, sizeof(T));
    return content;
  }

  __device__ T wait(Payload<T> payload) const {
    while (!payload.is_complete()) __nanosleep(PAUSE_NANOSECONDS), payload = load();
    return consume(payload);
  }
};

// A tile state for each partition of each system.
template <class T> struct TileStates {
  Word* words;
  i64 system_stride, partition_stride, word_stride;

  __device__ TileState<T> state(i64 system, u32 partition) const {
    return {words + system * system_stride + partition * partition_stride, word_stride};
  }
};

// The unknown before a partition, and its last one.
struct InterfaceValues {
  Value before, last;
};

// The partial residuals of a partition, with the first unknown of the next partition in place of its own. Three threads publish it.
struct PartitionResidual {
  LastRow last_row;
  ResidualNorms norms;
  Value after;
};
static_assert(sizeof(LastRow) % sizeof(Word) == 0 && sizeof(ResidualNorms) % sizeof(Word) == 0, "fields start words");
static_assert(sizeof(PartitionResidual) == Config::PARTIAL_BYTES, "the host sizes the states");

struct ResidualState {
  TileState<PartitionResidual> whole;

  __device__ TileState<LastRow> last_row() const { return {whole.first, whole.stride}; }
  __device__ TileState<ResidualNorms> norms() const { return last_row().next<ResidualNorms>(); }
  __device__ TileState<Value> after() const { return norms().next<Value>(); }
};

struct Exchange {
  TileStates<ReducedRows> reduced;          // From the first pass.
  TileStates<InterfaceValues> interfaces;   // To the second.
  TileStates<PartitionResidual> residuals;  // From the second.
};
