// Checks the offsets, and counts the segments of each class.
#include "sort/survey.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) segments_survey(const Listing listing) {
  __shared__ u32 counts[CLASSES];
  await_previous_kernel();
  Survey &survey = *listing.survey;
  if (threadIdx.x < CLASSES)
    counts[threadIdx.x] = 0;
  if (gridDim.x == 1 && threadIdx.x < listing.counter_words)
    reinterpret_cast<u32 *>(&survey)[threadIdx.x] = 0;
  ulonglong2 bounds[ITEMS];
  UNROLL
  for (int item = 0; item < ITEMS; item++)
    bounds[item] = listing.bounds(item);
  __syncthreads();
  if (blockIdx.x == 0 && threadIdx.x == 0) {
    const Lines &lines = listing.lines;
    survey.begin = lines.ends == nullptr ? lines.offset(0) : 0;
    survey.end = lines.ends == nullptr ? lines.offset(lines.segments) : lines.len;
  }

  UNROLL
  for (int item = 0; item < ITEMS; item++) {
    const u64 start = bounds[item].x, end = bounds[item].y, len = end - start;
    if (start > end || end > listing.lines.len) {
      atomicMax(&survey.first_bad,
                ~min(Listing::segment_of(item) + (start <= listing.lines.len), listing.lines.segments));
      continue;
    }
    const u32 own_class = listing.class_of(len);
    if (own_class != NO_CLASS)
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
