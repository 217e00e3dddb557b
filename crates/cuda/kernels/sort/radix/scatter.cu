// Groups one tile by digit in shared memory, then writes each digit's run to its place in the whole array.
#include "cluster.cuh"
#include "packs.cuh"
#include "sort/radix/pass.cuh"
#include "sort/stability.cuh"

struct Shared {
  union {
    Ranker ranker;
    Key keys[CAPACITY];
  };
  Value values[HAS_PAYLOAD ? CAPACITY : 1];
};

// Where a digit is a whole integer key, the counts tell the sorted keys. Each block then writes the stretch of them
// that lies where its tile does, in whole sectors, and scatters only the values. It lives in shared memory.
struct KeyFill {
  static constexpr bool IS_POSSIBLE = KEY_BYTES == 1 && !KEY_IS_BOOL && !KEY_IS_FLOAT && HAS_PAYLOAD;
  Position starts[RADIX];
  u32 first_digit, last_digit;

  // One thread calls this for each digit.
  INLINE void note(Range run, Position first, u32 count) {
    starts[threadIdx.x] = run.start;
    if (first - run.start < run.len)
      first_digit = threadIdx.x;
    if (first + count - 1 - run.start < run.len)
      last_digit = threadIdx.x;
  }

  INLINE void write(const Pass &pass, Position first, u32 count) const {
    Key *sorted = pass.to.keys + first;
    const u32 len = min(Position(pass.kept) - min(first, Position(pass.kept)), Position(count));
    if (first_digit != last_digit) {
      for (u32 at = threadIdx.x; at < len; at += THREADS)
        sorted[at] = pass.order.key(last_at_most(starts, first_digit, last_digit, Position(first + at)));
      return;
    }
    const Key key = pass.order.key(first_digit);
    const u32 word = key * 0x01010101u;
    const Packing packing(sorted, len);
    for (u32 at = packing.begin + threadIdx.x * PACK_LEN; at < packing.end; at += THREADS * PACK_LEN)
      *reinterpret_cast<uint4 *>(sorted + at) = {word, word, word, word};
    packing.for_each_loose([&](u32 at) { sorted[at] = key; });
  }
};

// Where this tile's items with the thread's digit go. It also tells `use` the range of all items with that digit.
template <class Use> INLINE Position destination_of_digit(const Pass &pass, Use use) {
  __shared__ BlockScan<Position> scan;
  Position total = 0, before = 0;
  if (u32 digit = threadIdx.x; digit < pass.digits) {
    total = pass.totals[digit];
    before = pass.before_chunk[blockIdx.x / pass.tiles_per_chunk * pass.digits + digit] +
             pass.before_in_chunk[u64(blockIdx.x) * pass.digits + digit];
  }
  const Position start = scan.sum(total).before;
  if (threadIdx.x < pass.digits)
    use(Range{start, total});
  return start + before;
}

// Neighbouring tiles write the two parts of a sector at the ends of their runs. If one comes much later, L2 has
// already written the sector back and must fetch it again. Writing in step takes a quarter off the pass.
INLINE void wait_for_neighbours() {
  Cluster::begin_finishing();
  Cluster::end_finishing();
}

INLINE bool fills_keys(const Pass &pass) {
  return KeyFill::IS_POSSIBLE && pass.order.is_whole_key && pass.len > pass.tile_len && pass.to.keys != nullptr;
}

INLINE void write(const Pass &pass, Position at, Key key, Value value) {
  // This also guards against another stream that has written the keys since they were counted.
  if (at >= Position(pass.kept))
    return;
  if (!HAS_PAYLOAD || (pass.to.keys != nullptr && !fills_keys(pass)))
    pass.to.keys[at] = key;
  if constexpr (HAS_PAYLOAD && WRITES_RESULT)
    pass.to.sorted_values()[at] = value;
  else if constexpr (HAS_PAYLOAD)
    pass.to.values[at] = value;
}

// A tile with one digit, as most are in sorted or few-valued keys, is one run already.
INLINE void copy_run(const Pass &pass, const Key (&keys)[ITEMS], u64 first, u32 count, Position destination) {
  Value values[ITEMS] = {};
  if constexpr (HAS_PAYLOAD)
    load_rows(values, count, [&](u64 at) { return pass.from.value<READS_INPUT>(first + at); });
  wait_for_neighbours();
  UNROLL
  for (int row = 0; row < ITEMS; row++)
    if (place(row) < count)
      write(pass, destination + place(row), keys[row], values[row]);
}

TEAM_KERNEL radix_scatter(const Pass pass) {
  // Added to an item's rank in the grouped tile, this gives its position.
  __shared__ Position offsets[RADIX];
  __shared__ BlockScan<u32> scan;
  __shared__ KeyFill fill;
  await_previous_kernel();
  Shared &shared = shared_memory<Shared>();

  // The last cluster may have blocks to spare. Its barrier does not wait for those that have left.
  const u64 first = u64(blockIdx.x) * pass.tile_len;
  if (first >= pass.len)
    return;
  const u32 count = min(pass.len - first, u64(pass.tile_len));

  Key keys[ITEMS];
  load_rows(keys, count, [&](u64 at) { return pass.from.keys[first + at]; });
  const u32 first_digit = pass.order.image(pass.from.keys[first]);
  // A lone tile's ranks are its positions, so nothing was counted for it.
  const bool is_alone = pass.len <= pass.tile_len;
  Position destination = is_alone ? 0 : destination_of_digit(pass, [&](Range run) {
    if (fills_keys(pass))
      fill.note(run, first, count);
  });
  if (threadIdx.x < RADIX)
    offsets[threadIdx.x] = destination;

  u32 ranks[ITEMS], differing = 0;
  UNROLL
  for (int row = 0; row < ITEMS; row++) {
    ranks[row] = pass.order.image(keys[row]);
    differing |= ranks[row] ^ first_digit;
  }
  const bool is_one_run = !__syncthreads_or(differing);
  if (fills_keys(pass))
    fill.write(pass, first, count);
  if (is_one_run)
    return copy_run(pass, keys, first, count, offsets[first_digit]);
  pad(ranks, count, [](int) { return PADDING_DIGIT; });
  StartPair starts;
  if (KEY_BYTES > 1 || needs_stable_ranks(keys, ranks[0], count, pass.order)) {
    starts = shared.ranker.rank_stably(ranks, count, scan);
  } else {
    // The padding mixes with the keys that have its digit, so it must have their bits.
    pad(keys, count, [&](int) { return pass.order.last_key(); });
    starts = shared.ranker.rank_loosely(ranks, count, scan);
  }
  if (threadIdx.x < RADIX / 2 && !is_alone) {
    offsets[2 * threadIdx.x] -= starts & 0xffff;
    offsets[2 * threadIdx.x + 1] -= starts >> 16;
  }
  __syncthreads();

  if (warp_has_items(count)) {
    permute(shared.keys, keys, ranks);
    if constexpr (HAS_PAYLOAD) {
      Value values[ITEMS];
      load_rows(values, count, [&](u64 at) { return pass.from.value<READS_INPUT>(first + at); });
      permute(shared.values, values, ranks);
    }
  }
  __syncthreads();
  wait_for_neighbours();

  UNROLL_BY(6)
  for (u32 rank = threadIdx.x; rank < count; rank += THREADS) {
    Key key = shared.keys[rank];
    Position at = offsets[pass.order.image(key)] + rank;
    write(pass, at, key, shared.values[HAS_PAYLOAD ? rank : 0]);
  }
}
