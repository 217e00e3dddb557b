// Lists the segments class by class. Within a class they are only roughly in order, which no result depends on.
#include "reduce.cuh"
#include "segments/survey.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) enlist(const Listing listing) {
  __shared__ u32 counts[CLASSES + 1];
  __shared__ u64 firsts[CLASSES];
  await_previous_kernel();
  Survey &survey = *listing.survey;
  if (survey.first_bad != 0)
    return;
  if (threadIdx.x <= CLASSES)
    counts[threadIdx.x] = 0;
  Range ranges[ITEMS];
  UNROLL
  for (int item = 0; item < ITEMS; item++) {
    const ulonglong2 bounds = listing.bounds(item);
    ranges[item] = {Position(bounds.x), Position(bounds.y - bounds.x)};
  }
  __syncthreads();

  u32 ranks[ITEMS];
  UNROLL
  for (int item = 0; item < ITEMS; item++)
    ranks[item] = atomicAdd(&counts[listing.class_of(ranges[item].len)], 1);
  __syncthreads();
  if (warp() == 0) {
    const u64 counted = lane() < CLASSES ? survey.counted[lane()] : 0, before = warp_inclusive_sum(counted) - counted;
    if (lane() < CLASSES && counts[lane()] > 0)
      firsts[lane()] = before + atomicAdd(&survey.listed[lane()], u64(counts[lane()]));
  }
  __syncthreads();
  UNROLL
  for (int item = 0; item < ITEMS; item++)
    if (ranges[item].len > 0)
      listing.list[firsts[listing.class_of(ranges[item].len)] + ranks[item]] = ranges[item];
}
