// Deals the sorted keys' positions and ranks out to the windows of the inverse. Each window gets exactly as many as it
// has positions, in any order, so nothing needs counting first.
#include "rank.cuh"
#include "unique/unique.cuh"

static_assert(THREADS == RADIX, "one thread claims room in each window");

union Shared {
  Ranker ranker;
  Ranked items[CAPACITY];
};

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) spread(const Unique unique) {
  // Added to an item's place in the grouped tile, this gives its place among all.
  __shared__ Position offsets[RADIX];
  __shared__ BlockScan<u32> scan;
  if (!unique.begin() || unique.state->has_table())
    return;
  Shared &shared = shared_memory<Shared>();
  const Windows &windows = unique.windows;

  NO_UNROLL
  for (u64 first = u64(blockIdx.x) * CAPACITY; first < unique.len; first += u64(gridDim.x) * CAPACITY) {
    const u32 count = min(unique.len - first, u64(CAPACITY));
    Ranked items[ITEMS];
    load_rows(items, count,
              [&](u64 at) { return Ranked{unique.positions[first + at], unique.rank_of_sorted(first + at)}; });
    u32 places[ITEMS];
    UNROLL
    for (int row = 0; row < ITEMS; row++)
      places[row] = items[row].position >> windows.bits;
    pad(places, count, [](int) { return PADDING_DIGIT; });
    shared.ranker.rank_loosely(places, count, scan);

    if (const u32 window = threadIdx.x; window != PADDING_DIGIT) {
      const u32 start = shared.ranker.by_block[window], len = shared.ranker.by_block[window + 1] - start;
      if (len > 0)
        offsets[window] =
            (Position(window) << windows.bits) + atomicAdd(&windows.filled[window], Position(len)) - start;
    }
    __syncthreads();
    if (warp_has_items(count))
      permute(shared.items, items, places);
    __syncthreads();
    UNROLL_BY(4)
    for (u32 at = threadIdx.x; at < count; at += THREADS) {
      const Ranked item = shared.items[at];
      windows.items[offsets[item.position >> windows.bits] + at] = item;
    }
    __syncthreads();
  }
}
