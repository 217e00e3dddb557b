// Chooses between a tile's two rankings. Keys alone whose ties have the same bits can take the quicker, loose one.
#pragma once
#include "columns.cuh"
#include "rank.cuh"

// More lanes than this on one digit make shared-memory atomics slower than ballots.
constexpr int CROWDED_LANES = 8;

// Whether this tile must keep the order of its ties, or had better. Includes a barrier.
INLINE bool needs_stable_ranks(const Key (&keys)[ITEMS], u32 first_digit, u32 count, const Order &order) {
  if (HAS_PAYLOAD || !order.is_whole_key)
    return true;
  bool needed = false;
  if (warp_has_items(count)) {
    needed = __popc(lanes_with_same(first_digit)) > CROWDED_LANES;
    UNROLL
    for (Key key : keys)
      needed |= is_non_canonical(key);
  }
  return __syncthreads_or(needed);
}
