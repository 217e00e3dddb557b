// Finds where each place of a block's work lies among the runs that the level before wrote.
#pragma once
#include "level.cuh"
#include "reduce.cuh"

// For each place that starts a run or a row: its position in the source, less the place. Other entries are unused.
using Origins = Position[CAPACITY];

// It lives in shared memory.
class Gather {
public:
  // Ends with a barrier.
  INLINE void locate(Origins &origins, const Work &work, const Level &parent) {
    if (threadIdx.x < CAPACITY / 32)
      run_heads[threadIdx.x] = threadIdx.x == work.count / 32 ? 1 | 1u << work.count % 32 : 1;
    // The padding reads the array's first items, which always exist.
    u32 padding = max((work.count / 32 + threadIdx.x) * 32, u32(work.count));
    if (threadIdx.x < ITEMS && padding < CAPACITY)
      origins[padding] = -Position(padding);
    Position seen = 0, end = work.skip + work.count;
    NO_UNROLL for (u32 batch = 0; batch < work.tiles && seen < end; batch += THREADS) {
      u32 tile = batch + threadIdx.x, start = 0, len = 0;
      if (tile < work.tiles) {
        const u16 *starts = parent.starts(work.first_tile + tile);
        start = starts[work.first_bucket];
        len = starts[work.end_bucket] - start;
      }
      Prefix<u32> prefix = scan.sum(len);
      Position run_begin = seen + prefix.before;
      Position kept_begin = max(run_begin, work.skip), kept_end = min(run_begin + len, end);
      if (kept_begin < kept_end) {
        Position origin = work.source + Position(tile) * parent.tile_len + start - run_begin + work.skip;
        u32 head = kept_begin - work.skip, tail = kept_end - work.skip;
        atomicOr(&run_heads[head / 32], 1u << head % 32);
        NO_UNROLL for (u32 at = head; at < tail; at = (at | 31) + 1)
          origins[at] = origin;
      }
      seen += prefix.total;
      __syncthreads();
    }
  }

  // The source position of the thread's item in `row`.
  INLINE Position position(const Origins &origins, int row) const {
    u32 heads_so_far = run_heads[warp() * ITEMS + row] & ~(~1u << lane());
    return (origins + (warp() * ITEMS + row) * 32)[highest_bit(heads_so_far)] + place(row);
  }

private:
  alignas(16) u32 run_heads[CAPACITY / 32];
  BlockScan<u32> scan;
};
