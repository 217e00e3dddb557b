// Sorts the ties that are still out of order, by a merge sort in which each slice finds its own place in the other run.
//
// Only the device knows how many passes that takes, so they all run in this one kernel. Blocks take tiles in order and
// wait only for earlier ones, which have started. So it cannot hang, however few blocks the GPU has room for.
#include "slices/comparison.cuh"

// Two neighbouring runs, from `start` to `end`, and an item of one.
struct Merge {
  Position start, middle, end, at;
};

struct FindPlace {
  const GroupArgs &args;
  const Position *from;

  template <class Compare> INLINE Position operator()(Compare compare, Merge merge) const {
    // Other blocks wrote these during this kernel, so L1 must not serve them.
    auto row = [&](Position at) { return args.clamped(__ldcg(from + at)); };
    const bool is_left = merge.at < merge.middle;
    Position low = is_left ? merge.middle : merge.start, high = is_left ? merge.end : merge.middle;
    const Position own = row(merge.at);
    // The first probe is of where the runs meet, since a long tie is often mostly in order.
    NO_UNROLL
    for (Position probe = is_left ? low : high - 1; low < high; probe = low + (high - low) / 2) {
      const bool is_inverted = compare(is_left ? own : row(probe), is_left ? row(probe) : own) == Verdict::GREATER;
      if (is_inverted == is_left)
        low = probe + 1;
      else
        high = probe;
    }
    return merge.at + low - merge.middle;
  }
};

INLINE bool bit_at(u32 word, u64 index) { return word >> index % 32 & 1; }

INLINE void note_tie(const GroupArgs &args, u64 at) {
  const Position tie = args.groups.around(at);
  u32 *word = args.slices.unsorted_ties + tie / 32;
  if (!bit_at(__ldcg(word), tie)) {
    atomicOr(word, 1u << tie % 32);
    const u64 len = args.groups.list[tie + 1] - args.groups.list[tie];
    if (len > __ldcg(&args.state->max_tie_len))
      atomicMax(&args.state->max_tie_len, len);
  }
}

// Merges runs of 2^`pass`. The whole warp calls it.
INLINE void merge_runs(const GroupArgs &args, u32 pass, u64 at, bool is_own) {
  const Position tie = is_own ? args.groups.around(at) : 0;
  const bool is_unsorted = is_own && bit_at(__ldcg(args.slices.unsorted_ties + tie / 32), tie);
  Merge merge = {};
  if (is_unsorted) {
    const u64 first = args.groups.list[tie], end = args.groups.list[tie + 1], run = u64(1) << pass;
    const u64 start = at - (at - first) % (2 * run);
    merge = {Position(start), Position(min(start + run, end)), Position(min(start + 2 * run, end)), Position(at)};
  }
  Position *buffers[] = {args.positions, args.slices.spare_order};
  const Position *from = pass % 2 == 0 ? buffers[0] : buffers[1];
  const Position place = perform(args, args.state->first_column, is_unsorted, merge, FindPlace{args, from});
  if (is_unsorted)
    (pass % 2 == 0 ? buffers[1] : buffers[0])[place] = __ldcg(from + at);
}

// Returns the next ticket, once all those of earlier phases are done, or ~0 if there is no more to do. Phase 0 finds
// the ties, and an even number of passes leaves them where they were.
INLINE u32 next_ticket(State &state, u32 tiles) {
  auto await = [&](u32 phases) {
    while (*static_cast<volatile u32 *>(&state.merges_done) < phases * tiles)
      __nanosleep(100);
    __threadfence();
  };
  const u32 ticket = atomicAdd(&state.merge_tickets, 1), phase = ticket / tiles;
  if (phase == 0)
    return ticket;
  await(1);
  if (phase > (bit_length(__ldcg(&state.max_tie_len) - 1) + 1) / 2 * 2)
    return ~0u;
  await(phase);
  return ticket;
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) slices_untie(const GroupArgs args) {
  __shared__ u32 ticket;
  if (!args.begin())
    return;
  // A tile is every `tiles`th stretch of the array, so that a long tie is spread over all of them.
  const u32 tiles = gridDim.x, rows_per_warp = args.slices.rows_per_warp;
  const u64 step = u64(tiles) * WARPS * rows_per_warp;
  while (true) {
    if (threadIdx.x == 0)
      ticket = next_ticket(*args.state, tiles);
    __syncthreads();
    if (ticket == ~0u)
      return;
    const u32 phase = ticket / tiles;
    NO_UNROLL
    for (u64 first = u64(ticket % tiles * WARPS + warp()) * rows_per_warp; first < args.len; first += step) {
      const u64 at = first + lane();
      const bool is_own = lane() < rows_per_warp && at < args.len;
      if (phase > 0)
        merge_runs(args, phase - 1, at, is_own);
      else if (is_own && bit_at(args.slices.inverted[at / 32], at))
        note_tie(args, at);
    }
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0)
      atomicAdd(&args.state->merges_done, 1);
  }
}
