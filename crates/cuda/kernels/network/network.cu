// Sorts rows or segments that fit a block, in one trip through memory.
//
// Each key becomes a 32-bit tag: a prefix that keeps the keys' order, then its column. Tags are all distinct, so
// sorting them with a network is stable, and takes the same time on any keys. Where prefixes had no room for all of a
// key's bits, swaps settle the few that tie. If too many do, the network sorts again, on one digit of the keys at a
// time.
#include "network/bitonic.cuh"
#include "network/prefix.cuh"
#include "network/tile.cuh"
#include "ties.cuh"

// The tag of a slot past the end of its row.
constexpr u32 PADDING = ~0u;

struct Shared {
  Grid<u32> tags;
  union {
    Grid<Key> keys;
#if VALUE_BYTES != 0
    Grid<Value> values;
#endif
  };
};

enum class Tags {
  IMAGES, // Keys alone, whose ties have the same bits, need no column.
  EXACT,  // Only equal keys share a prefix.
  ROUGH,
};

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
  bool has_twins = false;
  UNROLL
  for (Key key : keys)
    has_twins |= has_twin(key);
  return !KEY_IS_FLOAT || !__syncthreads_or(has_twins);
}

// Sets the tags of the thread's own slots, as if none were padding.
INLINE Tags tag_keys(Words &tags, const Keys &keys, const Tile &tile, const Order &order) {
  Tags kind = are_images_enough(keys) ? Tags::IMAGES : Tags::EXACT;
  if (kind == Tags::IMAGES || KEY_BYTES <= 2) {
    UNROLL
    for (int i = 0; i < ITEMS; i++)
      tags[i] = order.image(keys[i]);
  } else if constexpr (KEY_IS_FLOAT && IS_WHOLE_KEY) {
    float_prefixes(tags, keys, order, tile.span_bits);
    kind = Tags::ROUGH;
  } else if (!linear_prefixes(tags, keys, order, tile.span_bits)) {
    kind = Tags::ROUGH;
  }
  if (kind != Tags::IMAGES) {
    UNROLL
    for (int i = 0; i < ITEMS; i++)
      tags[i] = tags[i] * (tile.column_mask() + 1) + ((own_slot(0) | i) & tile.column_mask());
  }
  return kind;
}

// A tile's keys, and the tags that say where each rank's is.
struct Ranking {
  Shared &shared;
  const Tile &tile;
  const Order &order;

  INLINE Image image(u32 slot, u32 tag) const { return order.image(shared.keys[tile.slot_in_row_of(slot, tag)]); }

  // A bit for each of the thread's tags that has the same prefix as the next item of its row. Ends with a barrier.
  INLINE u32 find_ties(const Words &tags, u32 items) const {
    const u32 following = threadIdx.x + 1 < THREADS ? shared.tags[own_slot(ITEMS)] : PADDING, mask = tile.column_mask();
    u32 ties = 0;
    UNROLL
    for (int i = 0; i < ITEMS; i++)
      if (((tags[i] ^ (i + 1 < ITEMS ? tags[(i + 1) % ITEMS] : following)) & ~mask) == 0)
        ties |= 1u << i;
    u32 row_ends = (own_slot(ITEMS) & mask) == 0 ? 1u << (ITEMS - 1) : 0;
    NO_UNROLL
    for (u32 span = mask + 1; span < ITEMS; span *= 2)
      row_ends |= row_ends >> span;
    __syncthreads();
    return ties & items & ~row_ends;
  }

  INLINE bool swap_if_greater(u32 slot) const {
    const u32 left = shared.tags[slot], right = shared.tags[slot + 1];
    const bool is_greater = image(slot, left) > image(slot, right);
    if (is_greater) {
      shared.tags[slot] = right;
      shared.tags[slot + 1] = left;
    }
    return is_greater;
  }

  // The bits in which any key differs from the first of its row. Includes a barrier.
  INLINE Image varying_bits(u32 items) const {
    __shared__ Reduction<AnyBit, Image> reduction;
    Image varying = 0;
    for (; items != 0; items &= items - 1) {
      const u32 slot = own_slot(lowest_bit(items));
      varying |= image(slot, slot) ^ image(slot, 0);
    }
    reduction.add(varying);
    __syncthreads();
    return reduction.result();
  }

  // Starts a stable radix pass: puts the thread's tags `aside`, for ones made of a digit and a rank.
  INLINE void tag_digits(Words &aside, int shift, u32 items) const {
    UNROLL_BY(4)
    for (int i = 0; i < ITEMS; i++) {
      u32 slot = own_slot(i), &tag = shared.tags[slot];
      aside[i] = tag;
      if (items >> i & 1)
        tag = u32(image(slot, tag) >> shift) << tile.span_bits | (slot & tile.column_mask());
    }
  }

  // Ends it: each sorted tag makes way for the one that was put aside at its rank. Ends with a barrier.
  INLINE void restore_tags(Words &aside) const {
    UNROLL_BY(4)
    for (int i = 0; i < ITEMS; i++) {
      const u32 sorted = shared.tags[own_slot(i)];
      shared.tags[own_slot(i)] = aside[i];
      aside[i] = sorted;
    }
    __syncthreads();
    UNROLL_BY(4)
    for (int i = 0; i < ITEMS; i++)
      aside[i] = shared.tags[tile.slot_in_row_of(own_slot(i), aside[i])];
    __syncthreads();
    UNROLL_BY(4)
    for (int i = 0; i < ITEMS; i++)
      shared.tags[own_slot(i)] = aside[i];
    __syncthreads();
  }

  // Leaves each row's tags in the order of their keys. Ends with a barrier.
  INLINE void sort(Words &tags, u32 items, Tags kind) const {
    // The network is long, so the first attempt and the radix passes share one copy of it.
    Words aside;
    Image unsorted_bits = 0;
    NO_UNROLL
    for (bool is_first = true;; is_first = false) {
      sort_spans(tags, shared.tags, tile.span_bits, WARPS > 1 && __all_sync(ALL_LANES, items == 0));
      shared.tags.store_own(tags);
      __syncthreads();
      if (KEY_BYTES <= 2 || kind != Tags::ROUGH)
        return;
      if (!is_first)
        restore_tags(aside);
      else if (!settle_ties(find_ties(tags, items), [&](int i) { return swap_if_greater(own_slot(i)); }))
        unsorted_bits = varying_bits(items);
      if (unsorted_bits == 0)
        return;
      const int shift = lowest_bit(unsorted_bits);
      unsorted_bits &= ~(Image(~0u >> tile.span_bits) << shift);
      tag_digits(aside, shift, items);
      shared.tags.load_own(tags);
    }
  }
};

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

// Calls `use(strip, tags)` for each of the thread's strips.
template <class Use> INLINE void for_each_strip(Shared &shared, const Tile &tile, Use use) {
  NO_UNROLL
  for (int index = 0; index < STRIPS; index++) {
    const Strip strip = tile.strip(index);
    u32 tags[STRIP_LEN];
    UNROLL
    for (int i = 0; i < STRIP_LEN; i++)
      tags[i] = shared.tags[strip.slot(i)];
    use(strip, tags);
  }
}

INLINE void store_results(Shared &shared, const Batch &batch, const Tile &tile, const Order &order, Tags kind) {
  for_each_strip(shared, tile, [&](const Strip &strip, const u32 *tags) {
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
  for_each_strip(shared, tile, [&](const Strip &strip, const u32 *tags) {
    store<Value>(strip, batch.sorted_values,
                 [&](int i) { return shared.values[tile.slot_in_row_of(strip.slot(i), tags[i])]; });
  });
#endif
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) network(const Batch batch) {
  await_previous_kernel();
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
