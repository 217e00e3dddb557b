// Counts one slice of the bit patterns in one chunk of keys.
#include "packs.cuh"
#include "reduce.cuh"
#include "sort/counting/counting.cuh"

struct Shared {
  // The last takes the keys of the other slices, which is cheaper than a branch around them.
  u32 counts[SLICE_PATTERNS + 1];
};

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) counting_tally(const CountingArgs args) {
  await_previous_kernel();
  u32 *counts = shared_memory<Shared>().counts;
  for (u32 i = threadIdx.x; i <= SLICE_PATTERNS; i += THREADS)
    counts[i] = 0;
  __syncthreads();

  // The low bits choose the slice, because real keys are seldom spread evenly in the high ones.
  const u32 slice = blockIdx.x % SLICES;
  const u64 first = blockIdx.x / SLICES * args.chunk_len;
  for_each_key(args.keys + first, min(args.len - first, args.chunk_len), [&](u32 key) {
    const u32 rotated = __funnelshift_r(key ^ slice, key ^ slice, bit_length(u32(SLICES - 1)));
    atomicAdd(&counts[SLICES == 1 ? key : min(rotated, SLICE_PATTERNS)], 1);
  });
  __syncthreads();

  u32 tied[TIES] = {};
  for (u32 i = threadIdx.x; i < SLICE_PATTERNS; i += THREADS) {
    if (u32 seen = counts[i]) {
      Key key = i * SLICES + slice;
      atomicAdd(&args.counts[key], Position(seen));
      UNROLL
      for (int tie = 0; tie < TIES; tie++)
        tied[tie] += tie_of(key) == tie ? seen : 0;
      if (is_non_canonical(key))
        *args.has_non_canonical = 1;
    }
  }
  if constexpr (HAS_TIES) {
    __shared__ BlockScan<u32> scans[TIES];
    TieCounts totals = {scans[0].sum(tied[0]).total, scans[1].sum(tied[1]).total};
    if (threadIdx.x == 0)
      args.tie_counts[blockIdx.x] = totals;
  }
}
