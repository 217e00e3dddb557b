// Finishes a sort of tags that had no room for all of their keys' bits.
#pragma once
#include "base.cuh"

// A round moves a key by two places. Spread-out keys need three at most, and a stray among a common key's many more.
constexpr int TIE_ROUNDS = 64;
// A thread that swaps this often in a round is in a long tie of many different keys, which rounds would not settle.
constexpr int BUSY_SWAPS = ITEMS / 3 + 1, ROUNDS_BETWEEN_CHECKS = 4;

// An odd-even transposition sort on whole keys, only where tags tie. Returns false if it gave up.
//
// Each thread has ITEMS consecutive ranks, and `ties` has a bit for each whose tag has the same leading bits as the
// next. `swap_if_greater(i)` orders that pair in shared memory, and says whether it had to. Ends with a barrier.
template <class Swap> INLINE bool settle_ties(u32 ties, Swap swap_if_greater) {
  // A swap can upset only the pairs beside it. At either end, those belong to other threads.
  constexpr u32 ENDS = 1 | 1u << (ITEMS - 1);
  const u32 chained = ties & (ties << 1 | ties >> 1 | ENDS);
  u32 doubtful = ties;
  NO_UNROLL
  for (int round = 1; round <= TIE_ROUNDS; round++) {
    u32 swapped, swaps = 0;
    NO_UNROLL
    for (int parity = 0; parity < 2; parity++) {
      if (parity == 1)
        __syncthreads();
      const u32 turn = 0x55555555u << parity;
      swapped = 0;
      for (u32 pairs = doubtful & turn; pairs != 0; pairs &= pairs - 1) {
        int i = lowest_bit(pairs);
        if (swap_if_greater(i))
          swapped |= 1u << i;
      }
      doubtful = (doubtful & ~turn) | (ties & (swapped << 1 | swapped >> 1 | ENDS));
      swaps += __popc(swapped);
    }
    if (!__syncthreads_or(swapped & chained))
      return true;
    if (round % ROUNDS_BETWEEN_CHECKS == 2 && __syncthreads_or(swaps >= BUSY_SWAPS))
      return false;
  }
  return false;
}
