// From C++: threads share a plan, make their own, and race with its destruction.
#include <tribatch.h>

#include <array>
#include <atomic>
#include <complex>
#include <cstdio>
#include <string>
#include <thread>

namespace {

using Complex = std::complex<double>;
constexpr int64_t N = 3;
std::atomic<int> faults{0}, solves{0};

void expect(bool holds, const char* what) {
  if (!holds && faults++ == 0) std::printf("failed: %s (%s)\n", what, tribatch_last_error());
}

int solve_and_check(tribatch_plan* plan, Complex scale) {
  const std::array<Complex, N> lower{0, 1, 2}, diag{4, 5, 6}, upper{3, 1, 0};
  std::array<Complex, N> x{10.0 * scale, 14.0 * scale, 22.0 * scale};
  tribatch_arguments arguments{};
  arguments.lower = lower.data();
  arguments.diag = diag.data();
  arguments.upper = upper.data();
  arguments.x = x.data();
  const int code = tribatch_solve(plan, &arguments);
  const Complex expected = (code == TRIBATCH_SUCCESS ? 3.0 : 22.0) * scale;
  expect(std::abs(x[2] - expected) < 1e-13, "the answer is right, or nothing is written");
  return code;
}

void work(int id, const tribatch_problem* problem, tribatch_plan* shared) {
  int code = TRIBATCH_SUCCESS;
  while (code == TRIBATCH_SUCCESS) {
    tribatch_plan* own = nullptr;
    expect(tribatch_plan_create(&own, problem, -id, nullptr) == TRIBATCH_INVALID_ARGUMENT, "a bad memory is refused");
    expect(tribatch_plan_create(&own, problem, TRIBATCH_HOST, nullptr) == TRIBATCH_SUCCESS, "a plan is made");
    expect(solve_and_check(own, {1, double(id)}) == TRIBATCH_SUCCESS, "its own plan solves");
    expect(tribatch_plan_destroy(own) == TRIBATCH_SUCCESS, "its own plan is destroyed");
    expect(std::stoi(tribatch_last_error()) == -id, "each thread has its own message");
    code = solve_and_check(shared, {double(id), 1});
    solves++;
  }
  expect(code == TRIBATCH_INVALID_HANDLE, "the shared plan works until it is stale");
}

}  // namespace

int main() {
  tribatch_problem* problem = nullptr;
  tribatch_plan* shared = nullptr;
  if (tribatch_problem_create(&problem, TRIBATCH_C64, 1, &N, nullptr, 0, TRIBATCH_IN_PLACE) != TRIBATCH_SUCCESS)
    return 1;
  if (tribatch_plan_create(&shared, problem, TRIBATCH_HOST, nullptr) != TRIBATCH_SUCCESS) return 1;
  std::array<std::thread, 4> threads;
  int id = 0;
  for (auto& thread : threads) thread = std::thread(work, ++id, problem, shared);
  while (solves < 2000 && faults == 0) std::this_thread::yield();
  expect(tribatch_plan_destroy(shared) == TRIBATCH_SUCCESS, "the shared plan is destroyed");
  for (auto& thread : threads) thread.join();
  return faults == 0 ? 0 : 1;
}
