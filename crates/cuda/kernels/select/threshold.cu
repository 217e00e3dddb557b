// Each block finds the bound of one row. `filter.cuh` explains it.
#include "select/filter.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) select_threshold(const Filter filter) {
  __shared__ Selector selector;
  await_previous_kernel();
  const Tag<u64> bound = filter.draw_bound(selector, blockIdx.x, 0);
  if (threadIdx.x == 0)
    filter.bounds[blockIdx.x] = bound;
}
