// Ranking: from each item's digit to its place in the tile once that is grouped by digit.
#pragma once
#include "base.cuh"
#include "reduce.cuh"

constexpr int RADIX = 1 << DIGIT_BITS;
// The digit of the places past a tile's end. They come last, so ranking leaves them there.
constexpr u32 PADDING_DIGIT = RADIX - 1;
static_assert(THREADS >= RADIX / 2, "one thread scans two digits");
static_assert(CAPACITY < 1 << 16, "counts are 16 bits wide");

// The lanes that hold the same digit as this one. `match.any` does this too, but in time that grows with the
// number of distinct digits.
INLINE u32 lanes_with_same(u32 digit) {
  // x * -1 - 1 is a bitwise NOT. Hiding the constant from the compiler keeps it a multiply-add, on a pipe that the
  // votes and the ANDs leave idle.
  u32 minus_one = -blockDim.y;
  // The assembler moves a register's bits to predicates in one go, and can fail to compile if that takes all seven.
  u32 high_bits = digit >> 5;
  auto agreeing = [&](int bit) {
    u32 lanes;
    asm volatile("{ .reg .pred set; .reg .b32 word;"
                 "  and.b32 word, %1, %2;"
                 "  setp.ne.u32 set, word, 0;"
                 "  vote.sync.ballot.b32 word, set, 0xffffffff;"
                 "  @!set mad.lo.u32 word, word, %3, %3;"
                 "  mov.b32 %0, word; }"
                 : "=r"(lanes)
                 : "r"(bit < 5 ? digit : high_bits), "r"(1 << bit % 5), "r"(minus_one));
    return lanes;
  };
  u32 lanes = agreeing(0);
  UNROLL
  for (int bit = 1; bit < DIGIT_BITS; bit++)
    lanes &= agreeing(bit);
  return lanes;
}

// Where the digits 2t and 2t + 1 start in the grouped tile, as thread t learns it. The even one is the low half.
using StartPair = u32;

// Counters in shared memory. Both rankings turn `items` from digits into places, in the warps that have items, and
// need a barrier before the counters' memory is used again.
union alignas(16) Ranker {
  u16 by_warp[WARPS][RADIX];
  u32 pairs_by_warp[WARPS][RADIX / 2];
  u32 by_block[RADIX];

  // Items with one digit keep their order.
  INLINE StartPair rank_stably(u32 (&items)[ITEMS], u32 count, BlockScan<u32> &scan) {
    const StartPair starts = count_stably(items, count, scan);
    if (warp_has_items(count)) {
      UNROLL
      for (int row = 0; row < ITEMS; row++)
        items[row] = by_warp[warp()][items[row] & 0xffff] + (items[row] >> 16);
    }
    return starts;
  }

  // The same but for its last step. It keeps each item's low half, of which MASK is the digit, and the place is then
  // the high half plus that digit's entry in `by_warp`.
  template <u32 MASK = ~0u> INLINE StartPair count_stably(u32 (&items)[ITEMS], u32 count, BlockScan<u32> &scan) {
    UNROLL
    for (int i = 0; i < RADIX / 256; i++)
      reinterpret_cast<uint4 *>(by_warp[warp()])[i * 32 + lane()] = {};
    __syncwarp();
    if (warp_has_items(count))
      rank_within_warp<MASK>(items);
    __syncthreads();
    StartPair starts = scan_across_warps(count, scan);
    __syncthreads();
    return starts;
  }

  // Items with one digit come in any order, for a fifth of the instructions.
  INLINE StartPair rank_loosely(u32 (&items)[ITEMS], u32 count, BlockScan<u32> &scan) {
    uint2 *pair = reinterpret_cast<uint2 *>(by_block) + threadIdx.x;
    bool scans = threadIdx.x < RADIX / 2;
    if (scans)
      *pair = {};
    __syncthreads();
    if (warp_has_items(count)) {
      UNROLL
      for (u32 &item : items)
        item += atomicAdd(&by_block[item], 1) << 16;
    }
    __syncthreads();
    uint2 counts = scans ? *pair : uint2{};
    u32 start = scan.sum(counts.x + counts.y).before;
    if (scans)
      *pair = {start, start + counts.x};
    __syncthreads();
    if (warp_has_items(count)) {
      UNROLL
      for (u32 &item : items)
        item = by_block[item & 0xffff] + (item >> 16);
    }
    return start | (start + counts.x) << 16;
  }

private:
  // Puts in each item's high half how many earlier items of its warp have its digit.
  template <u32 MASK> INLINE void rank_within_warp(u32 (&items)[ITEMS]) {
    const u32 higher_lanes = ~1u << lane();
    UNROLL
    for (int row = 0; row < ITEMS; row++) {
      u32 &item = items[row], same = lanes_with_same(item);
      u16 &counter = by_warp[warp()][item & MASK];
      u32 earlier = counter + __popc(same & lower_lanes());
      __syncwarp();
      if ((same & higher_lanes) == 0)
        counter = earlier + 1;
      __syncwarp();
      item += earlier << 16;
    }
  }

  // Turns each warp's count of a digit into the place of its first such item. No half can carry into the other.
  INLINE StartPair scan_across_warps(u32 count, BlockScan<u32> &scan) {
    // Testing at every fourth warp keeps several reads in flight, and still spares a short tile most of them.
    auto is_needed = [&](int w) { return w % 4 != 0 || w * (32 * ITEMS) < count; };
    bool scans = threadIdx.x < RADIX / 2;
    u32 counts = 0;
    if (scans) {
      UNROLL
      for (int w = 0; w < WARPS && is_needed(w); w++)
        counts += pairs_by_warp[w][threadIdx.x];
    }
    u32 even = counts & 0xffff;
    u32 start = scan.sum(even + (counts >> 16)).before;
    StartPair starts = start | (start + even) << 16;
    if (scans) {
      u32 next = starts;
      UNROLL
      for (int w = 0; w < WARPS && is_needed(w); w++) {
        u32 of_warp = pairs_by_warp[w][threadIdx.x];
        pairs_by_warp[w][threadIdx.x] = next;
        next += of_warp;
      }
    }
    return starts;
  }
};

template <class T> INLINE void permute(T *to, const T (&items)[ITEMS], const u32 (&ranks)[ITEMS]) {
  UNROLL
  for (int row = 0; row < ITEMS; row++)
    to[ranks[row]] = items[row];
}

// Calls `pass(shift)` for the fewest digits that cover the bits of `varying`, lowest first.
template <class Bits, class Pass> INLINE void for_each_varying_digit(Bits varying, Pass pass) {
  NO_UNROLL
  while (varying != 0) {
    int shift = lowest_bit(varying);
    pass(shift);
    varying &= ~(Bits(RADIX - 1) << shift);
  }
}
