// Sorts a few narrow slices in one launch: a warp counts the slices that go before its own.
#include "slices/comparison.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) enumerate(const Unique unique) {
  const u32 own = blockIdx.x * WARPS + warp();
  if (!unique.begin() || own >= unique.len)
    return;
  const Comparison<1> compare = {unique, 0};
  u32 rank = 0;
  NO_UNROLL
  for (u32 other = lane(); other < unique.len; other += 32) {
    const Verdict verdict = compare(other, own);
    rank += verdict == Verdict::LESS || (verdict != Verdict::GREATER && other < own);
  }
  rank = warp_reduce<Sum>(rank);
  if (lane() == 0)
    unique.positions[unique.clamped(rank)] = own;
}
