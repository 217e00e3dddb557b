// Checks the offsets, and counts the segments of each class.
#include "segments/survey.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) survey(const Listing listing) {
  __shared__ u32 counts[CLASSES + 1];
  await_previous_kernel();
  Survey &survey = *listing.survey;
  if (threadIdx.x <= CLASSES)
    counts[threadIdx.x] = 0;
  if (blockIdx.x == 0 && threadIdx.x == 0) {
    survey.begin = listing.offset(0);
    survey.end = listing.offset(listing.segments);
  }
  ulonglong2 bounds[ITEMS];
  UNROLL
  for (int item = 0; item < ITEMS; item++)
    bounds[item] = listing.bounds(item);
  __syncthreads();

  UNROLL
  for (int item = 0; item < ITEMS; item++) {
    const u64 start = bounds[item].x, end = bounds[item].y, len = end - start;
    if (start > end || end > listing.len) {
      atomicMax(&survey.first_bad, ~min(Listing::segment_of(item) + (start <= listing.len), listing.segments));
      continue;
    }
    const u32 own_class = listing.class_of(len);
    atomicAdd(&counts[own_class], 1);
    if (own_class == LONG_CLASS) {
      atomicMax(&survey.longest, len);
      atomicAdd(&survey.long_items, len);
    }
  }
  __syncthreads();
  if (threadIdx.x < CLASSES && counts[threadIdx.x] > 0)
    atomicAdd(&survey.counted[threadIdx.x], u64(counts[threadIdx.x]));
}
