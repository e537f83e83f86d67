// The textbook steps from a copy to a transpose, for square f32 matrices. A block moves TILE x TILE elements
// with TILE x ROWS threads; both are defined ahead of this file.

// Calls `visit(y, x)` for this thread's places in a tile.
template <class Visit> __device__ void for_each_place(Visit visit) {
#pragma unroll
  for (int y = 0; y < TILE; y += ROWS) visit(y + int(threadIdx.x) / TILE, int(threadIdx.x) % TILE);
}

// The first row and column of this block's tile.
template <bool DIAGONAL> __device__ int2 corner(int side) {
  int tiles = (side + TILE - 1) / TILE, fast = blockIdx.x % tiles, slow = blockIdx.x / tiles;
  return DIAGONAL ? make_int2((fast + slow) % tiles * TILE, fast * TILE) : make_int2(fast * TILE, slow * TILE);
}

template <bool TRANSPOSES>
__device__ void direct(const float* __restrict__ in, float* __restrict__ out, int side, int pitch) {
  int2 first = corner<false>(side);
  float values[TILE / ROWS];
  int loaded = 0, stored = 0;
  for_each_place([&](int y, int x) {
    y += first.y, x += first.x;
    values[loaded++] = y < side && x < side ? in[y * pitch + x] : 0;
  });
  for_each_place([&](int y, int x) {
    y += first.y, x += first.x;
    float value = values[stored++];
    if (y < side && x < side) out[TRANSPOSES ? x * pitch + y : y * pitch + x] = value;
  });
}

template <int PADDING, bool DIAGONAL>
__device__ void staged(const float* __restrict__ in, float* __restrict__ out, int side, int pitch) {
  __shared__ float tile[TILE][TILE + PADDING];
  int2 first = corner<DIAGONAL>(side);
  for_each_place([&](int y, int x) {
    tile[y][x] = first.y + y < side && first.x + x < side ? in[(first.y + y) * pitch + first.x + x] : 0;
  });
  __syncthreads();
  for_each_place([&](int y, int x) {
    if (first.x + y < side && first.y + x < side) out[(first.x + y) * pitch + first.y + x] = tile[x][y];
  });
}

extern "C" __global__ void copy(const float* in, float* out, int side, int pitch) {
  direct<false>(in, out, side, pitch);
}

// Each thread of a warp writes to a different sector.
extern "C" __global__ void naive(const float* in, float* out, int side, int pitch) {
  direct<true>(in, out, side, pitch);
}

// Both sides are coalesced, but a column of the tile lies in one bank.
extern "C" __global__ void tile(const float* in, float* out, int side, int pitch) {
  staged<0, false>(in, out, side, pitch);
}

extern "C" __global__ void padded(const float* in, float* out, int side, int pitch) {
  staged<1, false>(in, out, side, pitch);
}

// Blocks that run together differ in both row and column, which is the usual cure for partition camping.
extern "C" __global__ void diagonal(const float* in, float* out, int side, int pitch) {
  staged<1, true>(in, out, side, pitch);
}
