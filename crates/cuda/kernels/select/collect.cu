// Each block copies out the candidates of one strip, and pads a share of the row's list. `filter.cuh` explains it.
#include "select/filter.cuh"

// The marks of this many items are read at once. Few are set, so each thread takes four words.
constexpr u32 OWN_ITEMS = 128, STRETCH = OWN_ITEMS * THREADS;
// Their places are listed this many at a time, so that neighbouring threads copy neighbouring candidates.
constexpr u32 LISTED = 16 * THREADS;
static_assert(STRETCH <= 1 << 16, "places are listed in 16 bits");

struct Shared {
  Selector selector;
  BlockScan<Position> totals, earlier;
  BlockScan<u32> ranks;
  u16 places[LISTED];
};

struct Candidate {
  u32 rank, place;
  Key key;
};

// Copies the marked ones of `count` keys, whose first has the index `origin`. Returns their number.
INLINE u32 collect_stretch(Shared &shared, const Key *keys, const u32 *marks, u32 count, u64 origin, Key *to_keys,
                           Position *to_indices) {
  const uint4 own = threadIdx.x * OWN_ITEMS < count ? reinterpret_cast<const uint4 *>(marks)[threadIdx.x] : uint4{};
  u32 words[] = {own.x, own.y, own.z, own.w};
  auto [rank, total] = shared.ranks.sum(__popc(own.x) + __popc(own.y) + __popc(own.z) + __popc(own.w));
  NO_UNROLL
  for (u32 first = 0; first < total; first += LISTED) {
    UNROLL
    for (int i = 0; i < 4; i++)
      for (; words[i] != 0 && rank < first + LISTED; words[i] &= words[i] - 1)
        shared.places[rank++ - first] = threadIdx.x * OWN_ITEMS + 32 * i + lowest_bit(words[i]);
    __syncthreads();
    auto load = [&](u32 at) { return Candidate{first + at, shared.places[at], keys[shared.places[at]]}; };
    for_each_in_batches<4>(threadIdx.x, min(total - first, LISTED), THREADS, load, [&](Candidate candidate) {
      to_keys[candidate.rank] = candidate.key;
      to_indices[candidate.rank] = origin + candidate.place;
    });
    __syncthreads();
  }
  __syncthreads();
  return total;
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) select_collect(const Filter filter) {
  __shared__ Shared shared;
  await_previous_kernel();
  Strip strip(filter);
  Tag<u64> bound = filter.bounds[strip.row];
  Position total = 0, next = 0;
  for (u32 other = threadIdx.x; other < filter.strips; other += THREADS) {
    const u32 count = filter.counts[strip.row * filter.strips + other];
    total += count, next += other < strip.number ? count : 0;
  }
  total = shared.totals.sum(total).total, next = shared.earlier.sum(next).total;

  // If the bound was a bad one, the first block starts the whole row again on its own.
  u32 sharers = filter.strips;
  for (u32 attempt = 1; total < filter.k || total > filter.room; attempt++) {
    if (strip.number > 0)
      return;
    strip.end = filter.source.len, sharers = 1;
    bound = filter.draw_bound(shared.selector, strip.row, attempt);
    total = shared.totals.sum(mark_strip(filter, strip, bound)).total;
  }

  Key *keys = filter.candidates.keys + strip.row * filter.room;
  Position *indices = filter.candidates.values + strip.row * filter.room;
  // No candidate sorts after this key, and the padding loses ties. An extreme key would widen the range of the sort.
  const Key padding = filter.order.whole().key(bound.image);
  for (u64 at = total + u64(strip.number) * THREADS + threadIdx.x; at < filter.room; at += sharers * THREADS)
    keys[at] = padding, indices[at] = 0;
  for (u64 first = strip.start; first < strip.end; first += STRETCH)
    next += collect_stretch(shared, filter.source.row(strip.row) + first, filter.marks_of(strip.row) + first / 32,
                            min(strip.end - first, u64(STRETCH)), first, keys + next, indices + next);
}
