// Every inline PTX instruction that the kernels use. NVRTC has no headers without a toolkit.
#pragma once

__device__ inline char* dynamic_shared() {
  extern __shared__ __align__(128) char dynamic_shared_bytes[];
  return dynamic_shared_bytes;
}

// Good to 23 bits. Subnormal arguments and results count as zero.
__device__ inline float reciprocal_estimate(float x) {
  float r;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(r) : "f"(x));
  return r;
}

// Good to 20 bits. Subnormal arguments and results count as zero.
__device__ inline double reciprocal_estimate(double x) {
  double r;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(r) : "d"(x));
  return r;
}

__device__ inline float half_bits_to_float(unsigned short bits) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}

__device__ inline unsigned short round_to_half_bits(float x) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}

__device__ inline unsigned short round_to_half_bits(double x) {
  unsigned short bits;
  asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(x));
  return bits;
}

// Starts copying 16 aligned bytes from global to shared memory. See `wait_for_copies`.
// `WHOLE_LINE` brings the rest of the 128-byte line to the L2 cache, for a neighbouring block that wants it.
template <bool WHOLE_LINE = false> __device__ inline void copy_vector_async(void* shared, const void* global) {
#if __CUDA_ARCH__ >= 800
  unsigned to = (unsigned)__cvta_generic_to_shared(shared);
  if constexpr (WHOLE_LINE)
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16;" ::"r"(to), "l"(global) : "memory");
  else asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(global) : "memory");
#else
  *(uint4*)shared = *(const uint4*)global;
#endif
}

// The same for one element, which is copied at once if it is too narrow for that.
template <class T> __device__ inline void copy_element_async(T* shared, const T* global) {
#if __CUDA_ARCH__ >= 800
  if constexpr (sizeof(T) >= 4) {
    unsigned to = (unsigned)__cvta_generic_to_shared(shared);
    constexpr int BYTES = sizeof(T);
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(to), "l"(global), "n"(BYTES) : "memory");
    return;
  }
#endif
  *shared = *global;
}

// For the copy below: whether what it reads is to be the first to leave the L2 cache.
__device__ inline unsigned long long cache_policy(bool is_last_use) {
  unsigned long long first = 0, normal = 0;
#if __CUDA_ARCH__ >= 800
  asm volatile("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(first));
  asm volatile("createpolicy.fractional.L2::evict_normal.b64 %0, 1.0;" : "=l"(normal));
#endif
  return is_last_use ? first : normal;
}

template <bool WHOLE_LINE>
__device__ inline void copy_vector_async(void* shared, const void* global, unsigned long long policy) {
#if __CUDA_ARCH__ >= 800
  // Given a policy and an address with a uniform part, ptxas 13.0 emits a copy that names registers it never set.
  // `threadIdx.y` is zero, and hides that part.
  unsigned to = (unsigned)__cvta_generic_to_shared(shared) ^ threadIdx.y;
  if constexpr (WHOLE_LINE)
    asm volatile("cp.async.cg.shared.global.L2::cache_hint.L2::128B [%0], [%1], 16, %2;" ::"r"(to), "l"(global),
                 "l"(policy)
                 : "memory");
  else
    asm volatile("cp.async.cg.shared.global.L2::cache_hint [%0], [%1], 16, %2;" ::"r"(to), "l"(global), "l"(policy)
                 : "memory");
#else
  copy_vector_async(shared, global);
#endif
}

// Asks for the 128-byte line that holds a byte to be brought to the L2 cache. Any address is harmless.
__device__ inline void prefetch_line(const void* global) { asm volatile("prefetch.global.L2 [%0];" ::"l"(global)); }

// A store that is to be the first to leave the cache.
template <class T> __device__ inline void store_streaming(T* global, T value) {
  auto store_as = [&](auto bits) { memcpy(&bits, &value, sizeof(T)), __stcs((decltype(bits)*)global, bits); };
  if constexpr (sizeof(T) == 2) store_as((unsigned short)0);
  else if constexpr (sizeof(T) == 4) store_as(0u);
  else if constexpr (sizeof(T) == 8) store_as(0ull);
  else store_as(uint4{});
}

// Waits for this thread's copies; other threads see them after the next barrier.
__device__ inline void wait_for_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

// A kernel launched to overlap its predecessor calls this before it touches global memory.
__device__ inline void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Lets an overlapping successor start, up to its `wait_for_previous_kernel`.
__device__ inline void release_next_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

#if __CUDA_ARCH__ >= 900
__device__ inline void cluster_arrive() { asm volatile("barrier.cluster.arrive.aligned;" ::: "memory"); }
__device__ inline void cluster_arrive_relaxed() { asm volatile("barrier.cluster.arrive.relaxed.aligned;"); }
__device__ inline void cluster_wait() { asm volatile("barrier.cluster.wait.aligned;" ::: "memory"); }

// The same place in the shared memory of the cluster's block `rank`.
template <class T> __device__ inline T* in_cluster_block(T* shared, unsigned rank) {
  T* remote;
  asm("mapa.u64 %0, %1, %2;" : "=l"(remote) : "l"(shared), "r"(rank));
  return remote;
}
#endif
