// A rank's two passes over its rows. The first reduces them, and the second substitutes from the unknowns at their ends,
// checks and stores. A tile that holds all the rank's rows writes and reads the messages itself.
#include "solve/partition/block_solve.cuh"
#include "solve/ranks/messages.cuh"

__device__ inline Records records_of(const Block& block, int system) {
  return {block.p.messages, status_index(block.p.systems, block.offsets.status, system)};
}

// The ends of the rank's rows go straight to its message, and the seams between its partitions to the level above.
__device__ inline void check(const Block& block, const OwnRows& rows, Value before, const Value (&x)[ROWS]) {
  const TileCoords& coords = block.coords;
  if (coords.has_rows()) block.own_slot()->first = x[0];
  __syncthreads();
  if (coords.has_rows()) {
    auto [first, last_row, norms] = check_rows(rows, before, x);
    ResidualState state = block.residual_of(coords.system, coords.partition);
    if (coords.starts_system()) records_of(block, coords.system).residual().first = first;
    else if (coords.strip == 0) block.residual_of(coords.system, coords.partition - 1).after().publish(first);

    Value after = coords.ends_partition() ? Value{} : block.own_slot()[1].first;
    if (coords.ends_system()) {
      Row row = last_row.row();
      Value rest = minus_product(minus_product(row.rhs, row.diag, last_row.last), row.lower, last_row.before_last);
      if (!is_zero(row.upper)) after = reciprocal(row.upper) * rest;
      RankResidual& record = records_of(block, coords.system).residual();
      record.after = after, record.size = modulus_at_least(last_row.last);
      record.coupling = modulus_at_most(row.upper) * reciprocal_estimate(weight_of(row));
      // Its unknown came from another rank, so it is not just a division.
      if (is_decoupled(row))
        norms.compare_locally(modulus_at_most(rest) * reciprocal_estimate(weight_of(row)), record.size);
      if (block.partitions() > 1) state.last_row().publish(LastRow::harmless()), state.after().publish({});
    }
    if (coords.ends_partition() && !coords.is_last_partition) state.last_row().publish(last_row);
    else norms.add_last_row(last_row, after);
    block.own_slot()->norms = norms;
  }
  __syncthreads();
  if (!block.warp_has_reductions()) return;
  ResidualNorms norms = block.reduction().total_norms();
  if (!block.reduction().leads()) return;
  if (block.partitions() == 1) records_of(block, block.reduction_system).residual().norms = norms;
  else block.residual_of(block.reduction_system, coords.partition).norms().publish(norms);
}

extern "C" __global__ void __launch_bounds__(Config::MOST_THREADS) rank_tile(const __grid_constant__ Parameters p) {
  release_next_kernel();
  const Tiling tiling = known_tiling(p.tiling);
  // The second pass starts where the first ended, which may still be in the cache.
  constexpr bool IS_FIRST = SCOPE == FIRST_PASS;
  TileCoords coords(p.systems, tiling, p.order, IS_FIRST ? blockIdx.x : p.order.tiles - 1 - blockIdx.x, IS_FIRST);
  Block block(p, tiling, coords);
  CyclicReduction<false> reduction = block.reduction();
  i64 number = block.number_of(block.reduction_system);
  wait_for_previous_kernel();

  OwnRows rows(p.systems, tiling, coords, block.offsets);
  InterfaceValues outer{};
  if (!IS_FIRST && reduction.leads())
    outer = block.partitions() == 1 ? records_of(block, block.reduction_system).interfaces()
                                    : p.exchange.interfaces.state(number, coords.partition).load().content();
  if constexpr (Config::PREFETCHES) prefetch_later_tile(block);
  if constexpr (Config::STAGES_INPUT || HAS_TABLE) wait_for_copies(), __syncthreads();

  Elimination elimination(rows);
  if (coords.has_rows()) block.own_slot()->reduced = elimination.eliminate();
  __syncthreads();
  ReducedRows joined{};
  if (block.warp_has_reductions()) joined = reduction.join();
  if constexpr (IS_FIRST) {
    if (coords.has_rows() && coords.ends_system() && p.messages.sends_matrix)
      records_of(block, coords.system).reduced().upper = rows.corners.upper;
    if (!reduction.leads()) return;
    if (block.partitions() == 1) records_of(block, block.reduction_system).send(joined);
    else p.exchange.reduced.state(number, coords.partition).publish(joined);
  } else {
    if (block.warp_has_reductions()) reduction.substitute(outer.before, outer.last);
    __syncthreads();
    Value x[ROWS]{}, before{};
    if (coords.has_rows()) {
      before = block.own_slot()->boundary.x;
      elimination.substitute(x, before, block.own_slot()[1].boundary.x);
    }
    if constexpr (CHECKS) check(block, rows, before, x);
    store(block, OperandTile<SOLUTION>(p.systems, tiling, coords, block.offsets), &x, false, false);
  }
}
