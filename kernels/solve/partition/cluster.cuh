// The blocks of a cluster meet at barriers that are split in two, so that there is work to do between arriving and
// waiting.
#pragma once
#include "solve/partition/tile_coords.cuh"

struct Cluster {
#if __CUDA_ARCH__ >= 900
  __device__ static void start() { cluster_arrive_relaxed(); }
  __device__ static void publish() { __syncwarp(), cluster_arrive(); }
  __device__ static void wait() { __syncwarp(), cluster_wait(); }
  template <class T> __device__ static T& in_block(int rank, T* shared) { return *in_cluster_block(shared, rank); }
#else
  static_assert(SCOPE != CLUSTER, "clusters need sm_90");
  __device__ static void start(), publish(), wait();
  template <class T> __device__ static T& in_block(int rank, T* shared);
#endif
};
