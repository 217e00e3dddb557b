// Writes one stretch of the sorted keys from their counts.
#include "census/census.cuh"
#include "packs.cuh"

// Ranks of patterns, both included.
struct Ranks {
  u32 low, high;
};

// For the keys at `first` and the N - 1 positions after it, finds the rank of each one's pattern. The searches advance
// together, to hide the latency of memory.
template <int N> INLINE void find_ranks(u32 (&found)[N], const Census &census, Position first, Ranks among) {
  UNROLL
  for (u32 &rank : found)
    rank = among.low;
  for (u32 left = among.high - among.low + 1; left > 1; left -= left / 2) {
    UNROLL
    for (int i = 0; i < N; i++)
      if (census.ends[found[i] + left / 2 - 1] <= first + i)
        found[i] += left / 2;
  }
}

// The same for the first and the last position of a stretch, by the whole block.
INLINE Ranks find_ranks_together(const Census &census, Position first, Position last) {
  static_assert(THREADS == 256, "each step settles one byte of a rank");
  Ranks ranks = {};
  UNROLL
  for (u32 width = PATTERNS / THREADS; width > 0; width /= THREADS) {
    const Position *ends = census.ends + (threadIdx.x + 1) * width - 1;
    bool low_is_later = ends[ranks.low] <= first, high_is_later = ends[ranks.high] <= last;
    ranks.low += width * __syncthreads_count(low_is_later);
    ranks.high += width * __syncthreads_count(high_is_later);
  }
  return ranks;
}

template <int N>
INLINE void make_keys(Key (&keys)[N], const Census &census, Position first, Ranks among, bool has_twins) {
  u32 lead[1], ranks[N];
  find_ranks(lead, census, first, among);
  Key key = census.pattern(lead[0]);
  if (census.ends[lead[0]] >= first + N && !(has_twins && tie_of(key) != NO_TIE)) {
    UNROLL
    for (Key &same : keys)
      same = key;
    return;
  }
  find_ranks(ranks, census, first, {lead[0], among.high});
  UNROLL
  for (int i = 0; i < N; i++) {
    keys[i] = census.pattern(ranks[i]);
    if (int tie = tie_of(keys[i]); has_twins && tie != NO_TIE)
      keys[i] = census.tied[Position(first + i + census.tie_offsets[tie])];
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) fill(const Census census) {
  await_previous_kernel();
  const Position first = Position(blockIdx.x) * (CAPACITY * PACK_LEN);
  const u32 len = min(Position(census.len) - first, Position(CAPACITY * PACK_LEN));
  const bool has_twins = HAS_TIES && *census.has_twins;
  const Ranks among = find_ranks_together(census, first, first + len - 1);

  Key *sorted = census.sorted + first;
  const Packing packing(sorted, len);
  NO_UNROLL
  for (u32 at = packing.begin + threadIdx.x * PACK_LEN; at < packing.end; at += THREADS * PACK_LEN) {
    Pack pack;
    make_keys(pack.keys, census, first + at, among, has_twins);
    *reinterpret_cast<uint4 *>(sorted + at) = pack.bytes;
  }
  packing.for_each_loose([&](u32 at) {
    Key key[1];
    make_keys(key, census, first + at, among, has_twins);
    sorted[at] = key[0];
  });
}
