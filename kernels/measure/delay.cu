// Keeps the stream busy while the host queues the work that is to be timed.
#include "integer.cuh"

extern "C" __global__ void delay(i64 cycles) {
  i64 start = clock64();
  while (clock64() - start < cycles) {
  }
}
