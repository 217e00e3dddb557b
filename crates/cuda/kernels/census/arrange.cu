// Between counting and writing: the first blocks find where each pattern's keys end, and the others each copy one
// chunk's tied keys aside, in order.
#include "census/census.cuh"
#include "reduce.cuh"

constexpr u32 SUMMING_BLOCKS = (PATTERNS + THREADS - 1) / THREADS;

INLINE void find_ends(const Census &census) {
  __shared__ BlockScan<Position> scans[2];
  u32 rank = blockIdx.x * THREADS + threadIdx.x;
  Position earlier = 0;
  _Pragma("unroll 16") for (u32 lower = threadIdx.x; lower < blockIdx.x * THREADS; lower += THREADS)
    earlier += census.counts[census.pattern(lower)];
  Position own = rank < PATTERNS ? census.counts[census.pattern(rank)] : 0;
  Position start = scans[0].sum(earlier).total + scans[1].sum(own).before;
  if (rank >= PATTERNS)
    return;
  census.ends[rank] = start + own;

  int tie = tie_of(census.pattern(rank));
  if (tie == 0 && (rank == 0 || tie_of(census.pattern(rank - 1)) != 0))
    census.tie_offsets[0] = -start;
  if (tie == 1 && (rank == PATTERNS - 1 || tie_of(census.pattern(rank + 1)) != 1))
    census.tie_offsets[1] = census.len - (start + own);
}

INLINE void copy_tied_keys(const Census &census, u32 chunk) {
  __shared__ BlockScan<Position> scans[TIES];
  __shared__ BlockScan<u32> scan;
  TieCounts around = {};
  for (u32 block = threadIdx.x; block < census.chunks * SLICES; block += THREADS) {
    if (block < chunk * SLICES)
      around.of[0] += census.tie_counts[block].of[0];
    else
      around.of[1] += census.tie_counts[block].of[1];
  }
  Key *next[TIES] = {census.tied + scans[0].sum(around.of[0]).total,
                     census.tied + census.len - scans[1].sum(around.of[1]).total};

  const Key *keys = census.keys + chunk * census.chunk_len;
  const u32 len = min(census.len - chunk * census.chunk_len, census.chunk_len);
  for (u32 batch = 0; batch < len; batch += CAPACITY) {
    // Both ties are counted at once, one in each half of a word.
    Key own[ITEMS] = {};
    u32 first = batch + threadIdx.x * ITEMS, counts = 0;
    auto tie_at = [&](int i) { return first + i < len ? tie_of(own[i]) : NO_TIE; };
    UNROLL for (int i = 0; i < ITEMS; i++) {
      own[i] = keys[min(first + i, len - 1)];
      counts += (tie_at(i) == 0) + ((tie_at(i) == 1) << 16);
    }
    Prefix<u32> prefix = scan.sum(counts);
    if (counts != 0) {
      Key *to[TIES] = {next[0] + (prefix.before & 0xffff), next[1] + (prefix.before >> 16)};
      UNROLL for (int i = 0; i < ITEMS; i++)
        UNROLL for (int tie = 0; tie < TIES; tie++)
          if (tie_at(i) == tie)
            *to[tie]++ = own[i];
    }
    next[0] += prefix.total & 0xffff;
    next[1] += prefix.total >> 16;
    __syncthreads();
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) arrange(const Census census) {
  if (blockIdx.x < SUMMING_BLOCKS)
    find_ends(census);
  else if (HAS_TIES && *census.has_twins)
    copy_tied_keys(census, blockIdx.x - SUMMING_BLOCKS);
}
