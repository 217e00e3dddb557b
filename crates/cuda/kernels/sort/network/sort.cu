// Sorts rows or segments that fit a block, in one trip through memory.
//
// Each key becomes a 32-bit tag: a prefix that keeps the keys' order, then its column. Tags are all distinct, so
// sorting them with a network is stable, and takes the same time on any keys.
#include "sort/network/prefix.cuh"
#include "sort/network/ranking.cuh"

// Copies the tile's items to their slots. Ends with a barrier.
template <class T> INLINE void load(Grid<T> &grid, const Matrix &matrix, const Tile &tile) {
  if constexpr (can_copy_async<T>()) {
    NO_UNROLL
    for (int index = 0; index < STRIPS; index++) {
      const Strip strip = tile.strip(index);
      UNROLL
      for (int i = 0; i < STRIP_LEN; i++)
        copy_async(&grid[strip.slot(i)], strip.address<T>(matrix, i), strip.is_item(i));
    }
    await_async_copies();
  } else {
    UNROLL_BY(sizeof(T) <= 2 ? STRIPS : 1)
    for (int index = 0; index < STRIPS; index++) {
      const Strip strip = tile.strip(index);
      T items[STRIP_LEN] = {};
      UNROLL
      for (int i = 0; i < STRIP_LEN; i++)
        if (const T *address = strip.address<T>(matrix, i); strip.is_item(i))
          items[i] = *address;
      UNROLL
      for (int i = 0; i < STRIP_LEN; i++)
        grid[strip.slot(i)] = items[i];
    }
  }
  __syncthreads();
}

template <class T> INLINE void replace_padding(T (&own)[ITEMS], u32 items, T replacement) {
  if (items != ~0u) {
    UNROLL
    for (int i = 0; i < ITEMS; i++)
      own[i] = items >> i & 1 ? own[i] : replacement;
  }
}

INLINE bool are_images_enough(const Keys &keys) {
  if (HAS_PAYLOAD || KEY_BYTES > 4 || !IS_WHOLE_KEY)
    return false;
  bool has_non_canonical = false;
  UNROLL
  for (Key key : keys)
    has_non_canonical |= is_non_canonical(key);
  return !KEY_IS_FLOAT || !__syncthreads_or(has_non_canonical);
}

// Sets the tags of the thread's own slots, as if none were padding.
INLINE Tags tag_keys(Words &tags, const Keys &keys, const Tile &tile, const Order &order) {
  Tags kind = are_images_enough(keys) ? Tags::IMAGES : Tags::EXACT;
  if (kind == Tags::IMAGES || KEY_BYTES <= 2) {
    UNROLL
    for (int i = 0; i < ITEMS; i++)
      tags[i] = order.image(keys[i]);
  } else if (!HAS_RANGES && tile.span_bits == 0) {
    // A row of one item is in order whatever its tag.
    UNROLL
    for (u32 &tag : tags)
      tag = 0;
  } else if constexpr (KEY_IS_FLOAT && IS_WHOLE_KEY) {
    float_prefixes(tags, keys, order, tile.span_bits);
    kind = Tags::INEXACT;
  } else if (!integer_prefixes(tags, keys, order, tile.span_bits)) {
    kind = Tags::INEXACT;
  }
  if (kind != Tags::IMAGES) {
    UNROLL
    for (int i = 0; i < ITEMS; i++)
      tags[i] = tags[i] * (tile.column_mask() + 1) + ((own_slot(0) | i) & tile.column_mask());
  }
  return kind;
}

// Writes `item_of(i)` for each of a strip's slots that is an item.
template <class T, class ItemOf> INLINE void store(const Strip &strip, const Matrix &matrix, ItemOf item_of) {
  T items[STRIP_LEN];
  UNROLL
  for (int i = 0; i < STRIP_LEN; i++)
    items[i] = item_of(i);
  UNROLL
  for (int i = 0; i < STRIP_LEN; i++)
    if (T *address = strip.address<T>(matrix, i); strip.is_item(i))
      *address = items[i];
}

// Calls `use(strip, tags)` for each of the thread's strips of the result.
template <class Use> INLINE void for_each_strip(Shared &shared, const Batch &batch, const Tile &tile, Use use) {
  NO_UNROLL
  for (int index = 0; index < STRIPS; index++) {
    const Strip strip = tile.strip(index, batch.dropped);
    u32 tags[STRIP_LEN];
    UNROLL
    for (int i = 0; i < STRIP_LEN; i++)
      tags[i] = shared.tags[strip.slot(i)];
    use(strip, tags);
  }
}

INLINE void store_results(Shared &shared, const Batch &batch, const Tile &tile, const Order &order, Tags kind) {
  for_each_strip(shared, batch, tile, [&](const Strip &strip, const u32 *tags) {
#if INDEX_BYTES != 0
    store<SortedValue>(strip, batch.sorted_values,
                       [&](int i) { return strip.first_index(i) + (tags[i] & tile.column_mask()); });
#endif
    const bool are_images = !HAS_PAYLOAD && kind == Tags::IMAGES;
    auto key_of = [&](int i) { return shared.keys[tile.slot_in_row_of(strip.slot(i), tags[i])]; };
    if (are_images)
      store<Key>(strip, batch.sorted_keys, [&](int i) { return order.key(tags[i]); });
    else if (!HAS_PAYLOAD || batch.sorted_keys.address != nullptr)
      store<Key>(strip, batch.sorted_keys, key_of);
    if constexpr (MAKES_RUNS)
      store<Image>(strip, batch.images, [&](int i) { return are_images ? tags[i] : order.image(key_of(i)); });
  });
#if VALUE_BYTES != 0
  // The values take the keys' place. All are read before any is written, since they may be sorted in place.
  __syncthreads();
  load(shared.values, batch.values, tile);
  for_each_strip(shared, batch, tile, [&](const Strip &strip, const u32 *tags) {
    store<Value>(strip, batch.sorted_values,
                 [&](int i) { return shared.values[tile.slot_in_row_of(strip.slot(i), tags[i])]; });
  });
#endif
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) network_sort(const Batch batch) {
  await_previous_kernel();
  if (MAKES_RUNS)
    allow_next_kernel();
  Shared &shared = shared_memory<Shared>();
  const Order order = IS_WHOLE_KEY ? batch.order.whole() : batch.order;
  const Tile tile(batch);
  if (tile.rows == 0)
    return;

  const u32 items = tile.own_items();
  load(shared.keys, batch.keys, tile);
  Keys keys;
  shared.keys.load_own(keys);
  replace_padding(keys, items, shared.keys[0]);
  Words tags;
  const Tags kind = tag_keys(tags, keys, tile, order);
  replace_padding(tags, items, PADDING);
  Ranking{shared, tile, order}.sort(tags, items, kind);
  store_results(shared, batch, tile, order, kind);
}
