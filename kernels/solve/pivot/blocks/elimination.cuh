// Elimination with partial pivoting across rows of blocks, as in LAPACK's gbsv. Each equation that can be the next pivot is in
// the registers of one lane.
#pragma once
#include "solve/common/team.cuh"
#include "solve/pivot/attempts.cuh"
#include "solve/pivot/blocks/band.cuh"

constexpr int LANES = OWN_BLOCK + BLOCK;

// The upper factor of the team's system, with a row for each unknown.
struct UpperFactor {
  BandRow* rows;

  __device__ BandRow& row(int position, int equation) const { return rows[i64(position) * BLOCK + equation]; }
};
static_assert(sizeof(BandRow) == Config::ROW_BYTES, "the host sizes the factors");

// What the lanes found, joined in the same order in each.
template <class T> __device__ T of_team(const T& own) {
  Team<LANES> team;
  T all{};
#pragma unroll 1
  for (int lane = 0; lane < BLOCK; lane++) all.add(team.of_lane(lane, own));
  return all;
}

// Returns whether it met a zero pivot. Rows of the identity come before the system, so that its first need no case of their own.
__device__ inline bool descend(const Band& band, const UpperFactor& upper, bool equilibrates) {
  Team<LANES> team;
  BandRow row = BandRow::unit(team.lane);
  int column = int(team.lane) - OWN_BLOCK;  // Negative until the lane's row has been a pivot.
  bool met_zero_pivot = false;
#pragma unroll 1
  for (int position = -HALF_WIDTH; position < band.n(); position++) {
    if (column >= 0) {
      row = band.row_at(position + HALF_WIDTH, column), column = -1;
      if (equilibrates) equilibrate(row);
    }
#pragma unroll
    for (int k = 0; k < BLOCK; k++) {
      u32 lane = team.winner(team.bid(column < 0, modulus_at_most(row.at[k]), team.lane));
      if (lane == team.lane) column = k;
      Matrix pivot = team.of_lane(lane, row.at[k]), factor = quotient(row.at[k], pivot);
      met_zero_pivot |= is_zero(pivot);
      Value rhs = minus_product(row.rhs, factor, team.of_lane(lane, row.rhs));
      if (column < 0) row.rhs = rhs;
#pragma unroll
      for (int j = k + 1; j < WIDTH; j++) {
        // Not fused, so that a pivot is exactly zero where LAPACK's is.
        Matrix entry = row.at[j] - factor * team.of_lane(lane, row.at[j]);
        if (column < 0) row.at[j] = entry;
      }
    }
    if (column >= 0 && position >= 0) upper.row(position, column) = row;
#pragma unroll
    for (int j = 0; j < WIDTH; j++) row.at[j] = j + BLOCK < WIDTH ? row.at[(j + BLOCK) % WIDTH] : Matrix{};
  }
  return met_zero_pivot;
}

// What a lane learns on the way up.
struct Findings {
  Trial trial;
  Taint input;
  DroppedRow dropped;

  __device__ void add(const Findings& other) {
    trial.add(other.trial), input.sum += other.input.sum;
    dropped.residual += other.dropped.residual, dropped.scaled += other.dropped.scaled;
  }

  __device__ void add_row(const BandRow& row, int equation, const Value (&x)[WIDTH]) {
    RowCheck check = RowCheck::of(row.rhs, own_entry(row.at, equation), own_entry(x, equation));
    input.add(row.rhs);
#pragma unroll
    for (int j = 0; j < WIDTH; j++) check.add(row.at[j], x[j]), input.add(row.at[j]);
    check.add_to(trial.norms), trial.add_unknown(own_entry(x, equation), check.weight == check.diag);
  }
};

// Back substitution, with the check of what it finds. The first lanes take an equation each.
__device__ inline Findings ascend(const Band& band, const UpperFactor& upper, bool equilibrates, bool stores) {
  Team<LANES> team;
  int equation = team.lane;
  Value x[WIDTH]{};
  Findings findings{};
#pragma unroll 1
  for (int position = band.n() - 1; position >= -HALF_WIDTH; position--) {
    BandRow row = equation < BLOCK && position >= 0 ? upper.row(position, equation) : BandRow::unit(equation);
#pragma unroll
    for (int j = WIDTH - 1; j >= BLOCK; j--) x[j] = x[j - BLOCK], row.rhs = minus_product(row.rhs, row.at[j], x[j]);
#pragma unroll
    for (int k = BLOCK - 1; k >= 0; k--)
      x[k] = team.of_lane(k, quotient(row.rhs, row.at[k])), row.rhs = minus_product(row.rhs, row.at[k], x[k]);

    int middle = position + HALF_WIDTH;
    if (equation >= BLOCK || middle >= band.n()) continue;
    if (band.is_dropped(middle, equation)) findings.dropped = DroppedRow::of(band.given_row(middle, equation), x);
    row = band.row_at(middle, equation);
    if (equilibrates) equilibrate(row);
    findings.add_row(row, equation, x);
    if (stores) band.store(middle, equation, own_entry(x, equation));
  }
  return of_team(findings);
}

__device__ inline Outcome sweep(const Band& band, const UpperFactor& upper, bool equilibrates, bool stores) {
  u32 mask = Team<LANES>().mask;
  bool met_zero_pivot = descend(band, upper, equilibrates);
  __syncwarp(mask);
  Findings findings = ascend(band, upper, equilibrates, stores);
  __syncwarp(mask);
  return {findings.input.is_clean(), met_zero_pivot, findings.trial, findings.dropped};
}

__device__ inline Balance balance_of(const Band& band) {
  int equation = Team<LANES>().lane;
  Balance own;
#pragma unroll 1
  for (int position = 0; position < band.n() && equation < BLOCK && !own.is_anchored; position++) {
    BandRow row = band.given_row(position, equation);
    own.add(row, own_entry(row.at, equation));
  }
  return of_team(own);
}
