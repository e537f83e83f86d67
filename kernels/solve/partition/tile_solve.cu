// Which tiles each block takes, and in which pass. A system that is split into partitions is finished by a first pass
// wherever its coupling dies out, and by a second pass elsewhere.
//
// A first pass waits for its neighbours only for a while. Every other wait is for a block with a lower number, which
// started earlier.
//
// The passes are inlined by force. Past some size the compiler would call them, with the tiling in local memory.
#include "solve/partition/tile_steps.cuh"

// The only pass, unless the scope is `FIRST_PASS`.
__device__ __forceinline__ void make_first_pass(const Parameters& p, const Tiling& tiling) {
  TileCoords coords(p.systems, tiling, p.order, blockIdx.x, true);
  Block block(p, tiling, coords);
  wait_for_previous_kernel();
  coords.load_range(p.systems);
  solve_tile(block, [&](Outcome outcome) {
    if constexpr (SCOPE == FIRST_PASS) {
      p.outcomes.for_second_pass(coords.number_in_bands(tiling, p.second_band)).publish(outcome);
      if (outcome == UNFINISHED) p.outcomes.of_any().publish(outcome);
    }
  });
}

// A few blocks share the unfinished tiles, since mostly there are none. They start where the first pass ended, which
// is still in the cache.
__device__ __forceinline__ void make_second_pass(const Parameters& p, const Tiling& tiling) {
  wait_for_previous_kernel();
  if (!__syncthreads_or(p.outcomes.of_any().load().is_complete())) return;
  int tile = p.order.tiles - 1 - blockIdx.x;
  Payload<Outcome> outcome = p.outcomes.for_second_pass(tile).load();
#pragma unroll 1
  for (; tile >= 0; tile -= gridDim.x) {
    // The barrier also frees shared memory.
    bool is_needed = __syncthreads_or(outcome.content() == UNFINISHED);
    if (tile >= int(gridDim.x)) outcome = p.outcomes.for_second_pass(tile - gridDim.x).load();
    if (!is_needed) continue;
    TileCoords coords(p.systems, tiling, p.order, tile, false);
    coords.load_range(p.systems);
    solve_tile(Block(p, tiling, coords), [](Outcome) {});
  }
}

// All the partitions of the tile's systems. The block's shared memory must be free.
__device__ inline ReducedSystem whole_systems(const Block& block) {
  return ReducedSystem(block.p.exchange, block.number_of(0), block.coords.systems, block.tiling.systems.value, 0,
                       block.partitions(), block.partitions(), block.tiling.reduced_lanes);
}

// Finds the outer unknowns of the column's unfinished tiles, if it has any.
__device__ inline void solve_whole_systems(const Block& block) {
  bool *is_unfinished = (bool*)dynamic_shared() + block.tiling.outcomes_offset, any = false;
  for (u32 partition = threadIdx.x; partition < block.partitions(); partition += block.tiling.threads) {
    TileState<Outcome> state =
        block.p.outcomes.for_reduced_system(block.coords.column * block.partitions() + partition);
    any |= is_unfinished[partition] = state.take(state.load()) == UNFINISHED;
  }
  if (__syncthreads_or(any)) whole_systems(block).solve(is_unfinished);
}

__device__ inline void check_whole_systems(const Block& block) {
  ReducedSystem group = whole_systems(block);
  ResidualNorms norms = group.total_norms();
  if (CHECKS && group.leads()) block.record_verdict(group.system, SeamDoubt::settled(norms));
  group.clear();
}

// Blocks take turns at the two passes. The second follows `lag` tiles behind, while the cache still has the data.
// Those at a column's last tile do the work of `solve_reduced` and `check_residual`.
__device__ __forceinline__ void make_either_pass(const Parameters& p, const Tiling& tiling) {
  u32 number = blockIdx.x, lag = p.lag;
  bool is_late = number >= gridDim.x - lag, is_first_pass = number < lag || (!is_late && (number - lag) % 2 == 0);
  u32 tile = number < lag ? number : is_late ? number - gridDim.x / 2 : (number - lag) / 2 + (is_first_pass ? lag : 0);
  TileCoords coords(p.systems, tiling, p.order, tile, is_first_pass);
  Block block(p, tiling, coords);
  wait_for_previous_kernel();
  coords.load_range(p.systems);

  TileState<Outcome> state = p.outcomes.for_second_pass(tile);
  bool tells = is_first_pass && !block.seams().reach_the_ends();
  if (is_first_pass || __syncthreads_or(threadIdx.x == 0 && state.take(state.load()) == UNFINISHED))
    solve_tile(block, [&](Outcome outcome) {
      if (is_first_pass) state.publish(outcome);
      if (tells) p.outcomes.for_reduced_system(coords.column * block.partitions() + coords.partition).publish(outcome);
    });
  if (!coords.is_last_partition) return;
  __syncthreads();
  if (tells) solve_whole_systems(block);
  else if (!is_first_pass) check_whole_systems(block);
}

extern "C" __global__ void __launch_bounds__(Config::MOST_THREADS) tile_solve(const __grid_constant__ Parameters p) {
  release_next_kernel();
  const Tiling tiling = known_tiling(p.tiling);
  if constexpr (SCOPE == SECOND_PASS) make_second_pass(p, tiling);
  else if constexpr (SCOPE == OVERLAPPED) make_either_pass(p, tiling);
  else make_first_pass(p, tiling);
}
