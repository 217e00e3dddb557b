// Writes one stretch of the sorted keys from their counts.
#include "census/census.cuh"
#include "packs.cuh"

// Entries of `present`, both included.
struct Entries {
  u32 low, high;
};

// For the keys at `first` and the N - 1 positions after it, finds the entry of each one's pattern. The searches advance
// together, to hide the latency of memory.
template <int N> INLINE void find_entries(u32 (&found)[N], const Census &census, Position first, Entries among) {
  UNROLL
  for (u32 &entry : found)
    entry = among.low;
  for (u32 left = among.high - among.low + 1; left > 1; left -= left / 2) {
    UNROLL
    for (int i = 0; i < N; i++)
      if (census.ends[found[i] + left / 2 - 1] <= first + i)
        found[i] += left / 2;
  }
}

// The same for the first and the last position of a stretch, by the whole block.
INLINE Entries find_entries_together(const Census &census, Position first, Position last) {
  static_assert(THREADS == 256, "each step settles one byte of an entry");
  Entries entries = {};
  UNROLL
  for (u32 width = PATTERNS / THREADS; width > 0; width /= THREADS) {
    const Position *ends = census.ends + (threadIdx.x + 1) * width - 1;
    bool low_is_later = ends[entries.low] <= first, high_is_later = ends[entries.high] <= last;
    // All are later only if the keys were written while they were counted.
    entries.low += width * min(__syncthreads_count(low_is_later), THREADS - 1);
    entries.high += width * min(__syncthreads_count(high_is_later), THREADS - 1);
  }
  return entries;
}

template <int N>
INLINE void make_keys(Key (&keys)[N], const Census &census, Position first, Entries among, bool has_twins) {
  u32 lead[1], entries[N];
  find_entries(lead, census, first, among);
  Key key = census.present[lead[0]];
  if (census.ends[lead[0]] >= first + N && !(has_twins && tie_of(key) != NO_TIE)) {
    UNROLL
    for (Key &same : keys)
      same = key;
    return;
  }
  find_entries(entries, census, first, {lead[0], among.high});
  UNROLL
  for (int i = 0; i < N; i++) {
    keys[i] = census.present[entries[i]];
    if (int tie = tie_of(keys[i]); has_twins && tie != NO_TIE)
      keys[i] = census.tied[min(Position(first + i + census.tie_offsets[tie]), Position(census.len - 1))];
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) fill(const Census census) {
  await_previous_kernel();
  const Position first = Position(blockIdx.x) * (CAPACITY * PACK_LEN);
  const u32 len = min(Position(census.len) - first, Position(CAPACITY * PACK_LEN));
  const bool has_twins = HAS_TIES && *census.has_twins;
  const Entries among = find_entries_together(census, first, first + len - 1);

  Key *sorted = census.sorted + first;
  const Packing packing(sorted, len);
  NO_UNROLL
  for (u32 at = packing.begin + threadIdx.x * PACK_LEN; at < packing.end; at += THREADS * PACK_LEN) {
    Key keys[PACK_LEN];
    make_keys(keys, census, first + at, among, has_twins);
    *reinterpret_cast<Pack *>(sorted + at) = Pack::of(keys);
  }
  packing.for_each_loose([&](u32 at) {
    Key key[1];
    make_keys(key, census, first + at, among, has_twins);
    sorted[at] = key[0];
  });
}
