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

// Whether the lane's pair of rows has the same bits, which is far quicker to find than their order. It says no unless
// the rows are made of whole vectors. Teams of lanes take the pairs in turn.
INLINE bool are_copies(const Slices &slices, bool has_pair, Neighbours rows) {
  constexpr u32 TEAM = 8, TEAMS = 32 / TEAM, BATCH = 2;
  const u64 bytes = slices.width * KEY_BYTES, vectors = bytes / sizeof(uint4);
  if (IS_MIXED || slices.column_stride != KEY_BYTES || (u64(slices.address) | slices.row_stride | bytes) % 16 != 0)
    return false;
  const u32 owners = __ballot_sync(ALL_LANES, has_pair), teammates = ((1u << TEAM) - 1) << lane() / TEAM * TEAM;
  u32 copies = 0;
  NO_UNROLL
  for (u32 first_owner = 0; first_owner < slices.rows_per_warp; first_owner += TEAMS) {
    const u32 owner = first_owner + lane() / TEAM;
    auto row_of = [&](Position row) {
      return reinterpret_cast<const uint4 *>(slices.address +
                                             (long long)__shfl_sync(ALL_LANES, row, owner) * slices.row_stride);
    };
    const uint4 *left = row_of(rows.left), *right = row_of(rows.right);
    bool is_copy = owners >> owner & 1;
    NO_UNROLL
    for (u64 first = 0; first < vectors && __any_sync(ALL_LANES, is_copy); first += BATCH * TEAM) {
      u32 differences = 0;
      UNROLL
      for (int i = 0; i < BATCH; i++) {
        const u64 at = min(first + i * TEAM + lane() % TEAM, vectors - 1);
        const uint4 a = __ldg(left + at), b = __ldg(right + at);
        differences |= (a.x ^ b.x) | (a.y ^ b.y) | (a.z ^ b.z) | (a.w ^ b.w);
      }
      is_copy &= (__ballot_sync(ALL_LANES, differences != 0) & teammates) == 0;
    }
    copies |= u32(is_copy) << owner;
  }
  return warp_reduce<AnyBit>(copies) >> lane() & 1;
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) slices_compare(const GroupArgs args) {
  if (!args.begin())
    return;
  const Slices &slices = args.slices;
  const bool is_sorted = args.positions != nullptr;
  // A NaN may be in any column.
  const u64 first_column = slices.separates_nans ? 0 : args.state->first_column;
  const u64 step = u64(gridDim.x) * WARPS * slices.rows_per_warp;
  u32 inversions = 0;
  NO_UNROLL
  for (u64 first = u64(blockIdx.x * WARPS + warp()) * slices.rows_per_warp; first < args.len; first += step) {
    const u64 at = first + lane();
    const bool is_own = lane() < slices.rows_per_warp && at < args.len;
    const bool ties = is_own && at > 0 && !(is_sorted && args.groups.counted[at / 32].marks >> at % 32 & 1);
    const Neighbours rows = ties ? Neighbours{args.position(at - 1), args.position(at)} : Neighbours{};
    const bool is_copy = slices.compares_by_warp && !slices.separates_nans && are_copies(slices, ties, rows);
    const Verdict verdict = perform(args, first_column, ties && !is_copy, rows, CompareNeighbours{});

    const bool is_same = verdict == Verdict::EQUAL || (verdict == Verdict::EQUAL_WITH_NAN && !slices.separates_nans);
    const u32 marks = __ballot_sync(ALL_LANES, is_own && !(ties && is_same));
    const u32 inverted = __ballot_sync(ALL_LANES, is_sorted && verdict == Verdict::GREATER);
    inversions += __popc(inverted);
    if (lane() == 0) {
      replace_bits(args.groups.marks, first, slices.rows_per_warp, marks);
      if (is_sorted)
        replace_bits(slices.inverted, first, slices.rows_per_warp, inverted);
    }
  }
  if (lane() == 0 && inversions > 0)
    atomicAdd(&args.state->inversions, u64(inversions));
}
