// Puts each window of the inverse in order, and writes it whole.
#include "unique/unique.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) arrange(const Unique unique) {
  if (!unique.begin() || unique.state->has_table())
    return;
  auto &ranks = shared_memory<Position[CAPACITY]>();
  NO_UNROLL
  for (u64 first = u64(blockIdx.x) * CAPACITY; first < unique.len; first += u64(gridDim.x) * CAPACITY) {
    const u32 count = min(unique.len - first, u64(CAPACITY));
    for_each_in_batches<8>(
        threadIdx.x, count, THREADS, [&](u32 at) { return unique.windows.from[first + at]; },
        [&](const Ranked &item) { ranks[item.position % CAPACITY] = item.rank; });
    __syncthreads();
    UNROLL_BY(4)
    for (u32 at = threadIdx.x; at < count; at += THREADS)
      unique.results.store(unique.results.inverse, first + at, ranks[at]);
    __syncthreads();
  }
}
