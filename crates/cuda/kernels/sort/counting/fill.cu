// Writes one stretch of the sorted keys from their counts.
#include "packs.cuh"
#include "sort/counting/counting.cuh"

// Entries of `present`, both included.
struct Entries {
  u32 low, high;
};

// For the keys at `first` and the N - 1 positions after it, finds the entry of each one's pattern. The searches advance
// together, to hide the latency of memory.
template <int N> INLINE void find_entries(u32 (&found)[N], const CountingArgs &args, Position first, Entries among) {
  UNROLL
  for (u32 &entry : found)
    entry = among.low;
  for (u32 left = among.high - among.low + 1; left > 1; left -= left / 2) {
    UNROLL
    for (int i = 0; i < N; i++)
      if (args.ends[found[i] + left / 2 - 1] <= first + i)
        found[i] += left / 2;
  }
}

// The same for the first and the last position of a stretch, by the whole block.
INLINE Entries find_entries_together(const CountingArgs &args, Position first, Position last) {
  static_assert(THREADS == 256, "each step settles one byte of an entry");
  Entries entries = {};
  UNROLL
  for (u32 width = PATTERNS / THREADS; width > 0; width /= THREADS) {
    const Position *ends = args.ends + (threadIdx.x + 1) * width - 1;
    bool low_is_later = ends[entries.low] <= first, high_is_later = ends[entries.high] <= last;
    // All are later only if the keys were written while they were counted.
    entries.low += width * min(__syncthreads_count(low_is_later), THREADS - 1);
    entries.high += width * min(__syncthreads_count(high_is_later), THREADS - 1);
  }
  return entries;
}

template <int N>
INLINE void make_keys(Key (&keys)[N], const CountingArgs &args, Position first, Entries among, bool has_non_canonical) {
  u32 lead[1], entries[N];
  find_entries(lead, args, first, among);
  Key key = args.present[lead[0]];
  if (args.ends[lead[0]] >= first + N && !(has_non_canonical && tie_of(key) != NO_TIE)) {
    UNROLL
    for (Key &same : keys)
      same = key;
    return;
  }
  find_entries(entries, args, first, {lead[0], among.high});
  UNROLL
  for (int i = 0; i < N; i++) {
    keys[i] = args.present[entries[i]];
    if (int tie = tie_of(keys[i]); has_non_canonical && tie != NO_TIE)
      keys[i] = args.tied[min(Position(first + i + args.tie_offsets[tie]), Position(args.len - 1))];
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) counting_fill(const CountingArgs args) {
  await_previous_kernel();
  const Position first = Position(blockIdx.x) * (CAPACITY * PACK_LEN);
  const u32 len = min(Position(args.len) - first, Position(CAPACITY * PACK_LEN));
  const bool has_non_canonical = HAS_TIES && *args.has_non_canonical;
  const Entries among = find_entries_together(args, first, first + len - 1);

  Key *sorted = args.sorted + first;
  const Packing packing(sorted, len);
  NO_UNROLL
  for (u32 at = packing.begin + threadIdx.x * PACK_LEN; at < packing.end; at += THREADS * PACK_LEN) {
    Key keys[PACK_LEN];
    make_keys(keys, args, first + at, among, has_non_canonical);
    *reinterpret_cast<Pack *>(sorted + at) = Pack::of(keys);
  }
  packing.for_each_loose([&](u32 at) {
    Key key[1];
    make_keys(key, args, first + at, among, has_non_canonical);
    sorted[at] = key[0];
  });
}
