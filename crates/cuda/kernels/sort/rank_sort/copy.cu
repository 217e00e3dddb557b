// Copies the columns that are sorted in place back from scratch, in one launch.
#include "sort/rank_sort/move.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) rank_sort_copy(const Move move) {
  await_previous_kernel();
  const u32 at = blockIdx.x * THREADS + threadIdx.x;
  if (at < move.len && move.to.keys != nullptr)
    move.to.keys[at] = move.from.keys[at];
  if (at < move.len && move.to.values != nullptr)
    move.to.values[at] = move.from.values[at];
}
