// Sorts rows or segments that fit a block, in one trip through memory.
//
// Each key becomes a 32-bit tag: a prefix that keeps the keys' order, then its column. Tags are all distinct, so
// sorting them with a network is stable, and takes the same time on any keys. Where prefixes had no room for all of a
// key's bits, swaps settle the few that tie. If too many do, the network sorts again within each tie, on the
// bits that the prefixes left out.
#include "sort/network/bitonic.cuh"
#include "sort/network/groups.cuh"
#include "sort/network/prefix.cuh"
#include "sort/network/tile.cuh"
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
  IMAGES,  // Keys alone, whose ties have the same bits, need no column.
  EXACT,   // Only equal keys share a prefix.
  INEXACT, // Different keys may share a prefix.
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

// A tile's keys, and the tags that say where each rank's is.
struct Ranking {
  Shared &shared;
  const Tile &tile;
  const Order &order;

  INLINE Image image(u32 slot, u32 tag) const { return order.image(shared.keys[tile.slot_in_row_of(slot, tag)]); }
  INLINE Image image_at(u32 slot) const { return image(slot, shared.tags[slot]); }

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

  // The furthest that any key lies from the first of its group. Includes a barrier.
  INLINE Image spread(const Groups &groups) const {
    __shared__ Reduction<Greatest, Image> reduction;
    Image furthest = 0, first = 0;
    for (u32 followers = groups.followers(), last_start = ~0u; followers != 0; followers &= followers - 1) {
      const u32 i = lowest_bit(followers), start = groups.of(i).start;
      if (start != last_start)
        first = image_at(last_start = start);
      const Image own = image_at(own_slot(i));
      furthest = max(furthest, max(own, first) - min(own, first));
    }
    reduction.add(furthest);
    __syncthreads();
    return reduction.result();
  }

  // Starts a round within the groups: puts the thread's tags `aside`, for ones made of the group's start, more bits
  // of the key, and its place in the group. A long group has room for its places, since it skips that many starts.
  // Returns whether all the bits fit. Includes a barrier.
  INLINE bool tag_within_groups(Words &aside, const Groups &groups, u32 items) const {
    const Image reach = spread(groups);
    const u32 room = 32 - tile.span_bits;
    // A key's distance from `first - reach` takes a bit more than `reach`, rounding another, and places a third.
    const u32 shift = max(bit_length(reach) + 3 - int(room), 0);
    UNROLL_BY(4)
    for (int i = 0; i < ITEMS; i++) {
      const u32 slot = own_slot(i);
      const Group group = groups.of(i);
      u32 tag = group.start << room;
      if (group.place_bits > 0) {
        const u32 distance =
            (image_at(slot) >> shift) - (image_at(group.start) >> shift) + (reach >> shift) + (shift > 0);
        tag += (distance << group.place_bits) + (slot - group.start);
      }
      aside[i] = items >> i & 1 ? tag : PADDING;
    }
    __syncthreads();
    exchange(aside);
    return shift == 0;
  }

  INLINE void exchange(Words &aside) const {
    UNROLL_BY(4)
    for (int i = 0; i < ITEMS; i++) {
      const u32 tag = shared.tags[own_slot(i)];
      shared.tags[own_slot(i)] = aside[i];
      aside[i] = tag;
    }
  }

  // Ends the round: each sorted tag makes way for the one that was put aside at its place. Returns the ties that are
  // left. Ends with a barrier.
  INLINE u32 restore_tags(Words &aside, const Groups &groups) const {
    const u32 following = threadIdx.x + 1 < THREADS ? shared.tags[own_slot(ITEMS)] : PADDING;
    __syncthreads();
    exchange(aside);
    __syncthreads();
    u32 ties = groups.ties;
    UNROLL_BY(4)
    for (int i = 0; i < ITEMS; i++) {
      const Group group = groups.of(i);
      if ((aside[i] ^ (i + 1 < ITEMS ? aside[i + 1] : following)) >> group.place_bits != 0)
        ties &= ~(1u << i);
      aside[i] = shared.tags[group.start + aside[i] % (1u << group.place_bits)];
    }
    __syncthreads();
    exchange(aside);
    __syncthreads();
    return ties;
  }

  // Leaves each row's tags in the order of their keys. Ends with a barrier.
  INLINE void sort(Words &tags, u32 items, Tags kind) const {
    // The network is long, so the first attempt and the later rounds share one copy of it.
    Words aside;
    Groups groups;
    bool is_exact = KEY_BYTES <= 2 || kind != Tags::INEXACT;
    NO_UNROLL
    for (bool is_first = true;; is_first = false) {
      sort_spans(tags, shared.tags, tile.span_bits, WARPS > 1 && __all_sync(ALL_LANES, items == 0));
      shared.tags.store_own(tags);
      __syncthreads();
      if (KEY_BYTES <= 2 || (is_first && is_exact))
        return;
      const u32 ties = is_first ? find_ties(tags, items) : restore_tags(aside, groups);
      if (is_exact || settle_ties(ties, [&](int i) { return swap_if_greater(own_slot(i)); }))
        return;
      groups = Groups::from(ties, shared.tags);
      is_exact = tag_within_groups(aside, groups, items);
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
