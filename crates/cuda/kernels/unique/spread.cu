// Scatters the sorted keys' positions and ranks out to windows of the inverse, or those of each window to smaller ones.
// A window gets exactly as many as it has positions, in any order, so nothing needs counting first.
#include "slices/groups.cuh"

// A tile lies within one window of the step before, and so has at most this many of its own.
constexpr u32 FAN = THREADS;
static_assert((CAPACITY & (CAPACITY - 1)) == 0, "tiles divide windows");

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) unique_spread(const GroupArgs args) {
  __shared__ u32 starts[FAN];
  // Added to an item's place in the grouped tile, this gives its place among all.
  __shared__ Position offsets[FAN];
  __shared__ BlockScan<u32> scan;
  if (!args.begin() || args.state->has_table())
    return;
  auto &grouped = shared_memory<Ranked[CAPACITY]>();
  const Windows &windows = args.windows;
  auto window_of = [&](const Ranked &item) { return u32(item.position >> windows.bits) % FAN; };

  NO_UNROLL
  for (u64 first = u64(blockIdx.x) * CAPACITY; first < args.len; first += u64(gridDim.x) * CAPACITY) {
    const u32 count = min(args.len - first, u64(CAPACITY));
    Ranked items[ITEMS];
    if (windows.from != nullptr)
      load_rows(items, count, [&](u64 at) { return windows.from[first + at]; });
    else
      load_rows(items, count,
                [&](u64 at) { return Ranked{args.position(first + at), args.rank_of_sorted(first + at)}; });
    starts[threadIdx.x] = 0;
    __syncthreads();
    UNROLL
    for (int row = 0; row < ITEMS; row++)
      if (place(row) < count)
        atomicAdd(&starts[window_of(items[row])], 1);
    __syncthreads();

    const u32 len = starts[threadIdx.x], start = scan.sum(len).before;
    const u64 window = (first >> windows.bits) / FAN * FAN + threadIdx.x;
    const Position filled =
        len == 0 || window << windows.bits >= args.len ? 0 : atomicAdd(&windows.filled[window], Position(len));
    starts[threadIdx.x] = start;
    __syncthreads();
    UNROLL
    for (int row = 0; row < ITEMS; row++)
      if (place(row) < count)
        grouped[atomicAdd(&starts[window_of(items[row])], 1)] = items[row];
    offsets[threadIdx.x] = (window << windows.bits) + filled - start;
    __syncthreads();
    UNROLL_BY(4)
    for (u32 at = threadIdx.x; at < count; at += THREADS) {
      const Ranked item = grouped[at];
      windows.to[args.clamped(offsets[window_of(item)] + at)] = item;
    }
  }
}
