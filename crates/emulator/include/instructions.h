// The PTX instructions of kernels/ptx.cuh. Each `asm` statement becomes a call of the function that is named after
// its opcode, with its operands in order. An instruction exists only on the architectures that have it.
#pragma once
#include "language.h"
#include "numbers.h"

namespace ptx {
inline float flushed(float x) { return fabs(x) < 0x1p-126f ? copysign(0.0f, x) : x; }
inline double flushed(double x) { return fabs(x) < 0x1p-1022 ? copysign(0.0, x) : x; }
inline double upper_word(double x) { return __hiloint2double(__double2hiint(x), 0); }

inline void rcp_approx_ftz_f32(float& result, float x) { result = flushed(1 / flushed(x)); }
inline void rcp_approx_ftz_f64(double& result, double x) {
  result = isnan(x) ? x : upper_word(flushed(1 / upper_word(flushed(x))));
}

inline void cvt_f32_f16(float& result, unsigned short bits) { result = __builtin_bit_cast(_Float16, bits); }
template <class T> unsigned short half_bits(T x) {
  return isnan(x) ? 0x7fff : __builtin_bit_cast(unsigned short, _Float16(x));
}
inline void cvt_rn_f16_f32(unsigned short& bits, float x) { bits = half_bits(x); }
inline void cvt_rn_f16_f64(unsigned short& bits, double x) { bits = half_bits(x); }

inline void prefetch_global_L2(const void*) {}

#if __CUDA_ARCH__ >= 800
using Policy = unsigned long long;
inline void createpolicy_fractional_L2_evict_first_b64(Policy& policy, double) { policy = 1; }
inline void createpolicy_fractional_L2_evict_normal_b64(Policy& policy, double) { policy = 2; }

inline void cp_async_cg_shared_global(unsigned to, const void* from, int bytes) {
  emulator_copy_async(to, from, bytes);
}
inline void cp_async_cg_shared_global_L2_cache_hint(unsigned to, const void* from, int bytes, Policy policy) {
  assert(policy == 1 || policy == 2);
  emulator_copy_async(to, from, bytes);
}
constexpr auto cp_async_ca_shared_global = cp_async_cg_shared_global;
constexpr auto cp_async_cg_shared_global_L2_128B = cp_async_cg_shared_global;
constexpr auto cp_async_cg_shared_global_L2_cache_hint_L2_128B = cp_async_cg_shared_global_L2_cache_hint;
inline void cp_async_wait_all() { emulator_wait_for_copies(); }
#endif

#if __CUDA_ARCH__ >= 900
inline void griddepcontrol_wait() { emulator_wait_for_previous_kernel(); }
inline void griddepcontrol_launch_dependents() {}

inline void barrier_cluster_arrive_aligned() { emulator_cluster_arrive(); }
inline void barrier_cluster_arrive_relaxed_aligned() { emulator_cluster_arrive(); }
inline void barrier_cluster_wait_aligned() { emulator_cluster_wait(); }
template <class T> void mapa_u64(T*& remote, T* shared, unsigned rank) {
  remote = (T*)emulator_in_cluster_block(shared, rank);
}
#endif
}  // namespace ptx
