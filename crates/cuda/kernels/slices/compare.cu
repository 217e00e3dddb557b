// Compares the neighbours whose keys tie, or all of them if nothing was sorted. Marks those that differ, and notes
// those that are out of order.
#include "slices/comparison.cuh"

struct Neighbours {
  Position left, right;
};

struct CompareNeighbours {
  template <class Compare> INLINE Verdict operator()(Compare compare, Neighbours rows) const {
    return compare(rows.left, rows.right);
  }
};

// Replaces the warp's own bits of a word, which other warps may share.
INLINE void replace_bits(u32 *words, u64 first, u32 count, u32 bits) {
  u32 *word = words + first / 32;
  if (count == 32)
    *word = bits;
  else if (const u32 changed = (__ldcg(word) >> first % 32 ^ bits) & ~(~0u << count); changed != 0)
    atomicXor(word, changed << first % 32);
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) compare(const Unique unique) {
  if (!unique.begin())
    return;
  const Slices &slices = unique.slices;
  const bool is_sorted = unique.positions != nullptr;
  // A NaN may be in any column.
  const u64 first_column = slices.separates_nans ? 0 : unique.state->first_column;
  const u64 step = u64(gridDim.x) * WARPS * slices.rows_per_warp;
  u32 inversions = 0;
  NO_UNROLL
  for (u64 first = u64(blockIdx.x * WARPS + warp()) * slices.rows_per_warp; first < unique.len; first += step) {
    const u64 at = first + lane();
    const bool is_own = lane() < slices.rows_per_warp && at < unique.len;
    const bool ties = is_own && at > 0 && !(is_sorted && unique.groups.counted[at / 32].marks >> at % 32 & 1);
    const Neighbours rows = ties ? Neighbours{unique.position(at - 1), unique.position(at)} : Neighbours{};
    const Verdict verdict = perform(unique, first_column, ties, rows, CompareNeighbours{});

    const bool is_same = verdict == Verdict::EQUAL || (verdict == Verdict::EQUAL_WITH_NAN && !slices.separates_nans);
    const u32 marks = __ballot_sync(ALL_LANES, is_own && !(ties && is_same));
    const u32 inverted = __ballot_sync(ALL_LANES, is_sorted && verdict == Verdict::GREATER);
    inversions += __popc(inverted);
    if (lane() == 0) {
      replace_bits(unique.groups.marks, first, slices.rows_per_warp, marks);
      if (is_sorted)
        replace_bits(slices.inverted, first, slices.rows_per_warp, inverted);
    }
  }
  if (lane() == 0 && inversions > 0)
    atomicAdd(&unique.state->inversions, u64(inversions));
}
