// Delay-and-sum over interleaved samples. CHANNELS, SAMPLES, BEAMS and THREADS are defined ahead of this file.

// One instant's channels, which interleaving has made a single load.
template <class T> struct alignas(CHANNELS * sizeof(T)) Instant {
  T channel[CHANNELS];
};

__device__ float to_float(float x) { return x; }

// A finite f16 has the bits of the f32 that is 2^112 times smaller.
__device__ float to_float(unsigned short bits) {
  return __uint_as_float((bits & 0x8000u) << 16 | (bits & 0x7fffu) << 13) * 0x1p112f;
}

template <class T> __device__ void delay_and_sum(const Instant<T>* instants, float* beams) {
  constexpr int WINDOW = THREADS + (CHANNELS - 1) * (BEAMS - 1);
  __shared__ float window[CHANNELS][WINDOW];
  int first = blockIdx.x * THREADS, at = first + threadIdx.x;
  for (int i = threadIdx.x; i < WINDOW; i += THREADS) {
    Instant<T> instant = {};
    if (first + i < SAMPLES) instant = instants[first + i];
    for (int channel = 0; channel < CHANNELS; ++channel) window[channel][i] = to_float(instant.channel[channel]);
  }
  __syncthreads();
  for (int beam = 0; beam < BEAMS && at < SAMPLES; ++beam) {
    float sum = 0;
    for (int channel = 0; channel < CHANNELS; ++channel) sum += window[channel][threadIdx.x + channel * beam];
    beams[beam * SAMPLES + at] = sum;
  }
}

extern "C" __global__ void delay_and_sum_f16(const Instant<unsigned short>* instants, float* beams) {
  delay_and_sum(instants, beams);
}

extern "C" __global__ void delay_and_sum_f32(const Instant<float>* instants, float* beams) {
  delay_and_sum(instants, beams);
}
