// Lists the segments class by class, and scatters with what has no class: tiny segments, and the items outside all.
//
// Another stream may have written the offsets since the survey. A segment that the survey made no room for is left out.
#include "sort/segments/tiny.cuh"

INLINE bool has_room_if_long(const Listing &listing, u64 len) {
  Survey &survey = *listing.survey;
  return len <= listing.max_network_len || (len <= survey.longest && atomicAdd(&survey.listed_long_items, len) + len <=
                                                                         min(survey.long_items, listing.lines.len));
}

// Within a class the list is only roughly in order, which no result depends on.
INLINE void list_segment(const Listing &listing, Range segment) {
  __shared__ u32 counts[CLASSES];
  __shared__ u64 firsts[CLASSES], ends[CLASSES];
  const u32 own_class = has_room_if_long(listing, segment.len) ? listing.class_of(segment.len) : NO_CLASS;
  if (threadIdx.x < CLASSES)
    counts[threadIdx.x] = 0;
  if (!__syncthreads_or(own_class != NO_CLASS))
    return;
  const u32 rank = own_class != NO_CLASS ? atomicAdd(&counts[own_class], 1) : 0;
  __syncthreads();
  if (warp() == 0) {
    Survey &survey = *listing.survey;
    const u64 counted = lane() < CLASSES ? survey.counted[lane()] : 0, before = warp_inclusive_sum(counted) - counted;
    if (lane() < CLASSES && counts[lane()] > 0) {
      const u64 room = min(counted, max(listing.list_len(), before) - before);
      const u64 listed = atomicAdd(&survey.listed[lane()], u64(counts[lane()]));
      if (listed + counts[lane()] > room)
        atomicMin(&survey.listed[lane()], room);
      firsts[lane()] = before + listed, ends[lane()] = before + room;
    }
  }
  __syncthreads();
  if (own_class != NO_CLASS && firsts[own_class] + rank < ends[own_class])
    listing.list[firsts[own_class] + rank] = segment;
}

// The items before the first segment and after the last stay where they are.
INLINE void copy_margins(const Listing &listing, u64 begin, u64 end) {
  const Columns &from = listing.from, &to = listing.to;
  const u64 items = listing.lines.len - (end - begin);
  for (u64 item = u64(blockIdx.x) * THREADS + threadIdx.x; item < items; item += u64(gridDim.x) * THREADS) {
    const u64 at = item < begin ? item : item + (end - begin);
    if (to.keys != nullptr && to.keys != from.keys)
      to.keys[at] = from.keys[at];
    if (to.values != from.values)
      to.sorted_values()[at] = from.value<true>(at);
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) segments_enlist(const Listing listing) {
  await_previous_kernel();
  const ulonglong2 bounds = listing.bounds(0);
  const Survey &survey = *listing.survey;
  if (survey.first_bad != 0)
    return;
  const bool is_good = bounds.x <= bounds.y && bounds.y <= listing.lines.len;
  const Range segment = is_good ? Range{Position(bounds.x), Position(bounds.y - bounds.x)} : Range{};
  list_segment(listing, segment);
  sort_tiny_segments(listing, segment);
  const u64 end = min(survey.end, listing.lines.len);
  copy_margins(listing, min(survey.begin, end), end);
}
