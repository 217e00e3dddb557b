// Sums one digit's counts over the chunks, with one thread for each chunk.
#include "reduce.cuh"
#include "sort/radix/pass.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) radix_sum(const Pass pass) {
  __shared__ BlockScan<Position> scan;
  await_previous_kernel();
  Position *count = pass.before_chunk + threadIdx.x * pass.digits + blockIdx.x;
  Prefix<Position> prefix = scan.sum(threadIdx.x < pass.chunks ? *count : 0);
  if (threadIdx.x < pass.chunks)
    *count = prefix.before;
  if (threadIdx.x == 0)
    pass.totals[blockIdx.x] = prefix.total;
}
