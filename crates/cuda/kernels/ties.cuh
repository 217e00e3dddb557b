// Finishes a sort of tags that had no room for all of their keys' bits.
#pragma once
#include "base.cuh"

// Enough for ten keys on one tag. Keys that are spread out put five on one in about one tile in a thousand.
constexpr int TIE_ROUNDS = 6;
// A tie of more keys than this is unlikely to settle in those rounds, unless it is in order already.
constexpr int LONG_TIE = 8;

// An odd-even transposition sort on whole keys, only where tags tie. Returns false if it gave up.
//
// Each thread has ITEMS consecutive ranks, and `ties` has a bit for each whose tag has the same leading bits as the
// next. `swap_if_greater(i)` orders that pair in shared memory, and says whether it had to. Ends with a barrier.
template <class Swap> INLINE bool settle_ties(u32 ties, Swap swap_if_greater) {
  // One swap settles a lone pair. A pair at either end may be part of a longer tie in the next thread.
  u32 chained = ties & (ties << 1 | ties >> 1 | 1 | 1u << (ITEMS - 1));
  // Keys that really are equal may tie at any length. If a long tie is out of order, more rounds would be wasted.
  u32 long_ties = chained;
  UNROLL
  for (int length = 1; length < LONG_TIE; length *= 2)
    long_ties &= long_ties >> length;
  NO_UNROLL
  for (int round = 0; round < TIE_ROUNDS; round++, ties = chained) {
    u32 swapped = 0;
    NO_UNROLL
    for (int parity = 0; parity < 2; parity++) {
      if (parity == 1)
        __syncthreads();
      for (u32 pairs = ties & 0x55555555u << parity; pairs != 0; pairs &= pairs - 1) {
        int i = lowest_bit(pairs);
        if (swap_if_greater(i))
          swapped |= 1u << i;
      }
    }
    if (!__syncthreads_or(swapped & chained))
      return true;
    if (round == 0 && __syncthreads_or(long_ties != 0 && swapped != 0))
      return false;
  }
  return false;
}
