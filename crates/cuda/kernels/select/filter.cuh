// Top-k for a large k: the items that a bound admits are copied out in input order, padded to a length that the host
// knows, and sorted. `threshold` finds each row's bound, `mark` tests the items, and `collect` copies them.
#pragma once
#include "select/bound.cuh"

static_assert(ITEMS == 32, "each thread stores one word of marks");

struct Filter {
  Order order;
  Source source;
  Tag<u64> *bounds;
  u32 *marks;  // A bit for each item. Each row starts on a whole tile.
  u32 *counts; // Of each strip's marks.
  Columns candidates;
  Sample sample;
  u64 k, room;   // The least and the most candidates of a row.
  u64 strip_len; // A whole number of tiles.
  u32 strips;

  INLINE u32 *marks_of(u32 row) const { return marks + row * divide_up(source.len, u64(CAPACITY)) * THREADS; }
  INLINE Tag<u64> draw_bound(Selector &selector, u32 row, u32 attempt) const {
    const Tag<Position> bound = sample.bound(selector, source.row(row), Position(source.len), order.whole(), attempt);
    return {bound.image, bound.place};
  }
};

// The part of a row that a block takes.
struct Strip {
  u32 row, number;
  u64 start, end;

  INLINE Strip(const Filter &filter)
      : row(blockIdx.x / filter.strips), number(blockIdx.x % filter.strips), start(number * filter.strip_len),
        end(min(start + filter.strip_len, filter.source.len)) {}
};

// Bit `i` of lane `j` becomes bit `j` of lane `i`.
INLINE u32 transpose_bits(u32 own) {
  UNROLL
  for (u32 distance = 16; distance > 0; distance /= 2) {
    const u32 low = ~0u / ((1 << distance) + 1), other = __shfl_xor_sync(ALL_LANES, own, distance);
    own = lane() & distance ? (own & ~low) | (other & ~low) >> distance : (own & low) | (other & low) << distance;
  }
  return own;
}

// The thread's word of the marks of a tile of `count` keys. Keys that equal `bound` are marked up to `ties_end`.
INLINE u32 mark_tile(const Key *keys, u32 count, const Order &order, Image bound, u32 ties_end) {
  const u32 own_ties_end = max(ties_end, place(0)) - place(0);
  // With all 32 rows in flight, registers would spill.
  constexpr int BATCH = 16;
  u32 own = 0;
  UNROLL
  for (int first = 0; first < ITEMS; first += BATCH) {
    Key loaded[BATCH];
    if ((warp() + 1) * (32 * ITEMS) <= count) {
      UNROLL
      for (int i = 0; i < BATCH; i++)
        loaded[i] = (keys + place(0))[(first + i) * 32];
    } else {
      UNROLL
      for (int i = 0; i < BATCH; i++)
        loaded[i] = keys[min(place(first + i), count - 1)];
    }
    UNROLL
    for (int i = 0; i < BATCH; i++)
      if (goes_before(order.image(loaded[i]), 32 * (first + i), bound, own_ties_end))
        own |= 1u << (first + i);
  }
  return transpose_bits(own) & __funnelshift_lc(~0u, 0, max(int(count - 32 * threadIdx.x), 0));
}

// Returns how many marks the thread wrote.
INLINE Position mark_strip(const Filter &filter, const Strip &strip, Tag<u64> bound) {
  u32 *marks = filter.marks_of(strip.row);
  Position marked = 0;
  NO_UNROLL
  for (u64 first = strip.start; first < strip.end; first += CAPACITY) {
    const u32 count = min(strip.end - first, u64(CAPACITY));
    const u32 ties_end = bound.place < first ? 0 : min(bound.place - first, u64(CAPACITY)) + 1;
    if (!warp_has_items(count))
      break;
    const u32 own = mark_tile(filter.source.row(strip.row) + first, count, filter.order.whole(), bound.image, ties_end);
    marks[first / 32 + threadIdx.x] = own;
    marked += __popc(own);
  }
  return marked;
}
