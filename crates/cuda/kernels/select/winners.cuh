// Puts a few thousand tags in order within a block, which saves a launch.
#pragma once
#include "select/bound.cuh"

// Calls `use(rank, tag)` for each of up to 256 distinct tags. A warp counts what goes before four at a time, with a
// byte for each count.
template <class TagAt, class Precedes, class Use>
INLINE void rank_by_counting(u32 count, TagAt tag_at, Precedes precedes, Use use) {
  NO_UNROLL
  for (u32 first = warp() * 4; first < count; first += WARPS * 4) {
    Tag own[4];
    UNROLL
    for (int i = 0; i < 4; i++)
      own[i] = tag_at(min(first + i, count - 1));
    const Tag used = tag_at(min(first + lane() % 4, count - 1));
    u32 ranks = 0;
    NO_UNROLL
    for (u32 at = lane(); at < count; at += 32) {
      const Tag other = tag_at(at);
      UNROLL
      for (int i = 0; i < 4; i++)
        ranks += u32(precedes(other, own[i])) << 8 * i;
    }
    ranks = warp_reduce<Sum>(ranks);
    if (lane() < min(count - first, 4))
      use(ranks >> 8 * lane() & 0xff, used);
  }
}

// It lives in shared memory.
template <int ROOM> struct Winners {
  alignas(2 * sizeof(Image)) Tag tags[ROOM];

  // Calls `use(rank, tag)` for each of the first `count`. Begins with a barrier.
  template <class Use> INLINE void for_each_in_order(u32 count, Use use) {
    __syncthreads();
    if (count <= MAX_COUNTED)
      return rank_by_counting(count, [&](u32 at) { return tags[at]; }, [](Tag a, Tag b) { return a < b; }, use);
    // A bitonic network in which every pair points one way, so that those past the end can be left out.
    const u32 pairs = 1 << highest_bit(count - 1);
    NO_UNROLL
    for (u32 run = 1; run < count; run *= 2) {
      NO_UNROLL
      for (u32 distance = run; distance > 0; distance /= 2) {
        for (u32 pair = threadIdx.x; pair < pairs; pair += THREADS) {
          const u32 low = pair + (pair & -distance), high = low ^ (distance == run ? 2 * run - 1 : distance);
          if (const Tag a = tags[low], b = tags[high < count ? high : low]; b < a)
            tags[low] = b, tags[high] = a;
        }
        // The steps at distances up to 32 keep each warp to its own tags.
        if (distance > 32 || (distance == 1 && (run >= 32 || 2 * run >= count)))
          __syncthreads();
        else
          __syncwarp();
      }
    }
    for (u32 at = threadIdx.x; at < count; at += THREADS)
      use(at, tags[at]);
  }

private:
  static constexpr u32 MAX_COUNTED = 192;
};
