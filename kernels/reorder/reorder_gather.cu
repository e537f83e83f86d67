// Any layout to any layout, element by element in the output's order.
#include "reorder/common.cuh"

using In = Config::In;
using Out = Config::Out;

struct Parameters {
  Arrays<In, Out> arrays;
  Axes axes;
  u64 elements;
};

extern "C" __global__ void __launch_bounds__(Config::THREADS) reorder_gather(const __grid_constant__ Parameters p) {
  u32 array = blockIdx.x, block = p.arrays.blocks.split(array);
  u64 stride = u64(p.arrays.blocks.value) * Config::THREADS;
  Finisher<Config> finisher(p.arrays.finish);
  wait_for_previous_kernel();
  for (u64 index = u64(block) * Config::THREADS + threadIdx.x; index < p.elements; index += stride) {
    Offsets at = p.axes.locate(index);
    p.arrays.outputs[array][at.output] = finisher.output<Config::GAIN_PARTS>(p.arrays.inputs[array][at.input]);
  }
}
