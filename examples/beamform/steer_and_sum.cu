// Sums interleaved IQ samples into beams. CHANNELS, INSTANTS, BEAMS and CARRIER are defined ahead of this file.

// One instant's channels, which interleaving has put side by side.
struct alignas(16) Instant {
  float re_im[CHANNELS][2];
};

// At baseband, a short delay is a turn in phase.
extern "C" __global__ void steer_and_sum(const Instant* instants, float* envelopes) {
  int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at >= INSTANTS) return;
  Instant instant = instants[at];
  for (int beam = 0; beam < BEAMS; ++beam) {
    float re = 0, im = 0;
    for (int channel = 0; channel < CHANNELS; ++channel) {
      float sine, cosine, *x = instant.re_im[channel];
      sincospi(float(2 * CARRIER * channel * beam), &sine, &cosine);
      re += x[0] * cosine - x[1] * sine, im += x[0] * sine + x[1] * cosine;
    }
    envelopes[beam * INSTANTS + at] = hypotf(re, im);
  }
}
