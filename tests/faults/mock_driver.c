// A driver for CUDA VERSION with two GPUs that can plan but not launch, in clusters of up to LARGEST_CLUSTER blocks.
// It reports its free memory as the number of live allocations.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { INVALID_CONTEXT = 201 };

// The context of device d is the number d + 1, and so are the upper bits of its addresses.
static _Thread_local uintptr_t current;
static size_t live[3];

int cuDriverGetVersion(int* version) { return *version = VERSION, 0; }
int cuInit(unsigned flags) { return 0; }
int cuGetErrorString(int code, const char** text) { return *text = "as the driver puts it", 0; }
int cuDeviceGetCount(int* count) { return *count = 2, 0; }
int cuDeviceGet(int* device, int ordinal) { return *device = ordinal, 0; }
int cuDeviceGetName(char* name, int length, int device) { return snprintf(name, length, "Mock %d", device), 0; }
int cuDeviceTotalMem_v2(size_t* bytes, int device) { return *bytes = (size_t)80 << 30, 0; }

// An H100's figures, by their numbers in `CUdevice_attribute`.
int cuDeviceGetAttribute(int* value, int attribute, int device) {
  static const int figures[256] = {[16] = 132, [36] = 2619000,   [37] = 5120, [38] = 50 << 20,  [39] = 2048,
                                   [75] = 9,   [81] = 228 << 10, [87] = 2,    [97] = 227 << 10, [115] = 1};
  return *value = figures[attribute], 0;
}

int cuDevicePrimaryCtxRetain(uintptr_t* context, int device) { return *context = device + 1, 0; }
int cuDevicePrimaryCtxRelease_v2(int device) { return 0; }
int cuCtxGetCurrent(uintptr_t* context) { return *context = current, 0; }
int cuCtxSetCurrent(uintptr_t context) { return current = context, 0; }
int cuStreamIsCapturing(void* stream, int* status) { return *status = 0, 0; }
int cuEventCreate(uintptr_t* event, unsigned flags) { return *event = 1, 0; }
int cuEventDestroy_v2(uintptr_t event) { return 0; }
int cuMemsetD8Async(uint64_t address, char byte, size_t count, void* stream) { return 0; }
int cuMemGetInfo_v2(size_t* allocations, size_t* total) { return *allocations = *total = live[current], 0; }

int cuMemAllocAsync(uint64_t* address, size_t bytes, void* stream) {
  return *address = (uint64_t)current << 32, live[current]++, 0;
}

int cuMemFreeAsync(uint64_t address, void* stream) {
  if (address >> 32 != current) return INVALID_CONTEXT;
  return live[current]--, 0;
}

int cuMemHostAlloc(void** address, size_t bytes, unsigned flags) { return *address = aligned_alloc(64, bytes), 0; }
int cuMemFreeHost(void* address) { return free(address), 0; }

int cuStreamSynchronize(void* stream) { return 0; }
int cuModuleLoadData(uintptr_t* module, char* image) { return *module = 1, 0; }
int cuModuleUnload(uintptr_t module) { return 0; }
int cuModuleGetFunction(uintptr_t* function, uintptr_t module, char* name) { return *function = 1, 0; }
int cuFuncGetAttribute(int* value, int attribute, uintptr_t function) { return *value = 0, 0; }
int cuFuncSetAttribute(uintptr_t function, int attribute, int value) { return 0; }
int cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks) { return *blocks = 1, 0; }

struct Attribute {
  unsigned id, padding, blocks;
};
struct Launch {
  unsigned grid[3], block[3], shared_bytes;
  void* stream;
  struct Attribute* cluster;
};

int cuOccupancyMaxActiveClusters(int* clusters, uintptr_t function, struct Launch* launch) {
  return *clusters = launch->cluster->blocks <= LARGEST_CLUSTER, 0;
}
