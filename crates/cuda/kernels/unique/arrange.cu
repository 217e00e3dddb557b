// Puts each window of the inverse in order, and writes it whole.
#include "slices/groups.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) unique_arrange(const GroupArgs args) {
  if (!args.begin() || args.state->has_table())
    return;
  auto &ranks = shared_memory<Position[CAPACITY]>();
  NO_UNROLL
  for (u64 first = u64(blockIdx.x) * CAPACITY; first < args.len; first += u64(gridDim.x) * CAPACITY) {
    const u32 count = min(args.len - first, u64(CAPACITY));
    for_each_in_batches<8>(
        threadIdx.x, count, THREADS, [&](u32 at) { return args.windows.from[first + at]; },
        [&](const Ranked &item) { ranks[item.position % CAPACITY] = item.rank; });
    __syncthreads();
    UNROLL_BY(4)
    for (u32 at = threadIdx.x; at < count; at += THREADS)
      args.results.store(args.results.inverse, first + at, ranks[at]);
    __syncthreads();
  }
}
