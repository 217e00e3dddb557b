// Sums counts over all earlier tiles within one kernel, as in Merrill and Garland's "decoupled look-back".
//
// Each tile publishes its own counts at once, and later its running totals. A tile adds up its predecessors' own counts
// until it meets one that has totals, so it never waits for a chain of them.
#pragma once
#include "reduce.cuh"

// The chain's memory starts as zeros.
template <int COUNTERS> struct LookBack {
  using Counts = u64[COUNTERS];

  u32 *tickets;
  Counts *statuses;

  // Tiles are numbered in the order in which their blocks start, so every earlier tile is running or done.
  // Includes a barrier.
  INLINE u32 claim_tile() const {
    __shared__ u32 claimed;
    if (threadIdx.x == 0)
      claimed = atomicAdd(tickets, 1);
    __syncthreads();
    return claimed;
  }

  // One thread calls this as soon as it has the tile's counts.
  INLINE void announce(u32 tile, const Counts &own) const { publish(tile, own, OWN); }

  // One whole warp calls this after that.
  INLINE void sum_before(u32 tile, const Counts &own, Counts &before) const {
    Counts sums = {}, totals;
    // The time goes into waiting for the slowest of the earlier tiles, so reading further back at once gains nothing.
    u32 with_totals = 0;
    for (long long earlier = (long long)tile - 1 - lane(); with_totals == 0; earlier -= 32) {
      Counts words;
      do
        read(words, earlier);
      while (__any_sync(ALL_LANES, kind_of(words) == NOTHING));
      with_totals = __ballot_sync(ALL_LANES, kind_of(words) == TOTALS);
      UNROLL
      for (int i = 0; i < COUNTERS; i++)
        sums[i] += (with_totals & lower_lanes()) == 0 ? words[i] >> KIND_BITS : 0;
    }
    UNROLL
    for (int i = 0; i < COUNTERS; i++) {
      before[i] = warp_reduce<Sum>(sums[i]);
      totals[i] = before[i] + own[i];
    }
    if (lane() == 0)
      publish(tile, totals, TOTALS);
  }

private:
  // Each word carries its kind beside its count, so no fence is needed.
  enum Kind : u32 { NOTHING, OWN, TOTALS };
  static constexpr int KIND_BITS = 2;

  INLINE void publish(u32 tile, const Counts &counts, Kind kind) const {
    UNROLL
    for (int i = 0; i < COUNTERS; i++)
      asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(&statuses[tile][i]), "l"(counts[i] << KIND_BITS | kind));
  }

  INLINE void read(Counts &words, long long tile) const {
    UNROLL
    for (int i = 0; i < COUNTERS; i++) {
      words[i] = TOTALS;
      if (tile >= 0)
        asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(words[i]) : "l"(&statuses[tile][i]));
    }
  }

  // Words of different kinds were caught halfway through a change.
  static INLINE u32 kind_of(const Counts &words) {
    u32 kind = ~0u;
    UNROLL
    for (u64 word : words)
      kind &= word % (1 << KIND_BITS);
    return kind;
  }
};
