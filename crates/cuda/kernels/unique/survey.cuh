// What is known of the keys before a method is chosen.
//
// An early stretch is sketched first. If its range is narrow, `scatter` reads all the keys and finds theirs on the way.
// Only if neither settles the choice is the rest sketched too.
#pragma once
#include "slices/groups.cuh"

// The keys' range as far as it has been seen by `last` and the readers before it.
INLINE KeyRange range_after(Reader last, const State &state) {
  KeyRange all = {};
  UNROLL
  for (int reader = 0; reader <= last; reader++)
    all = {max(all.inverted_least, state.ranges[reader].inverted_least),
           max(all.greatest, state.ranges[reader].greatest)};
  return all;
}

// The range of a thread's keys.
struct OwnRange {
  Image low = ~Image(0), high = 0;

  INLINE void note(Image image) {
    low = min(low, image);
    high = max(high, image);
  }

  // Includes a barrier.
  INLINE void publish(KeyRange &range) {
    __shared__ Reduction<Least, Image> least;
    __shared__ Reduction<Greatest, Image> greatest;
    least.add(low);
    greatest.add(high);
    __syncthreads();
    low = least.result();
    high = greatest.result();
    if (threadIdx.x == 0) {
      atomicMax(&range.inverted_least, ~u64(low));
      atomicMax(&range.greatest, u64(high));
    }
  }
};

// Within about 5%. Includes barriers.
INLINE u64 estimate_distinct(u32 own_register) {
  __shared__ BlockScan<u64> scan;
  const u32 unused = __syncthreads_count(own_register == 0);
  const float harmonic_mean = SKETCH_LEN * 0x1p32f / scan.sum(u64(1) << (32 - own_register)).total;
  const float estimate = 0.72f * SKETCH_LEN * harmonic_mean;
  // While few registers are in use, their number says more.
  return estimate < 2.5f * SKETCH_LEN && unused > 0 ? SKETCH_LEN * __logf(float(SKETCH_LEN) / unused) : estimate;
}

// Whether the slots that are in use at one time would stay in L2. Includes barriers.
INLINE bool are_keys_local(const GroupArgs &args) {
  return estimate_distinct(args.state->early_sketch[threadIdx.x]) < args.table.max_early;
}

// The first of a thread's keys of each `shared_image_of`.
struct FirstSharers {
  Position inverted_firsts[2] = {};

  INLINE void note(Image image, Position position) {
    UNROLL
    for (int kind = 0; kind < 2; kind++)
      if (shared_image_of(image) == kind)
        inverted_firsts[kind] = max(inverted_firsts[kind], ~position);
  }

  INLINE void publish(State &state) const {
    UNROLL
    for (int kind = 0; kind < (KEY_IS_FLOAT ? 2 : KEY_IS_BOOL); kind++)
      if (const Position inverted = warp_reduce<Greatest>(inverted_firsts[kind]); lane() == 0 && inverted != 0)
        atomicMax(&state.inverted_first_sharers[kind], ~u64(~inverted));
  }
};
