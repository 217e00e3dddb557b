// Writes numbers that the host knows to device memory. Unlike a copy, a graph keeps a launch's argument.
#include "base.cuh"

struct Upload {
  double *to;
  u64 count;
  double numbers[THREADS];
};

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) select_upload(const __grid_constant__ Upload upload) {
  await_previous_kernel();
  if (threadIdx.x < upload.count)
    upload.to[threadIdx.x] = upload.numbers[threadIdx.x];
}
