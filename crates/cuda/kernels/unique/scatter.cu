// Groups each tile of keys by page, and writes it back in one piece as the keys' places within their pages.
//
// Atomics in shared memory are several times as fast as those in L2. So a direct table is cut into pages that fit a
// block, and `count` gathers each page's run from every tile. A key's page and place are just bits of its image, so the
// least key need not be known yet. For a hash table, the keys' slots take their place.
#include "rank.cuh"
#include "unique/survey.cuh"

static_assert(RADIX == PAGES && CAPACITY == SCATTERED_TILE_LEN);

struct Shared {
  Ranker ranker;
  alignas(16) u16 places[CAPACITY];
};

INLINE bool is_wanted(const Table &table, const State &state) {
  if (table.scatters_slots)
    return state.is_scattered && state.method == Method::HASH;
  return !state.keys_are_prefixes && table.can_scatter(range_after(EARLY_SKETCH, state));
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) unique_scatter(const GroupArgs args) {
  __shared__ BlockScan<u32> scan;
  State &state = *args.state;
  const Table &table = args.table;
  if (!args.begin() || !is_wanted(table, state))
    return;
  Shared &shared = shared_memory<Shared>();
  const Key *all_keys = static_cast<const Key *>(args.keys);
  const bool keeps_starts = threadIdx.x < PAGES / 2;

  OwnRange range;
  FirstSharers sharers;
  // No block takes 2^32 keys.
  u32 start_sums[2] = {};
  NO_UNROLL
  for (u32 tile = blockIdx.x; tile * u64(CAPACITY) < args.len; tile += gridDim.x) {
    const u64 first = tile * u64(CAPACITY);
    const u32 count = min(args.len - first, u64(CAPACITY));
    Key keys[ITEMS];
    load_rows(keys, count, [&](u64 at) { return all_keys[first + at]; });
    if (const u64 next = first + gridDim.x * CAPACITY; next < args.len)
      prefetch(all_keys + next, min(args.len - next, u64(CAPACITY)));

    u32 ranks[ITEMS];
    u16 places[ITEMS];
    UNROLL
    for (int row = 0; row < ITEMS; row++) {
      const Image image = args.order.whole().image(keys[row]);
      range.note(image);
      sharers.note(image, first + place(row));
      ranks[row] = (u32(image) >> table.page_bits) % PAGES;
      places[row] = image & (table.page_len() - 1);
    }
    pad(ranks, count, [](int) { return PADDING_DIGIT; });
    const StartPair starts = shared.ranker.rank_stably(ranks, count, scan);
    if (keeps_starts) {
      reinterpret_cast<StartPair *>(table.page_starts + u64(tile) * PAGES)[threadIdx.x] = starts;
      start_sums[0] += starts & 0xffff;
      start_sums[1] += starts >> 16;
    }
    if (warp_has_items(count))
      permute(shared.places, places, ranks);
    __syncthreads();
    UNROLL
    for (u32 vector = threadIdx.x; vector < sizeof(shared.places) / sizeof(uint4); vector += THREADS)
      reinterpret_cast<uint4 *>(table.scattered + first)[vector] =
          reinterpret_cast<const uint4 *>(shared.places)[vector];
  }
  if (keeps_starts) {
    atomicAdd(&state.before_page[2 * threadIdx.x], u64(start_sums[0]));
    atomicAdd(&state.before_page[2 * threadIdx.x + 1], u64(start_sums[1]));
  }
  sharers.publish(state);
  range.publish(state.ranges[SCATTER]);
}
