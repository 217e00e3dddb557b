// Scatters the items of some rows, or of some buckets, out to the buckets of the next level.
//
// The order within a bucket does not matter, so places are claimed with bare atomics. A block collects a tile in shared
// memory, where each bucket has the same room, and then appends each bucket's run to it.
#include "random/level.cuh"

struct Scatter {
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
INLINE u32 claim(const Scatter &scatter, u32 bucket, u32 len) {
  const u32 start = atomicAdd(&scatter.to.counts[bucket], len);
  if (start + len <= scatter.to.capacity)
    return start;
  *scatter.has_overflowed = 1;
  return scatter.to.capacity;
}

template <class Use> INLINE void for_each_of_tile(const Scatter &scatter, u32 source, u32 tile, Use use) {
  const Generator random(scatter.seed, Purpose::EXACT);
  if constexpr (IS_FIRST) {
    const Item len = scatter.seed.len, start = source * len,
               first_quad = start / 4 + Item(tile) * (scatter.tile_len / 4);
    NO_UNROLL
    for (u32 quad = threadIdx.x; quad < scatter.tile_len / 4; quad += THREADS)
      for_each_of_quad(random, first_quad + quad, start, len, [&](int, Item item, u32 word) { use(item, word); });
  } else {
    const u32 start = tile * scatter.tile_len + threadIdx.x;
    const Item *items = scatter.from.bucket(source) + start;
    int left = min((tile + 1) * scatter.tile_len, scatter.from.counts[source]) - start;
    NO_UNROLL
    for (; left > 0; left -= BATCH * THREADS, items += BATCH * THREADS) {
      Item held[BATCH];
      UNROLL
      for (int row = 0; row < BATCH; row++)
        held[row] = row * THREADS < left ? items[row * THREADS] : 0;
      UNROLL
      for (int row = 0; row < BATCH; row++)
        if (row * THREADS < left)
          use(held[row], random.word(held[row], 0) * scatter.scale);
    }
  }
}

INLINE void append_runs(const Scatter &scatter, const Runs &runs, u32 first_bucket) {
  const u32 crew = 1 << scatter.crew_bits;
  NO_UNROLL
  for (u32 bucket = threadIdx.x >> scatter.crew_bits; bucket < scatter.to.fan; bucket += THREADS >> scatter.crew_bits) {
    const u32 start = runs.starts[bucket], len = runs.lens[bucket];
    const Item *from = runs.items + bucket * scatter.room;
    Item *to = scatter.to.bucket(first_bucket + bucket) + start;
    // The crew lines up with the sectors of the bucket, so that no two stores share one.
    const u32 skipped = start % SECTOR_ITEMS, member = threadIdx.x & (crew - 1);
    NO_UNROLL
    for (u32 at = (member - skipped) & (crew - 1); at < len; at += crew)
      to[at] = from[at];
  }
}

extern "C" __global__ __launch_bounds__(THREADS, BLOCKS) void random_scatter(const __grid_constant__ Scatter scatter) {
  const u32 fan = scatter.to.fan, source = scatter.first_source + blockIdx.x / scatter.tiles_per_source;
  const u32 first_bucket = source * fan;
  const Runs runs(fan);
  NO_UNROLL
  for (u32 bucket = threadIdx.x; bucket < fan; bucket += THREADS)
    runs.lens[bucket] = 0;
  await_previous_kernel();
  // Other blocks may be setting the flag, so the barrier makes this block's threads agree.
  if (__syncthreads_or(!IS_FIRST && *static_cast<volatile u32 *>(scatter.has_overflowed)))
    return;

  for_each_of_tile(scatter, source, blockIdx.x % scatter.tiles_per_source, [&](Item item, u32 fraction) {
    const u32 bucket = __umulhi(fraction, fan), slot = atomicAdd(&runs.lens[bucket], 1);
    if (slot < scatter.room)
      runs.items[bucket * scatter.room + slot] = item;
    else if (const u32 place = claim(scatter, first_bucket + bucket, 1); place < scatter.to.capacity)
      scatter.to.bucket(first_bucket + bucket)[place] = item;
  });
  __syncthreads();

  NO_UNROLL
  for (u32 bucket = threadIdx.x; bucket < fan; bucket += THREADS) {
    const u32 len = min(runs.lens[bucket], scatter.room), start = claim(scatter, first_bucket + bucket, len);
    runs.starts[bucket] = start;
    runs.lens[bucket] = start < scatter.to.capacity ? len : 0;
  }
  __syncthreads();
  append_runs(scatter, runs, first_bucket);
}
