// Finds where each place of a block's work lies among the runs that the level before wrote.
#pragma once
#include "reduce.cuh"
#include "sort/sample_sort/level.cuh"

// For each place that starts a run or a row: its position in the source, less the place. Other entries are unused.
using Origins = Position[CAPACITY];

static_assert(ITEMS % 2 == 0 && ITEMS <= 32, "rows are looked up two at a time, and one thread clears each");

// It lives in shared memory.
class Gather {
public:
  // Ends with a barrier.
  INLINE void locate(Origins &origins, const Work &work, const Level &parent) {
    if (threadIdx.x < CAPACITY / 32)
      run_heads[threadIdx.x] = 1;
    Position seen = 0, end = work.skip + work.count;
    NO_UNROLL
    for (u32 batch = 0; batch < work.tiles && seen < end; batch += THREADS) {
      u32 tile = batch + threadIdx.x, start = 0, len = 0;
      if (tile < work.tiles) {
        start = parent.start(work.first_tile + tile, work.first_bucket);
        len = parent.start(work.first_tile + tile, work.end_bucket) - start;
      }
      Prefix<u32> prefix = scan.sum(len);
      Position run_begin = seen + prefix.before;
      Position kept_begin = max(run_begin, work.skip), kept_end = min(run_begin + len, end);
      if (batch + warp() * 32 < work.tiles) {
        Position origin = work.source + Position(tile) * parent.tile_len + start - run_begin + work.skip;
        mark_run(origins, kept_begin - work.skip, kept_begin < kept_end ? kept_end - kept_begin : 0, origin);
      }
      seen += prefix.total;
      __syncthreads();
    }
  }

  // The source positions of the thread's items. Finding them all before any load keeps the lookups in flight together.
  // The warp must have items. Its padding repeats the first, since the source may be unwritten outside the runs.
  INLINE void find(Position (&positions)[ITEMS], const Origins &origins, u32 count) const {
    const uint2 *heads = reinterpret_cast<const uint2 *>(run_heads + warp() * ITEMS);
    const u32 first = warp() * (32 * ITEMS);
    const Position *own_origins = origins + first;
    UNROLL
    for (int row = 0; row < ITEMS; row++) {
      u32 heads_so_far = (row % 2 == 0 ? heads[row / 2].x : heads[row / 2].y) & ~(~1u << lane());
      positions[row] = (own_origins + row * 32)[highest_bit(heads_so_far)] + place(0) + row * 32;
    }
    pad(positions, count, [&](int) { return own_origins[0] + first; });
  }

  // Sets each row to `item_at(position)`. The input is in one piece, and needs no `locate`.
  template <class T, class ItemAt>
  INLINE void load(T (&items)[ITEMS], const Origins &origins, const Work &work, ItemAt item_at) const {
    if constexpr (READS_INPUT) {
      load_rows(items, work.count, [&](u64 at) { return item_at(work.destination + at); });
    } else {
      Position positions[ITEMS];
      find(positions, origins, work.count);
      UNROLL
      for (int row = 0; row < ITEMS; row++)
        items[row] = item_at(positions[row]);
    }
  }

private:
  // One thread marks a run of up to this length, and its whole warp a longer one. A warp takes its runs one after
  // another, which pays only when they are so long that a tile has few.
  static constexpr u32 SHORT_RUN = 2048;

  INLINE void mark_run(Origins &origins, u32 head, u32 len, Position origin) {
    u32 tail = head + len;
    if (len > 0) {
      atomicOr(&run_heads[head / 32], 1u << head % 32);
      origins[head] = origin;
    }
    if (len > 0 && len <= SHORT_RUN) {
      NO_UNROLL
      for (u32 at = (head | 31) + 1; at < tail; at += 32)
        origins[at] = origin;
    }
    for (u32 owners = __ballot_sync(ALL_LANES, len > SHORT_RUN); owners != 0; owners &= owners - 1) {
      int owner = lowest_bit(owners);
      u32 run_head = __shfl_sync(ALL_LANES, head, owner), run_tail = __shfl_sync(ALL_LANES, tail, owner);
      Position run_origin = __shfl_sync(ALL_LANES, origin, owner);
      NO_UNROLL
      for (u32 at = (run_head | 31) + 1 + 32 * lane(); at < run_tail; at += 32 * 32)
        origins[at] = run_origin;
    }
  }

  alignas(16) u32 run_heads[CAPACITY / 32];
  BlockScan<u32> scan;
};
