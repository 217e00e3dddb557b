// Puts a tile's tags in the order of their keys.
//
// Where prefixes had no room for all of a key's bits, swaps settle the few that tie. If too many do, the network sorts
// again within each tie, on the bits that the prefixes left out.
#pragma once
#include "sort/network/bitonic.cuh"
#include "sort/network/groups.cuh"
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

// With this many ties in a thread, a look at every key is quicker than swaps. A third as many would slow keys that
// swaps settle at once by up to a quarter.
constexpr int DENSE_TIES = 12;
// Keys that share a prefix differ in about `span_bits` bits, and a new tag needs twice as many more.
constexpr int MAX_RETAGGED_SPAN_BITS = 10;

enum class Retagged { IN_ORDER, EXACTLY, INEXACTLY };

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

  // Tags the sorted slots anew, by their group's start, their key's distance from its first, and their column. In a
  // short span that usually has room for all the bits. Includes barriers.
  INLINE Retagged retag(u32 ties, u32 items) const {
    const u32 mask = tile.column_mask(), room = 32 - 2 * tile.span_bits, bias = 1 << (room - 1);
    const Groups groups = Groups::from(ties, shared.tags);
    u32 followers = groups.followers();
    u32 start = groups.start << (32 - tile.span_bits);
    Image origin = image_at(groups.start) - bias, last = image_at(own_slot(0) - followers % 2), distances = 0;
    bool is_inverted = false;
    __syncthreads();
    NO_UNROLL
    for (int first = 0; first < ITEMS; first += 4, followers >>= 4, items >>= 4) {
      uint4 &vector = shared.tags.vectors[threadIdx.x][first / 4];
      u32 tags[] = {vector.x, vector.y, vector.z, vector.w};
      UNROLL
      for (int i = 0; i < 4; i++) {
        const Image own = image(own_slot(first + i), tags[i]);
        if (followers >> i & 1) {
          is_inverted |= own < last;
        } else {
          start = own_slot(first + i) << (32 - tile.span_bits);
          origin = own - bias;
        }
        distances |= own - origin;
        tags[i] = items >> i & 1 ? start + u32(own - origin) * (mask + 1) + (tags[i] & mask) : PADDING;
        last = own;
      }
      vector = {tags[0], tags[1], tags[2], tags[3]};
    }
    if (!__syncthreads_or(is_inverted))
      return Retagged::IN_ORDER;
    return __syncthreads_or(distances >> room != 0) ? Retagged::INEXACTLY : Retagged::EXACTLY;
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
    for (bool has_columns = true;;) {
      sort_spans(tags, shared.tags, tile.span_bits, WARPS > 1 && __all_sync(ALL_LANES, items == 0));
      shared.tags.store_own(tags);
      __syncthreads();
      if (KEY_BYTES <= 2 || (has_columns && is_exact))
        return;
      const u32 ties = has_columns ? find_ties(tags, items) : restore_tags(aside, groups);
      if (is_exact)
        return;
      const bool is_dense =
          has_columns && tile.span_bits <= MAX_RETAGGED_SPAN_BITS && __syncthreads_or(__popc(ties) >= DENSE_TIES);
      const Retagged retagged = is_dense ? retag(ties, items) : Retagged::INEXACTLY;
      if (retagged == Retagged::IN_ORDER)
        return;
      has_columns = is_exact = retagged == Retagged::EXACTLY;
      if (!is_exact) {
        if (settle_ties(ties, [&](int i) { return swap_if_greater(own_slot(i)); }))
          return;
        groups = Groups::from(ties, shared.tags);
        is_exact = tag_within_groups(aside, groups, items);
      }
      shared.tags.load_own(tags);
    }
  }
};
