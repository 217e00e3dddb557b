// Moves each item to its place in its line, which is the number of keys that go before it. A search in each sorted run
// counts those. Neighbouring lanes hold neighbouring keys, so their searches mostly read the same words.
#include "packs.cuh"
#include "sort/merge/runs.cuh"

struct Merge {
  Order order;
  Lines lines;
  Columns unsorted; // Where the lines are that were too short to be cut.
  Columns runs, to; // Keys that were declined are null.
  const Image *images;
  u32 max_run_len, max_counted_len;
  u32 team_bits;
  u32 dropped; // The last items of each sorted row, which a top-k does not write.
};

// Neighbouring lanes that share the work for one item, where there are too few items to fill the device.
struct Team {
  u32 size, member;

  INLINE u32 sum(u32 x) const {
    for (u32 distance = 1; distance < size; distance *= 2)
      x += __shfl_xor_sync(ALL_LANES, x, distance);
    return x;
  }
};

INLINE u32 rank_by_counting(const Key *keys, u32 len, u32 own, const Order &order, Team team) {
  const Image image = order.image(keys[own]);
  u32 rank = 0;
  auto count = [&](Key key, u32 place) { rank += goes_before(order.image(key), place, image, own); };
  const Packing packing(keys, len);
  for (u32 loose = team.member; loose < len - (packing.end - packing.begin); loose += team.size) {
    const u32 place = loose < packing.begin ? loose : packing.end + loose - packing.begin;
    count(keys[place], place);
  }
  struct Placed {
    Pack pack;
    u32 place;
  };
  // Warps start at different places, so that they do not all wait for the same lines to reach L1.
  constexpr u32 STARTS = 13;
  const u32 packs = (packing.end - packing.begin) / PACK_LEN,
            start = packs * ((blockIdx.x * WARPS + warp()) % STARTS) / STARTS;
  auto load = [&](u32 step) {
    const u32 place = packing.begin + PACK_LEN * (start + step < packs ? start + step : start + step - packs);
    return Placed{*reinterpret_cast<const Pack *>(keys + place), place};
  };
  for_each_in_batches<ITEMS>(team.member, packs, team.size, load, [&](Placed placed) {
    UNROLL
    for (int at = 0; at < PACK_LEN; at++)
      count(placed.pack[at], placed.place + at);
  });
  return rank;
}

// ITEMS runs are searched at once, to keep that many loads in flight.
INLINE u32 rank_by_searching(const Image *images, const Runs &runs, u32 own, Team team) {
  const Image image = images[own];
  const u32 own_run = own / runs.len;
  u32 rank = team.member == 0 ? own - own_run * runs.len : 0;
  NO_UNROLL
  for (u32 first = team.member * ITEMS; first + 1 < runs.count; first += team.size * ITEMS) {
    // A search ends on the last key that is at most its bound. In a later run, equal keys do not go before.
    int found[ITEMS], last[ITEMS];
    Image bounds[ITEMS];
    auto run_of = [&](int i) { return first + i + (first + i >= own_run); };
    UNROLL
    for (int i = 0; i < ITEMS; i++) {
      found[i] = min(run_of(i), runs.count - 1) * runs.len - 1;
      last[i] = min(found[i] + runs.len, u32(runs.line.len) - 1);
      bounds[i] = image - (run_of(i) > own_run);
    }
    // The steps add up to a whole run's length. In the last run, those that overshoot stop on its last key.
    NO_UNROLL
    for (int left = runs.len, step; left > 0; left -= step) {
      step = (left + 1) / 2;
      UNROLL
      for (int i = 0; i < ITEMS; i++) {
        const int probe = min(found[i] + step, last[i]);
        found[i] = __ldg(images + probe) <= bounds[i] ? probe : found[i];
      }
    }
    UNROLL
    for (int i = 0; i < ITEMS; i++)
      if (run_of(i) < runs.count && bounds[i] <= image)
        rank += found[i] + 1 - run_of(i) * runs.len;
  }
  return rank;
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) merge_runs(const Merge merge) {
  // The network lets this kernel start only once the offsets are ready, so the search among those overlaps it.
  const bool follows_network = merge.lines.len > merge.max_counted_len;
  if (!follows_network)
    await_previous_kernel();
  const u32 thread = blockIdx.x * THREADS + threadIdx.x, item = thread >> merge.team_bits;
  const Team team = {1u << merge.team_bits, thread - (item << merge.team_bits)};
  const Position at = min(item, u32(merge.lines.len) - 1);
  bool is_inside;
  const Range line = merge.lines.around(at, is_inside);
  await_previous_kernel();
  const bool is_counted = line.len <= merge.max_counted_len;
  const Key key = merge.to.keys == nullptr ? 0 : (is_counted ? merge.unsorted : merge.runs).keys[at];
  SortedValue value;
  if constexpr (HAS_PAYLOAD)
    value = is_counted ? SortedValue(merge.unsorted.value<true>(at)) : merge.runs.sorted_values()[at];
#if INDEX_BYTES != 0
  value -= merge.lines.offsets == nullptr ? line.start : 0;
#endif

  const u32 own = at - line.start;
  const u32 rank =
      team.sum(is_counted ? rank_by_counting(merge.unsorted.keys + line.start, line.len, own, merge.order, team)
                          : rank_by_searching(merge.images + line.start, Runs(line, merge.max_run_len), own, team));
  if (item != at || !is_inside || team.member != 0 || rank >= line.len - merge.dropped)
    return;
  const Position start = line.start - (merge.dropped == 0 ? 0 : line.start / line.len * merge.dropped);
  if (merge.to.keys != nullptr)
    merge.to.keys[start + rank] = key;
  if constexpr (HAS_PAYLOAD)
    merge.to.sorted_values()[start + rank] = value;
}
