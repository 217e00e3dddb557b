// Lists the segments class by class, and deals with what has no class: tiny segments, and the items outside all.
#include "segments/tiny.cuh"

// Within a class the list is only roughly in order, which no result depends on.
INLINE void list_segment(const Listing &listing, Range segment) {
  __shared__ u32 counts[CLASSES];
  __shared__ u64 firsts[CLASSES];
  const u32 own_class = listing.class_of(segment.len);
  if (threadIdx.x < CLASSES)
    counts[threadIdx.x] = 0;
  if (!__syncthreads_or(own_class != NO_CLASS))
    return;
  const u32 rank = own_class != NO_CLASS ? atomicAdd(&counts[own_class], 1) : 0;
  __syncthreads();
  if (warp() == 0) {
    Survey &survey = *listing.survey;
    const u64 counted = lane() < CLASSES ? survey.counted[lane()] : 0, before = warp_inclusive_sum(counted) - counted;
    if (lane() < CLASSES && counts[lane()] > 0)
      firsts[lane()] = before + atomicAdd(&survey.listed[lane()], u64(counts[lane()]));
  }
  __syncthreads();
  if (own_class != NO_CLASS)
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

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) enlist(const Listing listing) {
  await_previous_kernel();
  const ulonglong2 bounds = listing.bounds(0);
  const Survey &survey = *listing.survey;
  if (survey.first_bad != 0)
    return;
  const Range segment = {Position(bounds.x), Position(bounds.y - bounds.x)};
  list_segment(listing, segment);
  sort_tiny_segments(listing, segment);
  copy_margins(listing, survey.begin, survey.end);
}
