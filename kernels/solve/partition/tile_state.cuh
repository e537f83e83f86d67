// What blocks tell each other about the partitions of long systems, as CUB's scans do.
// Mirrors src/cuda/solve/native/partition/tile_state.rs.
//
// Each word is its own flag: it holds `EMPTY` until it is published, so no fence is needed. Whatever is waited for is
// emptied again in the same solve, once its last reader has finished, so nothing has to be cleared between solves.
#pragma once
#include "element.cuh"

using Word = u64;
// One NaN or two. Where a solve makes the same, it is published with another sign.
constexpr Word EMPTY = ~Word(0);

constexpr u32 PAUSE_NANOSECONDS = 64;
// Whether one launch has both passes. Otherwise only the first pass waits, and only for its neighbours.
constexpr bool WAITS = Config::WAITS;

// `T` must have no padding, which could hold anything.
template <class T> struct Payload {
  static constexpr int WORDS = (sizeof(T) + sizeof(Word) - 1) / sizeof(Word);
  Word words[WORDS];

  __device__ bool is_complete() const {
    bool complete = true;
#pragma unroll
    for (Word word : words) complete &= word != EMPTY;
    return complete;
  }

  __device__ T content() const {
    T content;
    memcpy(&content, words, sizeof(T));
    return content;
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
    for (int k = 0; k < WORDS; k++) first[k * stride] = payload.words[k] == EMPTY ? EMPTY >> 1 : payload.words[k];
  }

  // Starts reading. Several reads can be under way before the first is opened.
  __device__ Payload<T> load() const {
    Payload<T> payload;
#pragma unroll
    for (int k = 0; k < WORDS; k++) payload.words[k] = first[k * stride];
    return payload;
  }

  __device__ void clear() const {
#pragma unroll
    for (int k = 0; k < WORDS; k++) first[k * stride] = EMPTY;
  }

  // For a state that has one reader. `payload` is from an earlier `load`.
  __device__ T take(Payload<T> payload) const {
    if constexpr (WAITS) {
      while (!payload.is_complete()) __nanosleep(PAUSE_NANOSECONDS), payload = load();
      clear();
    }
    return payload.content();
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

// Where a rank's kernels leave a message and find one. Without `sends_matrix`, reduced rows are only their sides.
struct MessageBuffers {
  char* outgoing;
  const char* incoming;
  u64 sends_matrix;
};

// What the first pass made of each tile.
enum Outcome : Word { FINISHED, UNFINISHED };

struct Outcomes {
  Word* words;

  // Empty unless some tile is unfinished. Only separate passes use it.
  __device__ TileState<Outcome> of_any() const { return {words, 1}; }
  __device__ TileState<Outcome> for_second_pass(u32 tile) const { return {words + 1 + 2 * i64(tile), 1}; }
  // Only overlapped passes use it. Tiles are counted down each column.
  __device__ TileState<Outcome> for_reduced_system(u32 tile) const { return {words + 2 + 2 * i64(tile), 1}; }
};
