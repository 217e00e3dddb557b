// Each block marks and counts the candidates of one strip. `filter.cuh` explains it.
#include "select/filter.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) select_mark(const Filter filter) {
  __shared__ BlockScan<u32> scan;
  await_previous_kernel();
  const Strip strip(filter);
  const u32 count = scan.sum(mark_strip(filter, strip, filter.bounds[strip.row])).total;
  if (threadIdx.x == 0)
    filter.counts[blockIdx.x] = count;
}
