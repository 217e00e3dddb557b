// Sorts one bucket of a long permutation in each block, and writes it to the output.
//
// The bucket's items come from the last level. Without one, the block draws its whole row and keeps only them.
#include "random/arrange.cuh"
#include "random/numbers.cuh"

constexpr int MAX_LEVELS = 4;

struct Finish {
  Seed seed;
  Numbers output;
  // The last level comes first, and those that are left over have a fan of 0.
  Level levels[MAX_LEVELS];
  // It is null if there are no levels.
  const u32 *has_overflowed;
  u32 first_bucket, buckets_per_row;
  // If so many first words tie that the second should choose bins too, this is BINS less a little room for it. Else 0.
  u32 bins_by_two_words;
};

struct Shared {
  Arrangement arrangement;
  // The items of the row that go before the bucket, and those that a filter has kept.
  Item before;
  u32 filtered;
};

INLINE void add_before(Shared &shared, Item before) {
  before = warp_reduce<Sum>(before);
  if (lane() == 0)
    atomicAdd(&shared.before, before);
}

// What goes before a bucket is its elder siblings, and those of each of its ancestors.
INLINE Item count_elders(const Finish &job, u32 bucket) {
  Item before = 0;
  UNROLL
  for (const Level &level : job.levels) {
    if (level.fan == 0)
      break;
    const u32 parent = bucket / level.fan;
    NO_UNROLL
    for (u32 elder = parent * level.fan + threadIdx.x; elder < bucket; elder += THREADS)
      before += level.counts[elder];
    bucket = parent;
  }
  return before;
}

// Collects the items of a row that are in its bucket `wanted`, and returns this thread's count of those before it.
INLINE Item filter(const Finish &job, const Generator &random, Shared &shared, Item start, u32 wanted) {
  const Item len = job.seed.len;
  Item before = 0;
  UNROLL_BY(2)
  for (Item quad = start / 4 + threadIdx.x; 4 * quad < start + len; quad += THREADS)
    for_each_of_quad(random, quad, start, len, [&](int, Item item, u32 word) {
      const u32 bucket = __umulhi(word, job.buckets_per_row);
      before += bucket < wanted;
      if (bucket == wanted)
        if (const u32 slot = atomicAdd(&shared.filtered, 1); slot < CAPACITY)
          shared.arrangement.items[slot] = item;
    });
  return before;
}

INLINE u32 bin_of(const Finish &job, const Generator &random, Item item) {
  const u32 fraction = random.word(item, 0) * job.buckets_per_row;
  if constexpr (USES_TWO_WORDS)
    return (u64(fraction) + __umulhi(random.word(item, 1), job.buckets_per_row)) * job.bins_by_two_words >> 32;
  else
    return __umulhi(fraction, BINS);
}

extern "C" __global__ __launch_bounds__(THREADS, BLOCKS) void random_finish(const __grid_constant__ Finish job) {
  auto &shared = shared_memory<Shared>();
  Arrangement &arrangement = shared.arrangement;
  arrangement.clear();
  if (threadIdx.x == 0)
    shared.before = shared.filtered = 0;
  const u32 bucket = job.first_bucket + blockIdx.x, row = bucket / job.buckets_per_row;
  const u32 within_row = bucket - row * job.buckets_per_row;
  const Item start = row * Item(job.seed.len);
  await_previous_kernel();
  const bool is_scattered = job.has_overflowed && !*job.has_overflowed;
  u32 count = job.has_overflowed ? job.levels[0].counts[bucket] : 0;
  const Generator random(job.seed, Purpose::EXACT);
  __syncthreads();

  if (!is_scattered) {
    add_before(shared, filter(job, random, shared, start, within_row));
    __syncthreads();
    count = shared.filtered;
  }
  const Item *items = is_scattered ? job.levels[0].bucket(bucket) : arrangement.items;
  auto has_item = [&](int row) { return row * THREADS + threadIdx.x < count; };
  // A stand-in differs from lane to lane, so that they do not all wait for one counter.
  auto item_of = [&](int row) { return has_item(row) ? items[row * THREADS + threadIdx.x] : threadIdx.x; };
  Item held[ITEMS];
  UNROLL
  for (int row = 0; row < ITEMS; row++)
    held[row] = item_of(row);
  if (is_scattered)
    add_before(shared, count_elders(job, bucket));

  Claim claims[ITEMS];
  UNROLL
  for (int row = 0; row < ITEMS; row++) {
    // Most buckets end within the last two rows.
    const bool is_skipped = row >= ITEMS - 2 && !has_item(row);
    claims[row] = is_skipped ? NO_CLAIM : arrangement.claim(bin_of(job, random, held[row]), has_item(row));
  }

  auto write = [&](Item rank, Item item) {
    // Another stream may have written the seed since the items were scattered.
    if (!SEED_IN_ARRAY || rank < Item(job.seed.len))
      job.output.write(row, rank, item - start);
  };
  // If a filter found more than fit, fewer have made claims, and so this fails too.
  if (arrangement.sort(random, claims, count, item_of)) {
    const Item before = shared.before;
    UNROLL_BY(4)
    for (u32 place = threadIdx.x; place < count; place += THREADS)
      write(before + place, arrangement.items[place]);
    return;
  }
  rank_slowly(
      random, is_scattered ? count : job.seed.len, [&](Item at) { return is_scattered ? items[at] : start + at; },
      [&](u32 word) { return __umulhi(word, job.buckets_per_row) == within_row; },
      [&](Item rank, Item item) { write((is_scattered ? shared.before : 0) + rank, item); });
}
