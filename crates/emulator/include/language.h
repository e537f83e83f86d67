// What CUDA adds to C++: qualifiers, built-in variables, barriers, warp functions and atomics.
// No system header is included, which keeps compiles short and hides what NVRTC would not offer.
#pragma once

#define __device__
#define __host__
#define __global__
#define __grid_constant__
#define __constant__ const
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __launch_bounds__(...)
#define __builtin_assume(condition) ((condition) ? void() : emulator_trap())
#define assert(condition) ((condition) ? void() : emulator_trap())
// So a module's thread-local storage is its static shared memory, which the machine swaps as it changes blocks.
#define __shared__ static thread_local

using size_t = decltype(sizeof 0);

struct uint3 {
  unsigned x, y, z;
};
template <class T> struct alignas(2 * sizeof(T)) Vector2 {
  T x, y;
};
template <class T> struct alignas(16) Vector4 {
  T x, y, z, w;
};
using int2 = Vector2<int>;
using uint2 = Vector2<unsigned>;
using float2 = Vector2<float>;
using double2 = Vector2<double>;
using int4 = Vector4<int>;
using uint4 = Vector4<unsigned>;
using float4 = Vector4<float>;

// These are in src/machine/calls.rs.
extern "C" {
[[gnu::const]] uint3 emulator_thread_index(), emulator_block_index(), emulator_block_size(), emulator_grid_size();
[[gnu::const]] char* emulator_dynamic_shared();
[[gnu::const]] unsigned emulator_shared_offset(const void* shared);
[[gnu::const]] bool emulator_is_shared(const void* address);
[[gnu::const]] void* emulator_in_cluster_block(const void* shared, unsigned rank);
unsigned emulator_barrier(int line, bool predicate);
void emulator_meet_warp(unsigned mask);
unsigned emulator_ballot(unsigned mask, bool predicate);
unsigned long long emulator_shuffle(unsigned mask, unsigned long long value, unsigned source);
void emulator_cluster_arrive(), emulator_cluster_wait();
void emulator_copy_async(unsigned shared, const void* global, size_t bytes), emulator_wait_for_copies();
void emulator_wait_for_previous_kernel();
void emulator_sleep(), emulator_poll();
long long emulator_clock();
[[noreturn]] void emulator_trap();

int printf(const char* format, ...);
}

#define offsetof __builtin_offsetof
#define memcpy __builtin_memcpy
#define memset __builtin_memset

#define threadIdx emulator_thread_index()
#define blockIdx emulator_block_index()
#define blockDim emulator_block_size()
#define gridDim emulator_grid_size()
constexpr int warpSize = 32;

namespace emulator {
template <class T> struct Identity {
  using Type = T;
};
// Keeps an argument out of deduction, so that it is converted as CUDA's overloads would convert it.
template <class T> using Like = typename Identity<T>::Type;

inline int lane() { return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % warpSize; }

template <class T> T shuffle(unsigned mask, T value, int source) {
  static_assert(sizeof(T) <= 8 && !__is_class(T), "CUDA shuffles only numbers");
  unsigned long long bits = 0;
  memcpy(&bits, &value, sizeof(T));
  bits = emulator_shuffle(mask, bits, source);
  memcpy(&value, &bits, sizeof(T));
  return value;
}

// Threads change places only at calls, so this is atomic. An update that changes nothing is no progress.
template <class T, class Update> T atomically(T* address, Update update) {
  emulator_poll();
  T old = *address, updated = update(old);
  if (__builtin_memcmp(&old, &updated, sizeof(T))) *address = updated;
  return old;
}

// What the driver needs to launch a kernel. Mirrors `Entry` in src/driver/module.rs.
struct Entry {
  void (*call)(void* const* arguments);
  size_t most_threads, argument_count;
  const size_t* argument_bytes;
};

template <auto KERNEL, class = decltype(KERNEL)> struct Caller;
template <auto KERNEL, class... Arguments> struct Caller<KERNEL, void (*)(Arguments...)> {
  static constexpr size_t BYTES[] = {sizeof(Arguments)..., 0};

  template <size_t... AT> static void call(void* const* arguments) { KERNEL(*(Arguments*)arguments[AT]...); }
  template <size_t COUNT> static constexpr auto CALL = call<__integer_pack(COUNT)...>;

  // Takes the arguments of `__launch_bounds__`.
  static constexpr Entry entry(size_t most_threads = 1024, size_t = 0) {
    return {CALL<sizeof...(Arguments)>, most_threads, sizeof...(Arguments), BYTES};
  }
};
}  // namespace emulator

inline void __syncthreads(int line = __builtin_LINE()) { emulator_barrier(line, false); }
inline int __syncthreads_count(int predicate, int line = __builtin_LINE()) { return emulator_barrier(line, predicate); }
inline int __syncthreads_or(int predicate, int line = __builtin_LINE()) {
  return emulator_barrier(line, predicate) > 0;
}
inline int __syncthreads_and(int predicate, int line = __builtin_LINE()) { return !emulator_barrier(line, !predicate); }

inline void __syncwarp(unsigned mask = ~0u) { emulator_meet_warp(mask); }
inline unsigned __ballot_sync(unsigned mask, int predicate) { return emulator_ballot(mask, predicate); }
inline int __any_sync(unsigned mask, int predicate) { return emulator_ballot(mask, predicate) != 0; }
inline int __all_sync(unsigned mask, int predicate) { return emulator_ballot(mask, !predicate) == 0; }

template <class T> auto __shfl_sync(unsigned mask, T value, int source, int width = warpSize) {
  return emulator::shuffle(mask, +value, (emulator::lane() & -width) | (source & (width - 1)));
}
template <class T> auto __shfl_up_sync(unsigned mask, T value, unsigned distance, int width = warpSize) {
  int lane = emulator::lane(), source = lane - distance % warpSize;
  return emulator::shuffle(mask, +value, source >= (lane & -width) ? source : lane);
}
template <class T> auto __shfl_down_sync(unsigned mask, T value, unsigned distance, int width = warpSize) {
  int lane = emulator::lane(), source = lane + distance % warpSize;
  return emulator::shuffle(mask, +value, source <= (lane | (width - 1)) ? source : lane);
}
template <class T> auto __shfl_xor_sync(unsigned mask, T value, int bits, int width = warpSize) {
  int lane = emulator::lane(), source = lane ^ (bits & (warpSize - 1));
  return emulator::shuffle(mask, +value, source <= (lane | (width - 1)) ? source : lane);
}

#define EMULATOR_ATOMIC(name, updated)                                    \
  template <class T> T name(T* address, emulator::Like<T> value) {        \
    return emulator::atomically(address, [=](T old) { return updated; }); \
  }
EMULATOR_ATOMIC(atomicAdd, old + value)
EMULATOR_ATOMIC(atomicSub, old - value)
EMULATOR_ATOMIC(atomicAnd, (old & value))
EMULATOR_ATOMIC(atomicOr, old | value)
EMULATOR_ATOMIC(atomicXor, old ^ value)
EMULATOR_ATOMIC(atomicMin, value < old ? value : old)
EMULATOR_ATOMIC(atomicMax, value > old ? value : old)
EMULATOR_ATOMIC(atomicExch, value)
EMULATOR_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
EMULATOR_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
#undef EMULATOR_ATOMIC
template <class T> T atomicCAS(T* address, emulator::Like<T> expected, emulator::Like<T> value) {
  return emulator::atomically(address, [=](T old) { return old == expected ? value : old; });
}

inline void __threadfence() { emulator_poll(); }
inline void __threadfence_block() { emulator_poll(); }
inline void __nanosleep(unsigned) { emulator_sleep(); }
inline long long clock64() { return emulator_clock(); }
inline void __trap() { emulator_trap(); }

template <class T> T __ldg(const T* address) { return *address; }
template <class T> T __ldcs(const T* address) { return *address; }
template <class T> T __ldcg(const T* address) { return emulator_poll(), *address; }
template <class T> void __stcs(T* address, emulator::Like<T> value) { *address = value; }
template <class T> void __stcg(T* address, emulator::Like<T> value) { emulator_poll(), *address = value; }

inline bool __isGlobal(const void* address) { return !emulator_is_shared(address); }
inline size_t __cvta_generic_to_shared(const void* address) { return emulator_shared_offset(address); }
