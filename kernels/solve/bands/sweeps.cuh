// The block Thomas algorithm with checkpoints, for large batches of open systems whose blocks crowd the chip.
// A team takes a whole system, a partition at a time. Going forwards it keeps only the front before each partition.
// Going backwards it eliminates each one again from there, substitutes, checks and stores.
#pragma once
#include "solve/bands/block_solve.cuh"

template <class Strip> struct Sweeps {
  const Parameters& p;
  const Tiling tiling = known_tiling(p.tiling);
  Front front = Front::at_start();
  InterfaceValues outer{};
  LaterProducts later{};
  ResidualNorms norms{};

  template <bool IS_FORWARD> __device__ __forceinline__ void visit(u32 partition) {
    const Systems& systems = p.systems;
    TileCoords coords(systems, tiling, p.order, blockIdx.x * tiling.partitions.value + partition, IS_FORWARD);
    Block block(p, tiling, coords);
    OwnRows rows(systems, tiling, coords, block.offsets);
    Strip strip(rows);
    TileState<WideReducedRows> room = p.exchange.reduced.state(block.number_of(coords.system), partition);
    TileState<Front> checkpoint{room.first, room.stride};
    if (coords.has_rows()) {
      if constexpr (IS_FORWARD) checkpoint.publish(front);
      else front = checkpoint.load().content();
    }
    wait_for_copies(), __syncthreads();

    if constexpr (IS_FORWARD) {
      if constexpr (Config::BACKS_UP)
        back_up(rows.tile<RHS>(), OperandTile<BACKUP>(systems, tiling, coords, block.offsets));
      if (coords.has_rows()) strip.advance(front);
      if (coords.has_rows() && coords.is_last_partition) outer.before = front.last_unknowns();
    } else {
      Value x[EQUATIONS][ROWS];
      if (coords.has_rows()) strip.advance(front);
      // Without this, the compiler would keep the rows in registers for the check.
      __syncwarp();
      if (coords.has_rows()) finish(block, strip, x);
      __syncthreads();
      store(block, OperandTile<SOLUTION>(systems, tiling, coords, block.offsets), x, false, false);
    }
    // The next partition reuses the tile.
    __syncthreads();
  }

  __device__ __forceinline__ void finish(const Block& block, const Strip& strip, Value (&x)[EQUATIONS][ROWS]) {
    outer.last = outer.before;
    StripCheck found = strip.finish(x, outer);
    if constexpr (!CHECKS) return;
    later.close(found.open, found.norms), later = found.for_before;
    norms.add(found.norms);
    if (!block.coords.starts_system()) return;
    norms = of_team(norms);
    if (Team<TEAM>().lane == 0) block.record_verdict(block.coords.system, norms);
  }

  __device__ __forceinline__ void solve() {
    release_next_kernel();
    wait_for_previous_kernel();
    u32 partitions = tiling.partitions.value;
#pragma unroll 1
    for (u32 partition = 0; partition < partitions; partition++) visit<true>(partition);
#pragma unroll 1
    for (u32 left = partitions; left > 0; left--) visit<false>(left - 1);
  }
};
