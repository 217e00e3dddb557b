// Deals the items of some rows, or of some buckets, out to the buckets of the next level.
//
// The order within a bucket does not matter, so places are claimed with bare atomics. A block collects a tile in shared
// memory, where each bucket has the same room, and then appends each bucket's run to it.
#include "random/level.cuh"

// Mirrors `Deal` in `random/argument.rs`.
struct Deal {
  Seed seed;
  // The first level has no `from`: its items are those of the rows.
  Level from, to;
  // Set if a bucket has too little room. The finish then does without the levels.
  u32 *has_overflowed;
  u32 first_source;
  // The buckets of a row in `from`. Multiplying a word by this leaves its place within its bucket.
  u32 scale;
  u32 tiles_per_source, tile_len;
  // The items of a bucket that fit shared memory. It is odd, to spread the buckets over the banks.
  u32 room;
  // The base-2 logarithm of the threads that copy a run together.
  u32 crew_bits;
};

// The loads that a thread has in flight.
constexpr int BATCH = 6;
constexpr u32 SECTOR_ITEMS = 32 / sizeof(Item);

// Shared memory, which is divided up by the fan.
struct Runs {
  u32 *lens, *starts;
  Item *items;

  INLINE Runs(u32 fan)
      : lens(&shared_memory<u32>()), starts(lens + fan), items(reinterpret_cast<Item *>(starts + fan)) {}
};

// Claims `len` places in a bucket, and returns the first. A bucket that overflows is never read.
INLINE u32 claim(const Deal &deal, u32 bucket, u32 len) {
  const u32 start = atomicAdd(&deal.to.counts[bucket], len);
  if (start + len <= deal.to.capacity)
    return start;
  *deal.has_overflowed = 1;
  return deal.to.capacity;
}

template <class Use> INLINE void for_each_of_tile(const Deal &deal, u32 source, u32 tile, Use use) {
  const Generator random(deal.seed, Purpose::EXACT);
  if constexpr (IS_FIRST) {
    const Item len = deal.seed.len, start = source * len, first_quad = start / 4 + Item(tile) * (deal.tile_len / 4);
    NO_UNROLL
    for (u32 quad = threadIdx.x; quad < deal.tile_len / 4; quad += THREADS)
      for_each_of_quad(random, first_quad + quad, start, len, [&](int, Item item, u32 word) { use(item, word); });
  } else {
    const u32 start = tile * deal.tile_len + threadIdx.x;
    const Item *items = deal.from.bucket(source) + start;
    int left = min((tile + 1) * deal.tile_len, deal.from.counts[source]) - start;
    NO_UNROLL
    for (; left > 0; left -= BATCH * THREADS, items += BATCH * THREADS) {
      Item held[BATCH];
      UNROLL
      for (int row = 0; row < BATCH; row++)
        held[row] = row * THREADS < left ? items[row * THREADS] : 0;
      UNROLL
      for (int row = 0; row < BATCH; row++)
        if (row * THREADS < left)
          use(held[row], random.word(held[row], 0) * deal.scale);
    }
  }
}

INLINE void append_runs(const Deal &deal, const Runs &runs, u32 first_bucket) {
  const u32 crew = 1 << deal.crew_bits;
  NO_UNROLL
  for (u32 bucket = threadIdx.x >> deal.crew_bits; bucket < deal.to.fan; bucket += THREADS >> deal.crew_bits) {
    const u32 start = runs.starts[bucket], len = runs.lens[bucket];
    const Item *from = runs.items + bucket * deal.room;
    Item *to = deal.to.bucket(first_bucket + bucket) + start;
    // The crew lines up with the sectors of the bucket, so that no two stores share one.
    const u32 skipped = start % SECTOR_ITEMS, member = threadIdx.x & (crew - 1);
    NO_UNROLL
    for (u32 at = (member - skipped) & (crew - 1); at < len; at += crew)
      to[at] = from[at];
  }
}

extern "C" __global__ __launch_bounds__(THREADS, BLOCKS) void deal(const __grid_constant__ Deal deal) {
  const u32 fan = deal.to.fan, source = deal.first_source + blockIdx.x / deal.tiles_per_source;
  const u32 first_bucket = source * fan;
  const Runs runs(fan);
  NO_UNROLL
  for (u32 bucket = threadIdx.x; bucket < fan; bucket += THREADS)
    runs.lens[bucket] = 0;
  await_previous_kernel();
  // Other blocks may be setting the flag, so the barrier makes this block's threads agree.
  if (__syncthreads_or(!IS_FIRST && *static_cast<volatile u32 *>(deal.has_overflowed)))
    return;

  for_each_of_tile(deal, source, blockIdx.x % deal.tiles_per_source, [&](Item item, u32 fraction) {
    const u32 bucket = __umulhi(fraction, fan), slot = atomicAdd(&runs.lens[bucket], 1);
    if (slot < deal.room)
      runs.items[bucket * deal.room + slot] = item;
    else if (const u32 place = claim(deal, first_bucket + bucket, 1); place < deal.to.capacity)
      deal.to.bucket(first_bucket + bucket)[place] = item;
  });
  __syncthreads();

  NO_UNROLL
  for (u32 bucket = threadIdx.x; bucket < fan; bucket += THREADS) {
    const u32 len = min(runs.lens[bucket], deal.room), start = claim(deal, first_bucket + bucket, len);
    runs.starts[bucket] = start;
    runs.lens[bucket] = start < deal.to.capacity ? len : 0;
  }
  __syncthreads();
  append_runs(deal, runs, first_bucket);
}
