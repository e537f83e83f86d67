#include "support.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

enum { SKIPPED = 77 };

void check(bool holds, const char* text, const char* file, int line) {
  if (holds) return;
  printf("%s:%d: failed: %s\nthe last message was: %s\n", file, line, text, tribatch_last_error());
  exit(EXIT_FAILURE);
}

bool message_has(const char* words) { return strstr(tribatch_last_error(), words) != NULL; }

cudaStream_t side_stream_or_skip(void) {
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) {
    puts("skipped: there is no GPU");
    exit(SKIPPED);
  }
  cudaStream_t stream = NULL;
  CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

void* upload(const void* values, size_t bytes) {
  void* array = NULL;
  CUDA(cudaMalloc(&array, bytes));
  CUDA(cudaMemcpy(array, values, bytes, cudaMemcpyHostToDevice));
  CUDA(cudaDeviceSynchronize());
  return array;
}

void download(void* values, const void* array, size_t bytes, cudaStream_t stream) {
  CUDA(cudaMemcpyAsync(values, array, bytes, cudaMemcpyDeviceToHost, stream));
  CUDA(cudaStreamSynchronize(stream));
}

static atomic_bool has_woken;
static bool is_emulated;

static void doze(void* unused) {
  (void)unused;
  (void)thrd_sleep(&(struct timespec){.tv_nsec = 400000000}, NULL);
  has_woken = true;
}

void copy_late(void* to, const void* from, size_t bytes, cudaStream_t stream) {
  has_woken = false;
  CUDA(cudaLaunchHostFunc(stream, doze, NULL));
  is_emulated = has_woken;
  if (is_emulated) puts("this stream does its work at once, so order and waiting are not tested");
  CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream));
}

bool has_not_waited(void) { return is_emulated || !has_woken; }
