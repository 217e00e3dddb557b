// Sorts a warp's tiny segments where they lie, with one item in each lane.
#pragma once
#include "reduce.cuh"
#include "sort/survey.cuh"

// Each lane brings one segment. The warp takes as many whole tiny ones at a time as it has lanes for, and an item's
// place is the number of its segment's keys that go before it.
INLINE void sort_tiny_segments(const Listing &listing, Range segment) {
  // Lay the tiny segments end to end. For each, this is its position in the array less its position in that sequence.
  __shared__ Position origins[WARPS][32];
  const u32 len = segment.len <= MAX_TINY_LEN ? segment.len : 0;
  const u32 end = warp_inclusive_sum(len), begin = end - len, total = __shfl_sync(ALL_LANES, end, 31);
  const u32 number = __popc(__ballot_sync(ALL_LANES, len > 0) & lower_lanes());
  if (len > 0) {
    origins[warp()][number] = segment.start - begin;
    // The turns below wait for their loads one after another.
    prefetch(listing.from.keys + segment.start);
    if constexpr (VALUE_BYTES != 0)
      prefetch(listing.from.values + segment.start);
  }
  __syncwarp();

  const u32 higher_lanes = ~1u << lane();
  for (u32 items_done = 0, segments_done = 0; items_done < total;) {
    const bool is_taken = len > 0 && begin >= items_done && end <= items_done + 32;
    const u32 heads = warp_reduce<AnyBit>(is_taken ? 1u << (begin - items_done) : 0);
    const u32 count = warp_reduce<Greatest>(is_taken ? end - items_done : 0);
    const u32 longest = warp_reduce<Greatest>(is_taken ? len : 0);
    const u32 first = highest_bit(heads & ~higher_lanes);
    const u32 past_last = (heads & higher_lanes) != 0 ? lowest_bit(heads & higher_lanes) : count;
    const Position start = origins[warp()][segments_done + __popc(heads & ~higher_lanes) - 1] + items_done + first;

    const Position at = start + (min(lane(), count - 1) - first);
    const Key key = listing.from.keys[at];
    Value value;
    if constexpr (HAS_PAYLOAD)
      value = listing.from.value<true>(at);
    const Image image = listing.order.image(key);
    u32 rank = 0;
    UNROLL_BY(2)
    for (u32 column = 0; column < longest; column++) {
      const u32 other = first + column;
      rank += goes_before(__shfl_sync(ALL_LANES, image, other), other, image, lane()) & (other < past_last);
    }
    __syncwarp();
    if (lane() < count && listing.to.keys != nullptr)
      listing.to.keys[start + rank] = key;
    if (lane() < count && HAS_PAYLOAD)
      listing.to.sorted_values()[start + rank] = value;
    items_done += count;
    segments_done += __popc(heads);
  }
}
