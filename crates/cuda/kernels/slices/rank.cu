// Sorts a few narrow slices in one launch: a warp counts the slices that go before its own.
#include "slices/comparison.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) slices_rank(const GroupArgs args) {
  const u32 own = blockIdx.x * WARPS + warp();
  if (!args.begin() || own >= args.len)
    return;
  const Comparison<1> compare = {args, 0};
  u32 rank = 0;
  NO_UNROLL
  for (u32 other = lane(); other < args.len; other += 32) {
    const Verdict verdict = compare(other, own);
    rank += verdict == Verdict::LESS || (verdict != Verdict::GREATER && other < own);
  }
  rank = warp_reduce<Sum>(rank);
  if (lane() == 0)
    args.positions[args.clamped(rank)] = own;
}
