// Puts a block's items in the order of their keys.
//
// It is a counting sort into eight times as many bins as items, with a counter of four bits for each. About nine items
// in ten are alone in their bin, and so already in place. A thread then sorts each *crowd* by its whole keys.
#pragma once
#include "random/level.cuh"
#include "reduce.cuh"

static_assert(ITEMS % 4 == 0 && CAPACITY < 1 << 16);

constexpr u32 BINS = 8 * CAPACITY;

// An item's bin, times 16, plus the number of items that came to it earlier.
using Claim = u32;
constexpr Claim NO_CLAIM = 0xffffffff;

// It lives in shared memory.
struct Arrangement {
  // Eight counters in each. Once the items are placed, it holds the first words of the crowded ones instead.
  alignas(16) u32 counters[CAPACITY];
  // The items before each word of counters.
  alignas(8) u16 starts[CAPACITY];
  Item items[CAPACITY];
  // Where each starts, and its size in the upper half.
  u32 crowds[CAPACITY / 2];
  BlockScan<u32> scan;

  // A barrier must follow.
  INLINE void clear() {
    UNROLL
    for (int row = 0; row < ITEMS / 4; row++)
      reinterpret_cast<uint4 *>(counters)[row * THREADS + threadIdx.x] = {};
  }

  // It does not branch, so that a thread's claims overlap.
  INLINE Claim claim(u32 bin, bool has_item = true) {
    const u32 shift = bin % 8 * 4, word = atomicAdd(&counters[bin / 8], u32(has_item) << shift);
    return has_item ? bin * 16 + (word >> shift & 15) : NO_CLAIM;
  }

  // Sorts the `count` items that have made claims. It fails if 16 share a word of counters, which about one block in
  // 10^11 meets.
  //
  // `item_of(row)` gives the item behind each claim again, which spares the registers to hold it. It may read `items`.
  template <class ItemOf>
  INLINE bool sort(const Generator &random, const Claim (&claims)[ITEMS], u32 count, ItemOf item_of) {
    // The second item in a bin lists it as a crowd.
    u32 seconds = 0;
    UNROLL
    for (Claim claim : claims)
      seconds += claim % 16 == 1;
    __syncthreads();
    const Prefix<u32> sums = sum_counters(seconds << 16);
    if (sums.total % (1 << 16) != count)
      return false;
    Item held[ITEMS];
    UNROLL
    for (int row = 0; row < ITEMS; row++)
      held[row] = item_of(row);
    __syncthreads();

    u32 *next_crowd = crowds + (sums.before >> 16);
    UNROLL
    for (int row = 0; row < ITEMS; row++) {
      if (claims[row] == NO_CLAIM)
        continue;
      const u32 bin = claims[row] / 16, earlier = claims[row] % 16, shift = bin % 8 * 4, word = counters[bin / 8];
      const u32 start = starts[bin / 8] + (word * 0x11111110 >> shift & 15);
      items[start + earlier] = held[row];
      if (earlier == 1)
        *next_crowd++ = start | (word >> shift & 15) << 16;
    }
    __syncthreads();

    for (u32 crowd = threadIdx.x; crowd < sums.total >> 16; crowd += THREADS)
      sort_crowd(random, crowds[crowd] % (1 << 16), crowds[crowd] >> 16);
    __syncthreads();
    return true;
  }

private:
  // Sets `starts`, and sums `upper_half` along with them. A word with 16 items or more comes out too low.
  INLINE Prefix<u32> sum_counters(u32 upper_half) {
    u32 before[ITEMS], sum = 0;
    UNROLL
    for (int row = 0; row < ITEMS; row++) {
      const uint4 words = reinterpret_cast<const uint4 *>(counters)[threadIdx.x * (ITEMS / 4) + row / 4];
      before[row] = sum;
      sum += pick(words, row % 4) * 0x11111111 >> 28;
    }
    const Prefix<u32> sums = scan.sum(sum + upper_half);
    const u32 twice = sums.before % (1 << 16) * 0x10001;
    UNROLL
    for (int row = 0; row < ITEMS; row += 4)
      reinterpret_cast<uint2 *>(starts)[threadIdx.x * (ITEMS / 4) + row / 4] = {
          twice + before[row] + (before[row + 1] << 16), twice + before[row + 2] + (before[row + 3] << 16)};
    return sums;
  }

  INLINE void sort_crowd(const Generator &random, u32 start, u32 size) {
    NO_UNROLL
    for (u32 next = start; next < start + size; next++) {
      const Item item = items[next];
      const u32 word = random.word(item, 0);
      u32 at = next;
      NO_UNROLL
      for (; at > start && random.goes_before(item, word, items[at - 1], counters[at - 1]); at--) {
        items[at] = items[at - 1];
        counters[at] = counters[at - 1];
      }
      items[at] = item;
      counters[at] = word;
    }
  }
};

// The way out when an arrangement fails. Of the `count` items that `item_at` gives, it calls `put(rank, item)` for each
// whose first word `is_wanted`, and finds that rank by comparing it with all the others.
template <class ItemAt, class IsWanted, class Put>
INLINE void rank_slowly(const Generator &random, Item count, ItemAt item_at, IsWanted is_wanted, Put put) {
  NO_UNROLL
  for (Item at = threadIdx.x; at < count; at += THREADS) {
    const Item item = item_at(at);
    const u32 word = random.word(item, 0);
    if (!is_wanted(word))
      continue;
    Item rank = 0;
    NO_UNROLL
    for (Item other = 0; other < count; other++)
      rank += other != at && random.goes_before(item_at(other), random.word(item_at(other), 0), item, word);
    put(rank, item);
  }
}
