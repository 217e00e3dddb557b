// Chooses the method from the sketch, and clears its table. Every block comes to the same choice.
#include "unique/survey.cuh"

static_assert(THREADS == SKETCH_LEN, "one thread reads each register");

// Up to this many slots, a hash table stays in L2 even when it is made sparser for shorter probes.
constexpr u32 SPARSE_SLOTS = 1 << 20, MIN_SLOTS = 1024;
// So few keys are counted in `insert`'s own shared memory.
constexpr u32 MAX_CACHED_KEYS = 2048;

struct Choice {
  Method method;
  u32 slots;
  bool is_scattered;
};

INLINE Choice weigh(const GroupArgs &args, const State &state, KeyRange keys) {
  const Table &table = args.table;
  const bool has_lone_nans = KEY_IS_FLOAT && args.separates_nans && keys.greatest == args.order.mask;
  if (state.keys_are_prefixes || has_lone_nans)
    return {Method::SORT};
  const u64 range = keys.extent();
  if (table.can_scatter(keys))
    return {Method::DIRECT, u32(range + 1), true};
  const u64 distinct = estimate_distinct(max(state.early_sketch[threadIdx.x], state.late_sketch[threadIdx.x]));
  const bool is_local = are_keys_local(args);
  if (range < table.max_direct && (range < table.max_cached || is_local))
    return {Method::DIRECT, u32(range + 1)};
  if (distinct >= table.max_hashed || !is_local)
    return {Method::SORT};
  const u64 wanted = max(2 * distinct, min(4 * distinct, u64(SPARSE_SLOTS))) + MIN_SLOTS;
  const u32 slots = min(wanted, u64(table.max_slots));
  const bool can_scatter = table.scattered != nullptr && !table.only_presence && slots >> table.page_bits < PAGES;
  return {Method::HASH, slots, can_scatter && distinct > MAX_CACHED_KEYS};
}

// Scratch is aligned, and padded to more than a vector.
template <class T> INLINE void clear(T *items, u32 count) {
  const u64 vectors = items == nullptr ? 0 : divide_up<u64>(count * sizeof(T), sizeof(uint4));
  for (u64 at = blockIdx.x * THREADS + threadIdx.x; at < vectors; at += gridDim.x * THREADS)
    reinterpret_cast<uint4 *>(items)[at] = {};
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) unique_choose(const GroupArgs args) {
  if (!args.begin())
    return;
  State &state = *args.state;
  const KeyRange range = range_after(LATE_SKETCH, state);
  const Choice choice = weigh(args, state, range);
  if (is_first_thread()) {
    state.inverted_least = choice.method == Method::HASH ? ~0ull : range.inverted_least;
    state.is_scattered = choice.is_scattered;
    state.method = choice.method;
    state.slots = choice.slots;
    state.sorts[0].set(choice.method == Method::SORT ? args.len : 0);
  }
  // Keys may have been scattered in vain.
  clear(state.before_page, choice.method == Method::HASH ? PAGES : 0);
  clear(args.table.counts, choice.slots);
  clear(args.table.inverted_firsts, choice.slots);
  clear(args.table.images, choice.method == Method::HASH ? choice.slots : 0);
}
