// The stretches of sorted slots whose tags tie.
#pragma once
#include "sort/network/grid.cuh"

struct Group {
  u32 start;
  u32 place_bits; // Enough to number its slots.
};

// The groups that a thread's own slots belong to.
struct Groups {
  u32 ties;       // A bit for each slot that is in one group with the next.
  u32 start, end; // Of the first slot's group, and of the last slot's.

  // The block's last slot ties with none. Includes a barrier, and needs another before its next use.
  static INLINE Groups from(u32 ties, Grid<u32> &grid) {
    auto ends = [&](int thread) -> u32 & { return grid.gap(thread); };
    ends(threadIdx.x) = ~ties;
    __syncthreads();
    int before = threadIdx.x - 1, after = threadIdx.x;
    while (before >= 0 && ends(before) == 0)
      before--;
    for (bool is_open = ties >> (ITEMS - 1); is_open;)
      is_open = ends(++after) == 0;
    return {ties, before < 0 ? 0 : before * ITEMS + highest_bit(ends(before)) + 1,
            u32(after * ITEMS + lowest_bit(ends(after)) + 1)};
  }

  INLINE Group of(u32 i) const {
    const u32 ends_before = ~ties & ~(~0u << i), ends_from = ~ties & ~0u << i;
    const u32 first = ends_before == 0 ? start : own_slot(highest_bit(ends_before) + 1);
    const u32 last = ends_from == 0 ? end - 1 : own_slot(lowest_bit(ends_from));
    return {first, u32(bit_length(last - first))};
  }

  // A bit for each slot but those that start a group.
  INLINE u32 followers() const { return ties << 1 | (start != own_slot(0)); }
};
