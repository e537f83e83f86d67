// What a block does with one tile in one phase.
#pragma once
#include "solve/pivot/tree/leaf.cuh"
#include "solve/pivot/tree/tile.cuh"
#include "solve/pivot/tree/verdict.cuh"

// An attempt goes up the levels and down again, and then its reports go up. In place, a system of several tiles is
// stored only after its verdict, by doing the last step down once more.
enum Pass { UP, DOWN, REPORT, STORE };

struct Stage {
  Pass pass;
  u32 level;

  __device__ static u32 count(const Parameters& p, Round round) {
    if (round == PARTS) return 2 * p.top + 1;
    return round == SURVEY || round == FILL ? 1 : 3 * p.top + 1 + (p.top > 0 && p.systems.in_place);
  }

  __device__ static Stage of(const Parameters& p, u32 index) {
    u32 top = p.top;
    if (index <= 2 * top) return index < top ? Stage{UP, index} : Stage{DOWN, 2 * top - index};
    return index <= 3 * top ? Stage{REPORT, index - 2 * top} : Stage{STORE, 0};
  }
};

struct Visit {
  Classifier& classifier;
  const Parameters& p;
  Round round;
  Stage stage;
  Tile tile;
  Entry entry{};
  bool takes_part = false;

  __device__ Visit(Classifier& classifier, Round round, Stage stage, u32 listed, u32 item)
      : classifier(classifier),
        p(classifier.p),
        round(round),
        stage(stage),
        tile(p.levels[stage.level], p.systems_first && stage.level == 0, listed, item) {
    if (tile.listing >= listed) return;
    entry = p.list[tile.listing];
    takes_part = entry.round == round && entry.traits.has(Traits::SETTLED) == (stage.pass == STORE);
  }

  __device__ bool has_child() const { return takes_part && tile.lane < tile.count; }
  __device__ bool leads() const { return takes_part && tile.lane == 0; }
  __device__ bool is_top() const { return stage.level == p.top; }

  __device__ Node& node(u32 level, u32 position) const {
    return ((Node*)p.workspace)[u64(tile.listing) * p.nodes_per_system + p.levels[level].first_node + position];
  }
  __device__ Node& child() const { return node(stage.level - 1, tile.child()); }
  __device__ Node& parent() const { return node(stage.level, tile.position); }
  __device__ u8& noisy_rows() const { return p.noisy_rows[u64(tile.listing) * p.levels[0].width + tile.child()]; }

  __device__ void run() {
    bool is_attempt = round != SURVEY && round != FILL, has_leaf = has_child() && stage.level == 0;
    if (is_attempt && !__syncthreads_or(takes_part)) return;
    Leaf leaf(p.systems, classifier.number_of(entry), has_leaf ? tile.child() : 0);
    if (has_leaf && round != FILL) leaf.load();
    if (Config::VERIFIED && round == SURVEY) return survey(has_leaf ? leaf.traits() : Traits{});
    if (Config::VERIFIED && round == PARTS)
      return traverse<PartRows>([&] { return leaf.reduce_parts(); },
                                [&](const InterfacesOf<u32>& outer) { noisy_rows() = leaf.noisy_rows(outer); });

    bool stores = has_leaf;
    if (round == FILL) {
#pragma unroll
      for (Value& x : leaf.x) x = no_answer();
    } else {
      Report report{};
      if (has_leaf && !Config::VERIFIED) report.trial.norms.doubts = leaf.traits().bits;
      if (has_leaf && entry.traits.floats()) leaf.pin(report);
      if (has_leaf && (round == ROW_SUMS || round == EQUILIBRATED)) leaf.equilibrate();
      if (stage.pass == REPORT) report = has_child() ? child().solved.report : report;
      else if (Config::VERIFIED && round == ROW_SUMS) solve<SummedRows>(leaf);
      else solve<PivotedRows>(leaf);
      if (stage.pass == UP || (stage.pass == DOWN && stage.level > 0)) return;
      if (stage.pass != STORE) {
        if (has_leaf) leaf.examine(report.trial);
        if (has_leaf && entry.traits.floats() && leaf.ends_system()) leaf.examine_dropped_row(report);
        hand_on(report);
        if (p.systems.in_place) stores &= p.top == 0 && is_settled();
      }
    }
    if (stores) leaf.store();
  }

  __device__ void survey(Traits traits) const {
    tile.across_warp([&](int distance) { traits.bits |= __shfl_xor_sync(WHOLE_WARP, traits.bits, distance); });
    if (takes_part && tile.leads_in_warp() && (traits.bits & ~entry.traits.bits))
      atomicOr(&p.list[tile.listing].traits.bits, traits.bits);
  }

  template <class Rows> __device__ void solve(Leaf& leaf) {
    typename Rows::Step steps[LEAF_ROWS - 2];
    auto reduce = [&] {
      bool by_parts = IS_SAME<Rows, SummedRows> && entry.traits.parts_may_differ();
      return leaf.reduce<Rows>(steps, by_parts ? noisy_rows() : entry.traits.sums_are_noise() ? ~0u : 0);
    };
    traverse<Rows>(reduce, [&](const Interfaces& outer) { leaf.substitute(steps, outer); });
  }

  // Goes up the tile's trees and, unless the pass is upward, down again. The two functions are for leaves.
  template <class Rows, class Reduce, class Finish> __device__ void traverse(Reduce reduce, Finish finish) {
    Slot<Rows>& own = slot<Rows>(tile.own_slot());
    if (has_child()) own.rows = stage.level == 0 ? reduce() : child().template rows<Rows>();
    tile.join<Rows>();
    if (stage.pass == UP) {
      if (leads()) parent().template rows<Rows>() = own.rows;
      return;
    }
    if (leads()) own.interfaces = is_top() ? close(Rows(own.rows)) : parent().template interfaces<Rows>();
    tile.spread<Rows>();
    if (!has_child()) return;
    auto outer = own.interfaces;
    if (stage.level == 0) finish(outer);
    else child().template interfaces<Rows>() = outer;
  }

  __device__ InterfacesOf<u32> close(PartRows rows) { return {rows.close(), rows.close()}; }

  template <class Rows> __device__ Interfaces close(Rows rows) {
    Interface ends = rows.close();
    if (entry.traits.floats()) ends.before = {};
    entry.traits.set(Traits::MET_ZERO_PIVOT, rows.met_zero_pivot);
    if (p.top > 0) p.list[tile.listing] = entry;
    return {ends, ends};
  }

  __device__ void hand_on(Report& report) {
    tile.sum(report);
    if (!leads()) return;
    if (is_top()) classifier.decide(entry, report), p.list[tile.listing] = entry;
    else parent().solved.report = report;
  }

  // The whole block must call it.
  __device__ bool is_settled() const {
    __shared__ bool settled[THREADS];
    if (leads()) settled[tile.member] = entry.traits.has(Traits::SETTLED);
    __syncthreads();
    return takes_part && settled[tile.member];
  }
};
