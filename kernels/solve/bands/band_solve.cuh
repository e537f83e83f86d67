// The partition method on a tile of wide systems: load, eliminate, solve the reduced system, substitute, check, store.
// A system that is split into partitions takes two passes, of which the first stops at the reduced rows.
#pragma once
#include "solve/bands/block_solve.cuh"

template <class Strip> __device__ __forceinline__ void solve_tile(const Parameters& p) {
  release_next_kernel();
  const Systems& systems = p.systems;
  const Tiling tiling = known_tiling(p.tiling);
  // A second pass starts where the first ended, which is still in the cache.
  TileCoords coords(systems, tiling, p.order, SCOPE == SECOND_PASS ? p.order.tiles - 1 - blockIdx.x : blockIdx.x, true);
  Block block(p, tiling, coords);
  const Offsets& offsets = block.offsets;
  wait_for_previous_kernel();
  coords.load_range(systems);

  OperandTile<CANDIDATE> candidate(systems, tiling, coords, offsets);
  if constexpr (GIVEN) candidate.fetch(candidate.is_plainly_inside());
  OwnRows rows(systems, tiling, coords, offsets);
  Strip strip(rows);
  InterfaceValues outer = block.outer_interfaces();
  if constexpr (Config::PREFETCHES) prefetch_later_tile(block);
  if constexpr (Config::STAGES_INPUT || END_ROWS > 0) wait_for_copies(), __syncthreads();
  if constexpr (Config::BACKS_UP && HAS_PASSES)
    back_up(rows.tile<RHS>(), OperandTile<BACKUP>(systems, tiling, coords, offsets));

  Value x[EQUATIONS][ROWS];
  StripCheck found;
  if constexpr (!GIVEN) {
    WideReducedRows reduced;
    if (coords.has_rows()) reduced = strip.eliminate();
    block.join_strips(reduced);
    if constexpr (SCOPE == FIRST_PASS) return block.publish_reduced();
    outer = block.substitute(outer);
    if (coords.has_rows()) found = strip.finish(x, outer);
  } else if (coords.has_rows()) {
    found = strip.adopt(x[0], candidate);
  }

  ResidualNorms norms{};
  if constexpr (CHECKS) norms = block.collect(found);
  decide_and_store(block, x, !CHECKS, [&] { return block.check_residual(norms); });
}
