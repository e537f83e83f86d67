// Passes each call to the driver, real or emulated, which is loaded only if it is there.
#include "cuda_runtime.h"

#include <dlfcn.h>

static void* driver;

// POSIX allows this cast, though ISO C does not.
#define CALL(name, types, ...) (__extension__(int(*) types) dlsym(driver, name))(__VA_ARGS__)

cudaError_t cudaGetDeviceCount(int* count) {
  void* context = NULL;
  driver = dlopen("libcuda.so.1", RTLD_LAZY);
  return !driver || CALL("cuInit", (unsigned), 0) || CALL("cuDeviceGetCount", (int*), count) ||
         CALL("cuDevicePrimaryCtxRetain", (void**, int), &context, 0) || CALL("cuCtxSetCurrent", (void*), context);
}

const char* cudaGetErrorString(cudaError_t error) {
  const char* text = "unknown error";
  CALL("cuGetErrorString", (int, const char**), error, &text);
  return text;
}

cudaError_t cudaDeviceSynchronize(void) { return CALL("cuCtxSynchronize", (void), ); }

cudaError_t cudaMalloc(void** address, size_t bytes) { return CALL("cuMemAlloc_v2", (void**, size_t), address, bytes); }

cudaError_t cudaFree(void* address) { return CALL("cuMemFree_v2", (void*), address); }

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, enum cudaMemcpyKind kind) {
  const cudaError_t error = cudaMemcpyAsync(to, from, bytes, kind, NULL);
  return error ? error : cudaStreamSynchronize(NULL);
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, enum cudaMemcpyKind kind, cudaStream_t stream) {
  const char* names[] = {"cuMemcpyHtoDAsync_v2", "cuMemcpyDtoHAsync_v2", "cuMemcpyDtoDAsync_v2"};
  return CALL(names[kind - 1], (void*, const void*, size_t, cudaStream_t), to, from, bytes, stream);
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return CALL("cuStreamCreate", (cudaStream_t*, unsigned), stream, flags);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return CALL("cuStreamSynchronize", (cudaStream_t), stream); }

cudaError_t cudaStreamDestroy(cudaStream_t stream) { return CALL("cuStreamDestroy_v2", (cudaStream_t), stream); }

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, int mode) {
  return CALL("cuStreamBeginCapture_v2", (cudaStream_t, int), stream, mode);
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return CALL("cuStreamEndCapture", (cudaStream_t, cudaGraph_t*), stream, graph);
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, void (*function)(void*), void* argument) {
  return CALL("cuLaunchHostFunc", (cudaStream_t, void (*)(void*), void*), stream, function, argument);
}
