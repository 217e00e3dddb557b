// Fills a table's counts from the keys that `scatter` has grouped, a page at a time in shared memory.
#include "slices/groups.cuh"

static_assert(THREADS > PAGES, "one thread weighs each page");

constexpr u32 VECTOR_LEN = sizeof(uint4) / sizeof(u16);
// Looking up a run takes as long as counting about this many keys.
constexpr u32 RUN_COST = 64;
// Consecutive turns take tiles from this many stripes of the array, so that blocks share a page evenly even if its keys
// all lie together.
constexpr u32 STRIPES = 61;

struct Shared {
  // The last takes what a vector holds of other pages, which is cheaper than a branch around it.
  u32 counts[MAX_PAGE_LEN + 1];
};

// A crew of threads counts the places from `start` up to `end` of a tile.
INLINE void count_run(u32 *counts, const u16 *tile, u32 start, u32 end, u32 crew) {
  struct Loaded {
    uint4 places;
    u32 first;
  };
  auto load = [&](u32 vector) { return Loaded{reinterpret_cast<const uint4 *>(tile)[vector], vector * VECTOR_LEN}; };
  const u32 first_vector = start / VECTOR_LEN + (threadIdx.x & (crew - 1));
  for_each_in_batches<ITEMS>(first_vector, divide_up(end, VECTOR_LEN), crew, load, [&](const Loaded &loaded) {
    const u32 pairs[] = {loaded.places.x, loaded.places.y, loaded.places.z, loaded.places.w};
    UNROLL
    for (int i = 0; i < VECTOR_LEN; i++)
      atomicAdd(&counts[loaded.first + i - start < end - start ? u16(pairs[i / 2] >> i % 2 * 16) : MAX_PAGE_LEN], 1);
  });
}

// Counts a page's runs for some of the turns, where each turn is one tile.
INLINE void count_turns(const GroupArgs &args, u32 *counts, u32 page, u64 page_keys, u32 first_turn, u32 end_turn) {
  const Table &table = args.table;
  const u32 tiles = divide_up<u64>(args.len, SCATTERED_TILE_LEN), stripe_len = divide_up(tiles, STRIPES);
  const u32 crew_bits = min(bit_length(u32(page_keys / tiles) / (ITEMS * VECTOR_LEN)), 5);
  NO_UNROLL
  for (u32 turn = first_turn + (threadIdx.x >> crew_bits); turn < end_turn; turn += THREADS >> crew_bits) {
    const u64 tile = turn % STRIPES * stripe_len + turn / STRIPES, first = tile * SCATTERED_TILE_LEN;
    if (tile >= tiles)
      continue;
    const u16 *starts = table.page_starts + tile * PAGES + page;
    const u32 start = starts[0], end = page + 1 < PAGES ? starts[1] : min(args.len - first, u64(SCATTERED_TILE_LEN));
    if (start < end)
      count_run(counts, table.scattered + first, start, end, 1 << crew_bits);
  }
}

// Adds a page's counts to the table, and clears them.
INLINE void flush(const GroupArgs &args, u32 *counts, u32 page) {
  const Table &table = args.table;
  const u32 least = ~args.state->inverted_least;
  const u32 first_slot = ((page - (least >> table.page_bits)) % PAGES << table.page_bits) - least % table.page_len();
  UNROLL_BY(4)
  for (u32 at = threadIdx.x; at < table.page_len(); at += THREADS) {
    if (const u32 seen = counts[at]; seen != 0)
      atomicAdd(&table.counts[first_slot + at], Position(seen));
    counts[at] = 0;
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) unique_count(const GroupArgs args) {
  __shared__ u64 cost_before[PAGES + 1];
  __shared__ BlockScan<u64> scan;
  const State &state = *args.state;
  if (!args.begin() || !state.is_scattered || !state.has_table())
    return;
  u32 *counts = shared_memory<Shared>().counts;
  for (u32 at = threadIdx.x; at < args.table.page_len(); at += THREADS)
    counts[at] = 0;

  // The pages are laid end to end by what they cost, and each block takes an equal stretch.
  auto keys_of = [&](u32 page) {
    return (page + 1 < PAGES ? state.before_page[page + 1] : args.len) - state.before_page[page];
  };
  const u64 turns = divide_up<u64>(args.len, SCATTERED_TILE_LEN * STRIPES) * STRIPES;
  const u64 own_keys = threadIdx.x < PAGES ? keys_of(threadIdx.x) : 0;
  const Prefix<u64> costs = scan.sum(own_keys == 0 ? 0 : own_keys + turns * RUN_COST + args.table.page_len() / 2);
  if (threadIdx.x <= PAGES)
    cost_before[threadIdx.x] = costs.before;
  __syncthreads();
  const u64 low = costs.total * blockIdx.x / gridDim.x, high = costs.total * (blockIdx.x + 1) / gridDim.x;

  NO_UNROLL
  for (u32 page = last_at_most(cost_before, 0, PAGES - 1, low); cost_before[page] < high; page++) {
    const u64 before = cost_before[page], cost = cost_before[page + 1] - before;
    if (cost == 0)
      continue;
    auto turn_at = [&](u64 at) { return u32((min(max(at, before), before + cost) - before) * turns / cost); };
    count_turns(args, counts, page, keys_of(page), turn_at(low), turn_at(high));
    __syncthreads();
    flush(args, counts, page);
    __syncthreads();
  }
}
