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
    return round == SURVEY || round == FILL ? 1 : 3 * p.top + 1 + (p.top > 0 && p.systems.in_place);
  }

  __device__ static Stage of(const Parameters& p, u32 index) {
    u32 top = p.top;
    if (index <= 2 * top) return index < top ? Stage{UP, index} : Stage{DOWN, 2 * top - index};
    return index <= 3 * top ? Stage{REPORT, index - 2 * top} : Stage{STORE, 0};
  }
};

struct Visit {
  Docket& docket;
  const Parameters& p;
  Round round;
  Stage stage;
  Tile tile;
  Entry entry;
  bool takes_part;

  __device__ Visit(Docket& docket, Round round, Stage stage, u32 listed, u32 item)
      : docket(docket),
        p(docket.p),
        round(round),
        stage(stage),
        tile(p.levels[stage.level], p.systems_first && stage.level == 0, listed, item) {
    __syncthreads();
    if (tile.lane == 0) shared_entry() = tile.listing < listed ? p.list[tile.listing] : Entry{{}, 0, ROUNDS};
  }

  // A tile that holds its systems whole takes them through every attempt while their rows are in the cache.
  __device__ static Round last_round(const Parameters& p, Round round) {
    return p.top == 0 && round < WALK ? PLAIN_AGAIN : round;
  }

  __device__ void run() {
#pragma unroll 1
    for (Round last = last_round(p, round); round <= last; round = Round(round + 1)) {
      __syncthreads();
      entry = shared_entry();
      takes_part = entry.round == round && entry.traits.has(Traits::SETTLED) == (stage.pass == STORE);
      if (__syncthreads_or(takes_part)) run_round();
    }
  }

  __device__ Entry& shared_entry() const {
    __shared__ Entry entries[THREADS];
    return entries[tile.member];
  }
  __device__ void save_entry() const { p.list[tile.listing] = shared_entry() = entry; }

  __device__ bool has_child() const { return takes_part && tile.lane < tile.count; }
  __device__ bool leads() const { return takes_part && tile.lane == 0; }
  __device__ bool is_top() const { return stage.level == p.top; }

  __device__ Node& node(u32 level, u32 position) const {
    return ((Node*)p.workspace)[u64(tile.listing) * p.nodes_per_system + p.levels[level].first_node + position];
  }
  __device__ Node& child() const { return node(stage.level - 1, tile.child()); }
  __device__ Node& parent() const { return node(stage.level, tile.position); }

  __device__ void run_round() {
    bool has_leaf = has_child() && stage.level == 0;
    Leaf leaf(p.systems, docket.number_of(entry), has_leaf ? tile.child() : 0);
    if (has_leaf && round != FILL) leaf.load();
    if (Config::VERIFIED && round == SURVEY) return survey(has_leaf ? leaf.traits() : Traits{});

    bool stores = has_leaf;
    if (round == FILL) {
#pragma unroll
      for (Value& x : leaf.x) x = no_answer();
    } else {
      Report report{};
      if (has_leaf && !Config::VERIFIED) report.trial.evidence.doubts = leaf.traits().bits;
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

  __device__ void survey(Traits traits) {
    tile.across_warp([&](int distance) { traits.bits |= __shfl_xor_sync(WHOLE_WARP, traits.bits, distance); });
    if (takes_part && tile.leads_in_warp() && (traits.bits & ~entry.traits.bits))
      atomicOr(p.top > 0 ? &p.list[tile.listing].traits.bits : &shared_entry().traits.bits, traits.bits);
    if (p.top > 0) return;
    __syncthreads();
    if (leads()) entry = shared_entry(), docket.classify(entry), save_entry();
  }

  template <class Rows> __device__ void solve(Leaf& leaf) {
    typename Rows::Step steps[LEAF_ROWS - 2];
    Slot<Rows>& own = slot<Rows>(tile.own_slot());
    if (has_child())
      own.rows = stage.level == 0 ? leaf.reduce<Rows>(steps, entry.traits) : child().template rows<Rows>();
    tile.join<Rows>();
    if (stage.pass == UP) {
      if (leads()) parent().template rows<Rows>() = own.rows;
      return;
    }
    if (leads()) own.interfaces = is_top() ? close(Rows(own.rows)) : parent().solved.interfaces;
    tile.spread<Rows>();
    if (has_child() && stage.level == 0) leaf.substitute(steps, Interfaces(own.interfaces));
    else if (has_child()) child().solved.interfaces = own.interfaces;
  }

  template <class Rows> __device__ Interfaces close(Rows rows) {
    Interface ends = rows.close();
    if (entry.traits.floats()) ends.before = {};
    entry.traits.set(Traits::MET_ZERO_PIVOT, rows.met_zero_pivot);
    if (p.top > 0) save_entry();
    return {ends, ends};
  }

  __device__ void hand_on(Report& report) {
    tile.sum(report);
    if (!leads()) return;
    if (is_top()) docket.judge(entry, report), save_entry();
    else parent().solved.report = report;
  }

  // The whole block must call it.
  __device__ bool is_settled() const {
    __syncthreads();
    return shared_entry().traits.has(Traits::SETTLED);
  }
};
