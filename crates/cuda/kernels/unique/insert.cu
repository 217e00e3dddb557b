// Counts every key in its slot of the table, and notes where it first occurs. If the slots are to be scattered, it only
// finds them.
#include "unique/survey.cuh"

// In a half-full table of a hundred million slots, the longest search takes about 70.
constexpr u32 MAX_PROBES = 256;
constexpr u32 NO_SLOT = ~0u;

// Atomics on one address queue up, so a block first merges the keys of the slots that it meets first, among which the
// common keys are likely to be.
struct Cache {
  static constexpr u32 LINES = 4096;
  u32 slots[LINES], counts[LINES];
  Position inverted_firsts[LINES];

  INLINE void clear() {
    for (u32 line = threadIdx.x; line < LINES; line += THREADS)
      clear(line);
  }

  // Returns whether the key found room.
  INLINE bool add(const Table &table, u32 slot, Position position) {
    const u32 line = slot % LINES;
    u32 owner = *static_cast<volatile u32 *>(&slots[line]);
    if (owner == NO_SLOT)
      owner = atomicCAS(&slots[line], NO_SLOT, slot);
    if (owner != NO_SLOT && owner != slot) {
      add_to_table(table, slot, 1, ~position);
      return false;
    }
    atomicAdd(&counts[line], 1);
    if (table.inverted_firsts != nullptr && ~position > *static_cast<volatile Position *>(&inverted_firsts[line]))
      atomicMax(&inverted_firsts[line], ~position);
    return true;
  }

  // Whether the block has not met this slot lately.
  INLINE bool is_news(u32 slot) {
    u32 *line = &slots[slot % LINES];
    return *static_cast<volatile u32 *>(line) != slot && atomicExch(line, slot) != slot;
  }

  INLINE void flush(const Table &table) {
    UNROLL_BY(4)
    for (u32 line = threadIdx.x; line < LINES; line += THREADS) {
      if (slots[line] != NO_SLOT) {
        add_to_table(table, slots[line], counts[line], inverted_firsts[line]);
        clear(line);
      }
    }
  }

private:
  INLINE void clear(u32 line) {
    slots[line] = NO_SLOT;
    counts[line] = inverted_firsts[line] = 0;
  }

  static INLINE void add_to_table(const Table &table, u32 slot, Position count, Position inverted_first) {
    atomicAdd(&table.counts[slot], count);
    if (table.inverted_firsts != nullptr)
      atomicMax(&table.inverted_firsts[slot], inverted_first);
  }
};

// Finds or takes each image's slot, by linear probing. Returns false if a search is too long.
INLINE bool find_slots(u32 (&slots)[ITEMS], const Image (&images)[ITEMS], const Table &table, u32 zero_slot) {
  // A slot changes only once, from free, so L1 may serve it: if that is out of date, the exchange says so.
  Image found[ITEMS];
  UNROLL
  for (int i = 0; i < ITEMS; i++) {
    const u32 hash = table.collides ? images[i] >> (8 * sizeof(Image) - 32) : table.hash(images[i]);
    slots[i] = images[i] == 0 ? zero_slot : __umulhi(hash, zero_slot);
    found[i] = __ldca(&table.images[slots[i]]);
  }
  // All of a thread's searches take their steps together, so that their latencies overlap.
  NO_UNROLL
  for (u32 probes = 0; probes < MAX_PROBES; probes++) {
    bool is_done = true;
    UNROLL
    for (int i = 0; i < ITEMS; i++) {
      if (found[i] == images[i])
        continue;
      is_done = false;
      if (found[i] == 0) {
        found[i] = atomicCAS(&table.images[slots[i]], 0, images[i]);
        if (found[i] == 0 && table.only_presence)
          table.counts[slots[i]] = 1;
        found[i] = found[i] == 0 ? images[i] : found[i];
      } else {
        slots[i] = slots[i] + 1 == zero_slot ? 0 : slots[i] + 1;
        found[i] = __ldca(&table.images[slots[i]]);
      }
    }
    if (is_done)
      return true;
  }
  return false;
}

// Reading a slot is twice as fast as counting in it. A hashed key's was set when it was taken, unless its image is 0.
INLINE void note_presence(const u32 (&slots)[ITEMS], const Image (&images)[ITEMS], const Table &table, Cache &cache,
                          bool is_hashed) {
  bool is_noted[ITEMS];
  UNROLL
  for (int i = 0; i < ITEMS; i++)
    is_noted[i] = (is_hashed && images[i] != 0) || __ldca(&table.counts[slots[i]]) != 0;
  UNROLL
  for (int i = 0; i < ITEMS; i++)
    if (!is_noted[i] && cache.is_news(slots[i]))
      atomicOr(&table.counts[slots[i]], 1);
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) unique_insert(const GroupArgs args) {
  State &state = *args.state;
  const Table &table = args.table;
  Cache &cache = shared_memory<Cache>();
  // Another block may give up at any moment, so the threads must agree on what they saw.
  if (!args.begin() || !__syncthreads_and(state.has_table()))
    return;
  const bool is_hashed = state.method != Method::DIRECT;
  const bool is_scattered = state.is_scattered, counts_keys = !is_scattered && !table.only_presence;
  if (is_scattered && !is_hashed)
    return;
  const Image least = ~state.inverted_least;
  const u32 zero_slot = state.slots - 1;
  cache.clear();
  __syncthreads();

  FirstSharers sharers;
  bool has_failed = false;
  NO_UNROLL
  for (u64 tile = u64(blockIdx.x) * CAPACITY; tile < args.len; tile += u64(gridDim.x) * CAPACITY) {
    const u32 last = min(args.len - tile, u64(CAPACITY)) - 1;
    Image images[ITEMS];
    u32 slots[ITEMS];
    UNROLL
    for (int i = 0; i < ITEMS; i++) {
      const Key key = __ldcs(static_cast<const Key *>(args.keys) + tile + min(threadIdx.x + i * THREADS, last));
      images[i] = args.order.whole().image(key);
      slots[i] = min(u32(images[i] - least), zero_slot);
      sharers.note(images[i], tile + threadIdx.x + i * THREADS);
    }
    if (KEY_BYTES >= 4 && is_hashed)
      has_failed = has_failed || !find_slots(slots, images, table, zero_slot);

    if (is_hashed && (is_scattered || args.results.inverse != nullptr)) {
      UNROLL
      for (int i = 0; i < ITEMS; i++)
        if (const u32 at = threadIdx.x + i * THREADS; at <= last)
          __stcs(table.slot_of_key + tile + at, slots[i]);
    }
    if (table.only_presence && !has_failed)
      note_presence(slots, images, table, cache, is_hashed);
    if (!counts_keys)
      continue;

    bool has_missed = false;
    UNROLL
    for (int i = 0; i < ITEMS; i++)
      if (const u32 at = threadIdx.x + i * THREADS; at <= last && !has_failed)
        has_missed = !cache.add(table, slots[i], tile + at);
    // Which keys are common may change along the array, so a cache that misses often starts afresh.
    if (__syncthreads_count(has_missed) > THREADS / 8) {
      cache.flush(table);
      __syncthreads();
    }
  }
  if (counts_keys)
    cache.flush(table);
  sharers.publish(state);
  if (has_failed) {
    state.method = Method::SORT_AFTER_HASH;
    state.sorts[0].set(args.len);
  }
}
