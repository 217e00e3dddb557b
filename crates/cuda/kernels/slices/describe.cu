// Copies a lexsort's columns from its argument to their table. Unlike a copy from the host, that can be captured.
#include "slices/slices.cuh"

struct Description {
  Column *table;
  u32 count;
  Column columns[THREADS];
};

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
    slices_describe(const __grid_constant__ Description description) {
  await_previous_kernel();
  if (threadIdx.x < description.count)
    description.table[threadIdx.x] = description.columns[threadIdx.x];
}
