// What a block of either kernel family does with global memory, beside loading its tile. A `Block` has its parameters `p`,
// its `tiling`, `coords` and `offsets`, and says whether the thread's system `is_rejected`.
#pragma once
#include "solve/common/statuses.cuh"
#include "solve/partition/own_rows.cuh"
#include "solve/partition/tile_state.cuh"

constexpr bool CHECKS = Config::CHECKS;
constexpr bool GIVEN = Config::GIVEN;  // The answers are another solver's, in `CANDIDATE`.

// Mirrors `TileParameters` in src/cuda/solve/native/partition/launches.rs.
template <class Exchange> struct TileParameters {
  Systems systems;
  StatusBuffers statuses;
  Exchange exchange;
  Outcomes outcomes;
  MessageBuffers messages;
  TileOrder order;
  u32 lag;              // Tiles by which an overlapped second pass follows the first.
  int patience;         // See `Seams::side`.
  u32 ahead;            // Tiles from a block's own to the one that it prefetches.
  Divisor second_band;  // That of a separate second pass, which has an order of its own.
  Tiling tiling;
};

// In place, a partition overwrites its right-hand side before the system's verdict is known.
__device__ inline void back_up(const OperandTile<RHS>& rhs, const OperandTile<BACKUP>& backup) {
  if constexpr (HAS_TABLE && OperandTile<RHS>::ALONG_ROWS && OperandTile<RHS>::PER_ROW == CHANNELS) {
    // With a table, neighbouring threads have different systems. So the whole block copies one run after another.
    const Stored<RHS>* run = (Stored<RHS>*)(dynamic_shared() + rhs.shared_start());
    Value* to = backup.tile;
#pragma unroll 4
    for (int bundle = 0; bundle < rhs.coords.bundles;
         bundle++, run += rhs.staging().pitch, to += backup.alike.system_stride)
#pragma unroll 1
      for (u32 at = threadIdx.x; at < rhs.coords.rows * CHANNELS; at += rhs.tiling.threads)
        backup.put(to + at / CHANNELS * backup.row_stride() + at % CHANNELS * backup.channels.strides[ALIKE<BACKUP>],
                   loaded<RHS>(run[at]));
  } else {
#pragma unroll
    for (int h = 0; h < EQUATIONS; h++)
      backup.of_equation(h).for_each_element(
          [&](int row, Value* place) { backup.put(place, rhs.of_equation(h).at(row)); });
  }
}

// Repair would overwrite inputs that neighbouring rows still need, so it reads a copy. The tile may be gone by now.
template <class Block> __device__ void back_up_rejected(const Block& block) {
  OperandTile<RHS> rhs(block.p.systems, block.tiling, block.coords, block.offsets);
  OperandTile<BACKUP>(block.p.systems, block.tiling, block.coords, block.offsets)
      .for_each_element([&](int row, Value* place) { *place = loaded<RHS>(rhs.global()[row * rhs.row_stride()]); });
}

// Stores `x`, which has the rows of each equation. With `withholds`, a rejected system keeps what it had; `rejects` is true in one of its threads.
// Staging reuses the tile, which must be finished with.
template <class Block>
__device__ void store(const Block& block, const OperandTile<SOLUTION>& operand, const Value (*x)[ROWS], bool withholds,
                      bool rejects) {
  if constexpr (OperandTile<SOLUTION>::STAGED) {
#pragma unroll
    for (int h = 0; h < EQUATIONS && block.coords.has_rows(); h++) operand.of_equation(h).stage(x[h]);
    if (!__syncthreads_or(withholds && rejects)) return operand.flush();
  } else if (withholds && !ALONE) {
    __syncthreads();
  }
  if (!block.coords.has_rows()) return;
  if (!(withholds && (ALONE ? rejects : block.is_rejected()))) {
#pragma unroll
    for (int h = 0; h < EQUATIONS; h++) operand.of_equation(h).store(x[h]);
  } else if constexpr (Config::BACKS_UP && !HAS_PASSES) {
    back_up_rejected(block);
  }
}

// Ends a tile that has been checked. Unless it has passes, `decide` reaches the verdict, and is true in one thread of a
// rejected system. `is_in_use` says that no barrier has followed the last read of the tile.
template <class Block, class Decide>
__device__ __forceinline__ void decide_and_store(const Block& block, const Value (*x)[ROWS], bool is_in_use,
                                                 Decide decide) {
  constexpr bool DECIDES = CHECKS && !HAS_PASSES;
  // In place, repair needs a rejected system's right-hand side. Otherwise a cluster need not wait for its verdict.
  bool withholds = DECIDES && block.p.systems.in_place, decides_late = SCOPE == CLUSTER && !withholds;
  bool rejects = DECIDES && !decides_late && decide();
  if constexpr (Config::STORES) {
    if (is_in_use) __syncthreads();
    store(block, OperandTile<SOLUTION>(block.p.systems, block.tiling, block.coords, block.offsets), x, withholds,
          rejects);
  }
  if (DECIDES && decides_late) decide();
}

// Where a multiprocessor has few blocks, or they wait for others, their loads leave the memory idle at times. So the
// last threads of each block bring a later tile to the cache.
template <class Block> __device__ void prefetch_later_tile(const Block& block) {
  const auto& p = block.p;
  u32 lanes = min(block.tiling.threads, 2u * WARP), lane = block.tiling.threads - 1 - threadIdx.x;
  if (lane >= lanes || p.ahead >= p.order.tiles - blockIdx.x) return;
  u32 later = blockIdx.x + p.ahead;
  TileCoords coords(p.systems, block.tiling, p.order, SCOPE == SECOND_PASS ? p.order.tiles - 1 - later : later, true);
  Offsets offsets(p.systems, coords.first_bundle, coords.outer);
  InputTiles(p.systems, block.tiling, coords, offsets).prefetch(lane, lanes);
}
