// Between counting and writing: the first blocks find where each pattern's keys end, and the others each copy one
// chunk's tied keys aside, in order.
#include "reduce.cuh"
#include "sort/counting/counting.cuh"

constexpr u32 SUMMING_BLOCKS = (PATTERNS + THREADS - 1) / THREADS;

INLINE void find_ends(const CountingArgs &args) {
  __shared__ BlockScan<Position> scans[2];
  __shared__ BlockScan<u32> entry_scans[2];
  u32 rank = blockIdx.x * THREADS + threadIdx.x, earlier_entries = 0;
  Position earlier = 0;
  auto load = [&](u32 lower) { return args.counts[args.pattern(lower)]; };
  for_each_in_batches<ITEMS>(threadIdx.x, blockIdx.x * THREADS, THREADS, load, [&](Position count) {
    earlier += count;
    earlier_entries += count > 0;
  });
  const Position own = rank < PATTERNS ? args.counts[args.pattern(rank)] : 0;
  const Position start = scans[0].sum(earlier).total + scans[1].sum(own).before;
  const u32 entry = entry_scans[0].sum(earlier_entries).total + entry_scans[1].sum(own > 0).before;
  if (rank >= PATTERNS)
    return;
  if (own > 0) {
    args.present[entry] = args.pattern(rank);
    args.ends[entry] = start + own;
  } else {
    args.ends[PATTERNS - 1 - (rank - entry)] = args.len;
  }

  int tie = tie_of(args.pattern(rank));
  if (tie == 0 && (rank == 0 || tie_of(args.pattern(rank - 1)) != 0))
    args.tie_offsets[0] = -start;
  if (tie == 1 && (rank == PATTERNS - 1 || tie_of(args.pattern(rank + 1)) != 1))
    args.tie_offsets[1] = args.len - (start + own);
}

INLINE void copy_tied_keys(const CountingArgs &args, u32 chunk) {
  __shared__ BlockScan<Position> scans[TIES];
  __shared__ BlockScan<u32> scan;
  TieCounts around = {};
  for (u32 block = threadIdx.x; block < args.chunks * SLICES; block += THREADS) {
    if (block < chunk * SLICES)
      around.of[0] += args.tie_counts[block].of[0];
    else
      around.of[1] += args.tie_counts[block].of[1];
  }
  Position next[TIES] = {scans[0].sum(around.of[0]).total, Position(args.len) - scans[1].sum(around.of[1]).total};

  const Key *keys = args.keys + chunk * args.chunk_len;
  const u32 len = min(args.len - chunk * args.chunk_len, args.chunk_len);
  for (u32 batch = 0; batch < len; batch += CAPACITY) {
    Key own[ITEMS];
    u32 count = min(len - batch, CAPACITY);
    load_rows(own, count, [&](u64 at) { return keys[batch + at]; });
    // The padding is a key that ties with none. Both ties are counted at once, one in each half of a word.
    pad(own, count, [](int) { return KEY_IS_FLOAT; });
    u32 counts = 0;
    UNROLL
    for (Key key : own)
      counts += (tie_of(key) == 0) + ((tie_of(key) == 1) << 16);
    Prefix<u32> prefix = scan.sum(counts);
    u32 before_warp = __shfl_sync(ALL_LANES, prefix.before, 0);
    UNROLL
    for (int tie = 0; tie < TIES; tie++) {
      u32 at = u16(before_warp >> 16 * tie);
      if (__any_sync(ALL_LANES, u16(counts >> 16 * tie) != 0)) {
        UNROLL
        for (Key key : own) {
          u32 lanes = __ballot_sync(ALL_LANES, tie_of(key) == tie);
          // Another stream may have written the keys since they were counted.
          const Position to = next[tie] + at + __popc(lanes & lower_lanes());
          if (tie_of(key) == tie && to < Position(args.len))
            args.tied[to] = key;
          at += __popc(lanes);
        }
      }
    }
    next[0] += prefix.total & 0xffff;
    next[1] += prefix.total >> 16;
    __syncthreads();
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) counting_arrange(const CountingArgs args) {
  await_previous_kernel();
  if (blockIdx.x < SUMMING_BLOCKS)
    find_ends(args);
  else if (HAS_TIES && *args.has_non_canonical)
    copy_tied_keys(args, blockIdx.x - SUMMING_BLOCKS);
}
