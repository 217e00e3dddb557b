// A sorting network for a block's 32-bit words, which sorts each aligned span of 2^k of them on its own.
//
// Every comparison is between two registers of one thread. A thread holds the 32 words whose slots differ in five
// neighbouring bits, and the words go through shared memory when a merge moves on to other bits.
#pragma once
#include "sort/network/grid.cuh"

using Words = u32[ITEMS];

// Batcher's odd-even merge sort, of each 2^`span_bits` of a thread's words.
INLINE void sort_own_words(Words &words, u32 span_bits) {
  UNROLL
  for (int level = 0; level < ITEM_BITS; level++) {
    if (level >= span_bits)
      break;
    UNROLL
    for (int bit = ITEM_BITS - 1; bit >= 0; bit--) {
      UNROLL
      for (int low = 0; low < ITEMS; low++) {
        int high = low + (1 << bit);
        bool is_pair = bit <= level && (low >> bit & 1) == (bit < level) && (low ^ high) >> (level + 1) == 0;
        if (is_pair)
          order_pair(words[low], words[high % ITEMS]);
      }
    }
  }
}

// The steps of a bitonic merge for bits `end - 1` down to FIRST of a word's number within its thread.
template <int FIRST> INLINE void merge_steps(Words &words, u32 end) {
  UNROLL
  for (int bit = ITEM_BITS - 1; bit >= FIRST; bit--) {
    if (bit < end) {
      UNROLL
      for (int low = 0; low < ITEMS; low++)
        if ((low >> bit & 1) == 0)
          order_pair(words[low], words[low | 1 << bit]);
    }
  }
}

// The same steps on the slots in `grid`, for their bits from `end - 1` down to FIRST, which lie in five from LOWEST up.
template <int LOWEST, int FIRST> INLINE void merge_steps(Grid<u32> &grid, u32 end) {
  Words words;
  UNROLL
  for (int i = 0; i < ITEMS; i++)
    words[i] = grid.spaced<LOWEST>(i);
  merge_steps<FIRST - LOWEST>(words, end - LOWEST);
  UNROLL
  for (int i = 0; i < ITEMS; i++)
    grid.spaced<LOWEST>(i) = words[i];
}

// Sorts each span. `words` are those of the thread's own slots, which no other thread may be using in `grid`. A warp
// that `is_uniform` has the same word in all its slots, and so has nothing to do until it merges with another.
INLINE void sort_spans(Words &words, Grid<u32> &grid, u32 span_bits, bool is_uniform) {
  // A bitonic merge wants every other run descending. Those are held inverted, so that all comparisons point one way.
  u32 inversion = 0;
  auto orient_runs = [&](u32 run_bits) {
    u32 wanted = run_bits < span_bits ? -(threadIdx.x >> (run_bits - ITEM_BITS) & 1) : 0;
    u32 change = wanted ^ inversion;
    UNROLL
    for (u32 &word : words)
      word = word * (change | 1) + change;
    inversion = wanted;
  };
  if (!is_uniform) {
    if (span_bits > ITEM_BITS)
      orient_runs(ITEM_BITS);
    sort_own_words(words, span_bits);
  }

  NO_UNROLL
  for (u32 run_bits = (is_uniform ? WARP_SLOT_BITS : ITEM_BITS) + 1; run_bits <= span_bits; run_bits++) {
    orient_runs(run_bits);
    grid.store_own(words);
    if constexpr (WARPS > 1) {
      if (run_bits > WARP_SLOT_BITS) {
        __syncthreads();
        merge_steps<SLOT_BITS - ITEM_BITS, WARP_SLOT_BITS>(grid, run_bits);
        __syncthreads();
      }
    }
    __syncwarp();
    merge_steps<ITEM_BITS, ITEM_BITS>(grid, run_bits);
    __syncwarp();
    grid.load_own(words);
    merge_steps<0>(words, ITEM_BITS);
  }
}
