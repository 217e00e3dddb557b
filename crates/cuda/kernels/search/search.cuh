// A binary search in three stages, each of which reads a sample of the keys that is kept where it is quick to reach.
//
// A sample with a stride of s has the last of every s keys. If c of those go before a value, then so do from c * s to
// c * s + s - 1 of all the keys. The first steps read a table in shared memory. If the keys are too many for L2, the
// next read levels that are small enough, a sector at a time. The last steps read the keys themselves.
#pragma once
#include "columns.cuh"
#include "packs.cuh"

// Strides are in bytes.
struct Matrix {
  const u8 *first;
  long long row_stride, item_stride;
  u64 len;

  INLINE const u8 *row(u64 number) const { return first + (long long)number * row_stride; }
  INLINE const Key *at(const u8 *row, u64 column) const {
    return reinterpret_cast<const Key *>(row + (long long)column * item_stride);
  }
};

// A sector's worth of a level's entries. The last is not needed.
constexpr u32 NODE_LEN = 32 / sizeof(Image), NODE_STEPS = NODE_LEN == 8 ? 3 : 2;
struct alignas(16) Node {
  Image images[NODE_LEN];
};

struct Search {
  Order order;
  Matrix keys, values;
  u64 rows;
  u8 *indices;
  Node *levels; // Only a single row has them. The coarsest comes first.
  u32 table_steps, level_count, key_steps;
  u32 is_right;
  u32 blocks_per_row;

  INLINE u32 steps() const { return table_steps + NODE_STEPS * level_count + key_steps; }

  // Past the end, the keys are taken to be the greatest.
  INLINE Image image(const u8 *row, u64 position) const {
    return position < keys.len ? order.whole().image(*keys.at(row, position)) : ~Image(0);
  }
};
