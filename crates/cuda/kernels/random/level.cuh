// What the kernels of `randperm` share.
//
// A permutation is the order of its items' random keys. No key is stored, since drawing it again is cheaper than a trip
// through memory. Keys are uniform, so each level cuts the range of their first words into equal buckets, which get
// room for a little more than their mean size.
#pragma once
#include "random/philox.cuh"

// An item's number, counted through all the rows.
using Item = Unsigned<POSITION_BYTES>;

// Buckets are numbered through all the rows too.
struct Level {
  // Where bucket 0 would be. Only the buckets that are being worked on have memory.
  Item *items;
  u32 *counts;
  u32 capacity;
  // The buckets that each one of the level above is cut into.
  u32 fan;

  INLINE Item *bucket(u32 number) const { return items + u64(number) * capacity; }
};

// Calls `use(item, first word)` for the items from `start` to `start + len` that are among those of `quad`.
template <class Use> INLINE void for_each_of_quad(const Generator &random, Item quad, Item start, Item len, Use use) {
  const uint4 words = random.words(quad, 0);
  UNROLL
  for (int which = 0; which < 4; which++)
    if (const Item item = 4 * quad + which; item - start < len)
      use(which, item, pick(words, which));
}
