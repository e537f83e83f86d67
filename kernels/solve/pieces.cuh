// A block at work on a run of pieces of a few long systems: it couples them between the two passes, and judges them
// afterwards. Every thread of the block must make each call, with its shared memory free.
#pragma once
#include "solve/ledger.cuh"
#include "solve/mail.cuh"
#include "solve/team.cuh"

struct Run {
  const Post& post;
  i64 first_system;
  int systems, width;  // Those that exist, and those that there is room for.
  u32 first_piece;
  int pieces, most_pieces;  // Likewise.
  int lanes;                // For each system; a power of two.
  int system, lane;         // This thread's.

  __device__ Run(const Post& post, i64 first_system, int systems, int width, u32 first_piece, int pieces,
                 int most_pieces, int lanes)
      : post(post),
        first_system(first_system),
        systems(systems),
        width(width),
        first_piece(first_piece),
        pieces(pieces),
        most_pieces(most_pieces),
        lanes(lanes),
        system(threadIdx.x % u32(width)),
        lane(threadIdx.x / u32(width)) {}

  __device__ i64 number() const { return first_system + system; }
  __device__ bool leads() const { return lane == 0 && system < systems; }
  __device__ int count() const { return system < systems && lane < lanes ? pieces : 0; }

  // An odd pitch keeps neighbouring systems in different banks.
  __device__ Team<true> team() const {
    return {(Slot*)dynamic_shared() + system * ((most_pieces + 1) | 1), count(), most_pieces, lane, lanes};
  }

  // Reads this lane's share of the letters, a few at a time, so that their latencies overlap.
  template <class T, class Use> __device__ void receive(const Mail<T>& mail, Use use) const {
    constexpr int AT_ONCE = sizeof(T) <= 24 ? 6 : sizeof(T) <= 48 ? 4 : sizeof(T) <= 96 ? 2 : 1;
    Mailbox<T> first = mail.box(number(), first_piece + lane);
    i64 step = lanes * mail.piece_stride;
#pragma unroll 1
    for (int next = lane; next < count(); next += AT_ONCE * lanes, first.first += AT_ONCE * step) {
      auto exists = [&](int i) { return next + i * lanes < count(); };
      auto box = [&](int i) { return Mailbox<T>{first.first + i * step, first.stride}; };
      Letter<T> letters[AT_ONCE]{};
      while (true) {
        bool complete = true;
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++)
          if (exists(i)) letters[i] = box(i).peek();
#pragma unroll
        for (const Letter<T>& letter : letters) complete &= letter.is_complete();
        if (complete) break;
        __nanosleep(PAUSE_NANOSECONDS);
      }
#pragma unroll
      for (int i = 0; i < AT_ONCE; i++)
        if (exists(i)) use(next + i * lanes, box(i).open(letters[i]));
    }
  }

  // Gives each leader the union of its system's segments.
  __device__ Segment join() const {
    Team<true> team = this->team();
    receive(post.segments, [&](int piece, const Segment& segment) { team.slots[piece].segment = segment; });
    __syncthreads();
    return team.join();
  }

  // Follows `join`. From the leader's unknowns at the two ends of the run, posts those of each piece.
  __device__ void spread(const Outer& outer) const {
    Team<true> team = this->team();
    team.spread(outer.before, outer.last);
    __syncthreads();
    Mailbox<Outer> box = post.outers.box(number(), first_piece + lane);
#pragma unroll 2
    for (int piece = lane; piece < count(); piece += lanes, box.first += lanes * post.outers.piece_stride)
      box.post({team.slots[piece].boundary.x, team.slots[piece + 1].boundary.x});
  }

  // For a run that is the whole of its systems.
  __device__ void solve() const {
    Value last = join().last_unknown();
    spread({wrapped(last), last});
  }

  // Gives each leader the evidence on its system's pieces.
  __device__ Evidence total_evidence() const {
    Evidence total{};
    receive(post.reports, [&](int, Report report) {
      report.evidence.add_last_row(report.last_row, report.after);
      total.add(report.evidence);
    });
    Evidence* of_thread = (Evidence*)dynamic_shared();
#pragma unroll 1
    for (int reach = lanes / 2; reach; reach /= 2) {
      if (lane >= reach && lane < 2 * reach) of_thread[threadIdx.x] = total;
      __syncthreads();
      if (lane < reach) total.add(of_thread[threadIdx.x + reach * width]);
    }
    return total;
  }
};
