// Chooses the method from the sketch, and clears its table. Every block comes to the same choice.
#include "unique/unique.cuh"

static_assert(THREADS == SKETCH_LEN, "one thread reads each register");

// Up to this many slots, a hash table stays in L2 even when it is made sparser for shorter probes.
constexpr u32 SPARSE_SLOTS = 1 << 20, FEWEST_SLOTS = 1024;

// Within about 5%. Includes barriers.
INLINE u64 estimate_distinct(const u32 *sketch) {
  __shared__ BlockScan<u64> scan;
  const u32 zeros = sketch[threadIdx.x], unused = __syncthreads_count(zeros == 0);
  const float harmonic_mean = SKETCH_LEN * 0x1p32f / scan.sum(u64(1) << (32 - zeros)).total;
  const float estimate = 0.72f * SKETCH_LEN * harmonic_mean;
  // While few registers are in use, their number says more.
  return estimate < 2.5f * SKETCH_LEN && unused > 0 ? SKETCH_LEN * __logf(float(SKETCH_LEN) / unused) : estimate;
}

struct Choice {
  Method method;
  u32 slots;
};

INLINE Choice weigh(const Unique &unique, const State &state) {
  const Table &table = unique.table;
  const bool has_lone_nans = KEY_IS_FLOAT && unique.separates_nans && state.greatest == unique.order.mask;
  if (state.is_rough || has_lone_nans)
    return {Method::SORT};
  const u64 range = state.greatest - ~state.inverted_least, distinct = estimate_distinct(state.sketch);
  const bool is_local = estimate_distinct(state.early_sketch) < table.most_early;
  if (range < table.most_direct && (range < table.most_cached || is_local))
    return {Method::DIRECT, u32(range + 1)};
  if (distinct >= table.most_hashed || !is_local)
    return {Method::SORT};
  const u64 slots = max(2 * distinct, min(4 * distinct, u64(SPARSE_SLOTS))) + FEWEST_SLOTS;
  return {Method::HASH, u32(min(slots, u64(table.most_slots)))};
}

// Scratch is aligned, and padded to more than a vector.
template <class T> INLINE void clear(T *items, u32 count) {
  const u64 vectors = items == nullptr ? 0 : divide_up<u64>(count * sizeof(T), sizeof(uint4));
  for (u64 at = blockIdx.x * THREADS + threadIdx.x; at < vectors; at += gridDim.x * THREADS)
    reinterpret_cast<uint4 *>(items)[at] = {};
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) choose(const Unique unique) {
  if (!unique.begin())
    return;
  State &state = *unique.state;
  const Choice choice = weigh(unique, state);
  if (is_first_thread()) {
    state.method = choice.method;
    state.slots = choice.slots;
    state.sorts[0].open(choice.method == Method::SORT ? unique.len : 0);
  }
  clear(unique.table.counts, choice.slots);
  clear(unique.table.inverted_firsts, choice.slots);
  clear(unique.table.images, choice.method == Method::HASH ? choice.slots : 0);
}
