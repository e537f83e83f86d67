// A driver with two GPUs that can only allocate. It reports its free memory as the number of live allocations.
#include <stdint.h>
#include <stdio.h>

enum { INVALID_CONTEXT = 201, COMPUTE_CAPABILITY_MAJOR = 75, COMPUTE_CAPABILITY_MINOR = 76 };

// The context of device d is the number d + 1, and so are the upper bits of its addresses.
static _Thread_local uintptr_t current;
static size_t live[3];

int cuDriverGetVersion(int* version) { return *version = 13000, 0; }
int cuInit(unsigned flags) { return 0; }
int cuGetErrorString(int code, const char** text) { return *text = "as the driver puts it", 0; }
int cuDeviceGetCount(int* count) { return *count = 2, 0; }
int cuDeviceGet(int* device, int ordinal) { return *device = ordinal, 0; }
int cuDeviceGetName(char* name, int length, int device) { return snprintf(name, length, "Mock %d", device), 0; }
int cuDeviceTotalMem_v2(size_t* bytes, int device) { return *bytes = 1 << 30, 0; }

// Device 0 is sm_90 and device 1 is sm_75. Every other figure is ample.
int cuDeviceGetAttribute(int* value, int attribute, int device) {
  if (attribute == COMPUTE_CAPABILITY_MAJOR) *value = device ? 7 : 9;
  else if (attribute == COMPUTE_CAPABILITY_MINOR) *value = device ? 5 : 0;
  else *value = 1 << 20;
  return 0;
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
