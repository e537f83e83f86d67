// A Crank-Nicolson step's diagonals and right-hand side, each from a kernel of its own, as array code makes them.
// `Real`, the rows `N` and their stride `INNER` are defined ahead of this file. The ends are insulated.

constexpr Real ALPHA = 0.5, BETA = -0.5;

struct Cell {
  unsigned at = blockIdx.x * blockDim.x + threadIdx.x, row = at / INNER % N, face = at + at / (INNER * N) * INNER;

  __device__ Real before(const Real* k) const { return row > 0 ? k[face] : 0; }
  __device__ Real after(const Real* k) const { return row < N - 1 ? k[face + INNER] : 0; }
};

extern "C" __global__ void lower(const Real* k, const Real*, Real* out, unsigned count) {
  if (Cell cell; cell.at < count) out[cell.at] = -ALPHA * cell.before(k);
}

extern "C" __global__ void diag(const Real* k, const Real*, Real* out, unsigned count) {
  if (Cell cell; cell.at < count) out[cell.at] = 1 + ALPHA * (cell.before(k) + cell.after(k));
}

extern "C" __global__ void upper(const Real* k, const Real*, Real* out, unsigned count) {
  if (Cell cell; cell.at < count) out[cell.at] = -ALPHA * cell.after(k);
}

extern "C" __global__ void rhs(const Real* k, const Real* u, Real* out, unsigned count) {
  Cell cell;
  if (cell.at >= count) return;
  Real own = u[cell.at], before = cell.row > 0 ? u[cell.at - INNER] : 0;
  Real after = cell.row < N - 1 ? u[cell.at + INNER] : 0;
  out[cell.at] = own + BETA * (cell.before(k) * (own - before) + cell.after(k) * (own - after));
}
