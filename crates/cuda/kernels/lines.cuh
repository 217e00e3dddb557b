// The lines of an array that are sorted each on its own.
#pragma once
#include "columns.cuh"

// Segments if there are offsets, and otherwise consecutive rows.
struct Lines {
  const u8 *offsets;
  const u8 *ends; // If segments have their own, the offsets are only their starts.
  long long offset_stride;
  u64 segments, row_len;
  u64 len; // Of the whole array.
  u32 offset_bytes, is_unsigned;

  // A negative offset becomes a huge one.
  INLINE u64 offset(u64 index) const { return read(offsets, index); }

  INLINE u64 read(const u8 *array, u64 index) const {
    const u8 *at = array + (long long)index * offset_stride;
    if (offset_bytes == 8)
      return *reinterpret_cast<const long long *>(at);
    const int narrow = *reinterpret_cast<const int *>(at);
    return is_unsigned ? u64(u32(narrow)) : u64(narrow);
  }

  // The line that holds `position`. An item outside all segments is one alone, and unless they have ends, it counts as
  // inside that. Even with bad offsets, the result holds the position and lies within the array.
  INLINE Range around(Position position) const {
    bool is_inside;
    return around(position, is_inside);
  }

  INLINE Range around(Position position, bool &is_inside) const {
    is_inside = true;
    if (ends != nullptr)
      return with_ends_around(position, is_inside);
    if (offsets == nullptr)
      return {position - position % Position(row_len), Position(row_len)};
    // Together the threads bring the offsets that the search reads first into L1, in one trip rather than in many. The
    // compiler cannot tell that the factor is zero, and so keeps the load.
    const u64 nothing = offset(segments * threadIdx.x / THREADS) * (blockDim.y - 1);
    u64 start = offset(0) + nothing, end = offset(segments);
    if (position < start || position >= end)
      return {position, 1};
    for (u64 low = 0, high = segments; high - low > 1;) {
      const u64 middle = (low + high) / 2, found = offset(middle);
      if (found <= position)
        low = middle, start = found;
      else
        high = middle, end = found;
    }
    return {Position(start), Position(min(end, len) - start)};
  }

private:
  // Such segments do not overlap, so any that holds the position is the one. They are usually in order.
  INLINE Range with_ends_around(u64 position, bool &is_inside) const {
    auto holds = [&](u32 segment) {
      return offset(segment) <= position & (long long)position < (long long)read(ends, segment);
    };
    u32 found = 0;
    for (u32 high = segments; high - found > 1;) {
      const u32 middle = (found + high) / 2;
      (offset(middle) <= position ? found : high) = middle;
    }
    if (!holds(found)) {
      UNROLL_BY(8)
      for (u32 segment = 0; segment < u32(segments); segment++)
        found = holds(segment) ? segment : found;
    }
    const long long start = offset(found), end = read(ends, found);
    is_inside = u64(start) <= position && (long long)position < end;
    return is_inside ? Range{Position(start), Position(min(u64(end), len) - start)} : Range{Position(position), 1};
  }
};
