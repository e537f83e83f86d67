// The filter's tile and parameters. The structs mirror src/cuda/reorder/filter.rs and state.rs.
//
// A tile has a row for each of its channels. A row is a window of the samples that its outputs depend on. All
// arrays hold reals, and a complex number is two PARTS side by side.
#pragma once
#include "reorder/common.cuh"

using In = Config::In;
using Out = Config::Out;
using Work = Config::Work;

constexpr int THREADS = Config::THREADS, TAPS = Config::TAPS, DECIMATION = Config::DECIMATION;
constexpr int PARTS = Config::PARTS, TAP_PARTS = Config::TAP_PARTS, SUM_PARTS = PARTS > TAP_PARTS ? PARTS : TAP_PARTS;
// The tile's outputs, and the consecutive ones that a thread sums in registers.
constexpr int ROWS = Config::ROWS, COLUMNS = Config::COLUMNS, STRIP = Config::STRIP;
// The samples of a row that one vector of shared memory holds.
constexpr int VECTOR = Vector<Work>::SIZE / PARTS;
// An output's first sample is LEAD before its own. A window starts MARGIN earlier still, so that it is aligned.
constexpr int LEAD = Config::LEAD, MARGIN = Config::MARGIN, HISTORY = Config::HISTORY;
// Reals from one row to the next, while they hold samples and once they hold sums.
constexpr int PITCH = Config::PITCH, SUM_PITCH = Config::SUM_PITCH;

constexpr bool HAS_STATE = Config::CONTINUOUS || Config::RUNNING;

// The samples in the window of so many outputs, in whole vectors.
constexpr int window_of(int outputs) {
  return (MARGIN + (outputs - 1) * DECIMATION + (TAPS > 0 ? TAPS : 1) + VECTOR - 1) / VECTOR * VECTOR;
}
constexpr int WINDOW = window_of(COLUMNS);
static_assert(WINDOW * PARTS <= PITCH);

// Neighbours that one instruction moves, if they are ALIGNED as a whole.
template <class T, int COUNT, bool ALIGNED = true> struct alignas((ALIGNED ? COUNT : 1) * sizeof(T)) Pack {
  T at[COUNT];
};
using Sample = Pack<Work, PARTS>;
using Sum = Pack<Work, SUM_PARTS>;

// How far a signal has come.
struct Progress {
  // The samples so far, and how many more come before the next that has an output.
  u64 position;
  u32 skip;
  // Which copy of the state is current, and the blocks of this launch that have looked.
  u32 side, arrivals, unused;
};

struct RunningMean {
  f64 mean, weight;
};

// What one run leaves to the next. A launch reads one copy and writes the other, so no block waits for another.
struct State {
  Progress* progress;
  Work* histories[2];
  RunningMean* running[2];
  f64* reported_means;
  // What is left of the running mean's weight after this frame, and the frame's own.
  f64 decay, weight;
  // Only the last launch of a run changes sides.
  u64 advances;
};

struct Parameters {
  const In* input;
  Out* output;
  const f64* means;
  const Work* weights;
  f64 headroom;
  Finish finish;
  State state;
  Axes channels;
  Axis samples;
  u64 outputs, channel_count;
  // In 2^-64 of a cycle for each sample.
  u64 carrier;
  Divisor groups;
  u32 unused;
};

// One channel. The mean is in two parts, so that a large offset costs f32 no accuracy.
struct Row {
  const In* input;
  Out* output;
  i64 channel;
  Work mean_high[PARTS], mean_low[PARTS];
};

struct Shared {
  alignas(VECTOR_BYTES) Work tile[ROWS * (PITCH > SUM_PITCH ? PITCH : SUM_PITCH)];
  // The carrier's conjugate at each column.
  Pack<Work, 2> turns[Config::MIXES ? COLUMNS : 1];
  Row rows[ROWS];
  Progress progress;
};

// Spreads the threads over the tile, with neighbours along a row or down a column.
template <bool ALONG_SAMPLES> struct Spread {
  static constexpr int LANES = ALONG_SAMPLES && THREADS / ROWS < WARP && ROWS <= WARP ? WARP : THREADS / ROWS;
  static constexpr int HEIGHT = THREADS / LANES, PASSES = ROWS / HEIGHT;
  int lane = ALONG_SAMPLES ? threadIdx.x % LANES : threadIdx.x / HEIGHT;
  int first_row = ALONG_SAMPLES ? threadIdx.x / LANES : threadIdx.x % HEIGHT;

  __device__ int row(int pass) const { return first_row + pass * HEIGHT; }
};
