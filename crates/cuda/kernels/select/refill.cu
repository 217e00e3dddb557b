// A top-k that is sorted afterwards is padded with the key that sorts last. This puts the caller's in its place.
#include "select/selection.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
    select_refill(const __grid_constant__ Selection selection) {
  await_previous_kernel();
  const Results &to = selection.to;
  for (u64 at = u64(blockIdx.x) * THREADS + threadIdx.x; at < selection.rows * selection.count;
       at += gridDim.x * THREADS) {
    const u32 top_half = reinterpret_cast<const u32 *>(to.indices + (at + 1) * to.index_bytes)[-1];
    if (top_half == u32(NO_INDEX))
      reinterpret_cast<Key *>(to.values)[at] = to.fill;
  }
}
