// Never launched. It stands for any kernel when the driver is asked which clusters it can schedule.
extern "C" __global__ void empty(int) {}
