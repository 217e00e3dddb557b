// Copies the items before the first segment and after the last, which stay where they are.
#include "segments/survey.cuh"

// A column of `to` is null unless it is written and is not its own input.
struct Margins {
  Columns from, to;
  const Survey *survey;
  u64 len;
};

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) margins(const Margins margins) {
  await_previous_kernel();
  const Survey &survey = *margins.survey;
  if (survey.first_bad != 0)
    return;
  const u64 begin = survey.begin, covered = survey.end - begin;
  UNROLL_BY(4)
  for (u64 item = blockIdx.x * THREADS + threadIdx.x; item < margins.len - covered; item += gridDim.x * THREADS) {
    const u64 at = item < begin ? item : item + covered;
    if (margins.to.keys != nullptr)
      margins.to.keys[at] = margins.from.keys[at];
    if (margins.to.values != nullptr)
      margins.to.sorted_values()[at] = margins.from.value<true>(at);
  }
}
