// Each thread looks up ITEMS values side by side. `search.cuh` explains it.
#include "search/search.cuh"

// In the order of a heap, from 1. Each step then reads neighbouring entries, and so different banks.
struct Table {
  Image images[SHARED_BYTES / sizeof(Image)];

  // Ends with a barrier.
  INLINE void fill(const Search &search, const u8 *row) {
    auto load = [&](u32 node) {
      const u32 depth = highest_bit(node);
      const u64 position = (u64(2 * (node - (1 << depth)) + 1) << (search.steps() - 1 - depth)) - 1;
      return ulonglong2{node, search.image(row, position)};
    };
    for_each_in_batches<4>(threadIdx.x + 1, 1 << search.table_steps, THREADS, load,
                           [&](ulonglong2 entry) { images[entry.x] = entry.y; });
    __syncthreads();
  }
};

// The searches of one thread. A key goes before a value if its image is at most the value's limit.
struct Searches {
  const u8 *rows[ITEMS];
  Image limits[ITEMS];
  Position counts[ITEMS]; // Of the entries of the current sample that go before.

  INLINE void descend_table(const Search &search, const Table &table) {
    // A node is kept as its offset in bytes.
    u32 nodes[ITEMS];
    UNROLL
    for (u32 &node : nodes)
      node = sizeof(Image);
    UNROLL_BY(2)
    for (u32 step = 0; step < search.table_steps; step++) {
      UNROLL
      for (int i = 0; i < ITEMS; i++) {
        const Image entry = *reinterpret_cast<const Image *>(reinterpret_cast<const u8 *>(table.images) + nodes[i]);
        nodes[i] = 2 * nodes[i] + (entry <= limits[i] ? sizeof(Image) : 0);
      }
    }
    UNROLL
    for (int i = 0; i < ITEMS; i++)
      counts[i] = nodes[i] / sizeof(Image) - (1 << search.table_steps);
  }

  INLINE void descend_levels(const Search &search) {
    const Node *level = search.levels;
    NO_UNROLL
    for (u32 number = 0; number < search.level_count; level += u64(1) << (search.table_steps + NODE_STEPS * number++)) {
      UNROLL
      for (int i = 0; i < ITEMS; i++) {
        const Node node = level[counts[i]];
        counts[i] *= NODE_LEN;
        UNROLL
        for (int entry = 0; entry + 1 < NODE_LEN; entry++)
          counts[i] += node.images[entry] <= limits[i];
      }
    }
  }

  // Takes the steps among the keys, but for the last `spared`.
  INLINE void descend_keys(const Search &search, u32 spared) {
    NO_UNROLL
    for (u32 left = search.key_steps; left > spared; left--) {
      Key keys[ITEMS];
      UNROLL
      for (int i = 0; i < ITEMS; i++)
        keys[i] = *search.keys.at(rows[i], min(((2 * counts[i] + 1) << (left - 1)) - 1, Position(search.keys.len - 1)));
      UNROLL
      for (int i = 0; i < ITEMS; i++)
        counts[i] = 2 * counts[i] + (search.order.whole().image(keys[i]) <= limits[i]);
    }
  }

  // Takes those with one load, where the keys are aligned and contiguous.
  INLINE void count_in_packs(const Search &search) {
    UNROLL
    for (int i = 0; i < ITEMS; i++) {
      const Position start = min(counts[i], Position(search.keys.len / PACK_LEN)) * PACK_LEN;
      const Key *keys = reinterpret_cast<const Key *>(rows[i]) + start;
      counts[i] = start;
      if (start + PACK_LEN <= search.keys.len) {
        const Pack pack = *reinterpret_cast<const Pack *>(keys);
        UNROLL
        for (int at = 0; at + 1 < PACK_LEN; at++)
          counts[i] += search.order.whole().image(pack[at]) <= limits[i];
      } else {
        for (u32 at = 0; start + at < search.keys.len; at++)
          counts[i] += search.order.whole().image(keys[at]) <= limits[i];
      }
    }
  }
};

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) search_sorted(const __grid_constant__ Search search) {
  Table &table = shared_memory<Table>();
  await_previous_kernel();
  // With a table, a block stays within one row. Without, it takes values from as many as it meets.
  const u64 block_row = HAS_TABLE ? blockIdx.x / search.blocks_per_row : 0, len = search.values.len;
  const u32 blocks = HAS_TABLE ? search.blocks_per_row : gridDim.x;
  const u64 end = HAS_TABLE ? len : search.rows * len;
  if constexpr (HAS_TABLE)
    table.fill(search, search.keys.row(block_row));
  const Position last = search.keys.len - 1;
  const Image last_of_block = search.image(search.keys.row(block_row), last);

  NO_UNROLL
  for (u64 first = u64(blockIdx.x % blocks) * CAPACITY + threadIdx.x; first < end; first += u64(blocks) * CAPACITY) {
    const u32 left = min(end - first, u64(CAPACITY));
    Searches searches = {};
    Key values[ITEMS] = {};
    const u8 *next = reinterpret_cast<const u8 *>(search.values.at(search.values.row(block_row), first));
    UNROLL
    for (int i = 0; i < ITEMS; i++, next += THREADS * search.values.item_stride) {
      const u64 at = first + i * THREADS, row = HAS_TABLE ? block_row : i * THREADS < left ? at / len : 0;
      searches.rows[i] = search.keys.row(row);
      if (i * THREADS < left)
        values[i] = __ldcs(HAS_TABLE ? reinterpret_cast<const Key *>(next)
                                     : search.values.at(search.values.row(row), at - row * len));
    }
    u32 are_first = 0;
    UNROLL
    for (int i = 0; i < ITEMS; i++) {
      const Image image = search.order.whole().image(values[i]);
      searches.limits[i] = image - !search.is_right, are_first |= u32(image < !search.is_right) << i;
    }
    if constexpr (HAS_TABLE)
      searches.descend_table(search, table);
    if constexpr (HAS_LEVELS)
      searches.descend_levels(search);
    searches.descend_keys(search, ENDS_IN_PACKS ? highest_bit(PACK_LEN) : 0);
    if constexpr (ENDS_IN_PACKS)
      searches.count_in_packs(search);

    SortedValue *to = reinterpret_cast<SortedValue *>(search.indices) + block_row * len + first;
    UNROLL
    for (int i = 0; i < ITEMS; i++) {
      // The steps cannot count the last key of a row whose length is a power of two.
      Position count = min(searches.counts[i], last + 1);
      if (count == last)
        count += (HAS_TABLE ? last_of_block : search.image(searches.rows[i], last)) <= searches.limits[i];
      if (i * THREADS < left)
        __stcs(to + i * THREADS, SortedValue(are_first >> i & 1 ? 0 : count));
    }
  }
}
