// Lists the segments of a top-k by length, for the kernels that suit each. The shortest need no list.
#include "select/selection.cuh"

constexpr int TIERS = 4;

struct Enlist {
  Selection selection;
  u64 longer_than[TIERS]; // Ascending.
  u64 lists[TIERS], rooms[TIERS];
  u64 *counts; // They start as zeros.
};

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) select_enlist(const __grid_constant__ Enlist enlist) {
  __shared__ u32 counts[TIERS];
  __shared__ u64 starts[TIERS];
  if (threadIdx.x < TIERS)
    counts[threadIdx.x] = 0;
  await_previous_kernel();
  __syncthreads();
  const u64 number = u64(blockIdx.x) * THREADS + threadIdx.x;
  const u64 len = number < enlist.selection.rows ? enlist.selection.source.row(number).len : 0;
  int tier = -1;
  UNROLL
  for (int other = 0; other < TIERS; other++)
    tier += len > enlist.longer_than[other];
  const u32 rank = tier >= 0 ? atomicAdd(&counts[tier], 1) : 0;
  __syncthreads();
  if (threadIdx.x < TIERS && counts[threadIdx.x] > 0)
    starts[threadIdx.x] = atomicAdd(&enlist.counts[threadIdx.x], u64(counts[threadIdx.x]));
  __syncthreads();
  // Only bad offsets can overfill a list.
  if (tier >= 0 && starts[tier] + rank < enlist.rooms[tier])
    reinterpret_cast<u64 *>(enlist.lists[tier])[starts[tier] + rank] = number;
}
