// Top-k for a small k: each block reads a row once, keeps what a bound admits in shared memory, and ranks the best.
//
// Rows that are few or very long are cut into parts. Side by side, the parts' results have their ties in input order,
// so they are a shorter row with the same top k, which another launch takes.
#include "packs.cuh"
#include "topk/bound.cuh"

// Rust's `sort/topk/select.rs` mirrors the layout.
struct Select {
  Order order;
  Source source;
  const SortedValue *origins; // The index of each item of the source, unless that is the input.
  Columns to;
  Sample sample; // It is empty if a block can hold its whole part.
  u32 k, parts, part_len;
  u32 longer_parts; // The first this many have one more item.
};

constexpr int MOST_CANDIDATES = HELD * THREADS;
// This many more than k may be ranked, which mostly saves a second histogram.
constexpr int SPARE_FINALISTS = 32;

// Both lists are in no order. This one's count goes on past its room.
struct Candidates {
  u32 places[MOST_CANDIDATES];
  u32 count;

  INLINE void put(u32 at, u32 place) {
    if (at < MOST_CANDIDATES)
      places[at] = place;
  }
};

struct Finalists {
  Image images[THREADS];
  u32 places[THREADS];
  u32 count;
};

// A bit for each key that `bound` admits. Ties go by the pack's first place, which admits just a few more.
INLINE u32 test_pack(const Pack &pack, u32 place, const Order &order, Tag<u32> bound) {
  const bool excludes_ties = place > bound.place;
  u32 admitted = 0;
  UNROLL
  for (int i = 0; i < PACK_LEN; i++)
    if (order.image(pack.keys[i]) <= bound.image - excludes_ties)
      admitted |= 1 << i;
  return excludes_ties && bound.image == 0 ? 0 : admitted;
}

INLINE void list_admitted(Candidates &candidates, const Key *keys, u32 len, const Order &order, Tag<u32> bound) {
  using Bits = Unsigned<(ITEMS * PACK_LEN > 32) ? 8 : 4>;
  const Packing packing(keys, len);
  const u32 packs = (packing.end - packing.begin) / PACK_LEN;
  NO_UNROLL
  for (u32 first = threadIdx.x; first < packs; first += ITEMS * THREADS) {
    auto place_of = [&](u32 i) { return packing.begin + (first + i * THREADS) * PACK_LEN; };
    Pack loaded[ITEMS];
    UNROLL
    for (int i = 0; i < ITEMS; i++)
      loaded[i].bytes = reinterpret_cast<const uint4 *>(keys + packing.begin)[min(first + i * THREADS, packs - 1)];
    Bits admitted = 0;
    UNROLL
    for (int i = 0; i < ITEMS; i++) {
      const Bits bits = test_pack(loaded[i], place_of(i), order, bound);
      admitted |= first + i * THREADS < packs ? bits << i * PACK_LEN : 0;
    }
    if (admitted == 0)
      continue;
    for (u32 at = atomicAdd(&candidates.count, __popcll(admitted)); admitted != 0; admitted &= admitted - 1) {
      const u32 bit = lowest_bit(admitted);
      candidates.put(at++, place_of(bit / PACK_LEN) + bit % PACK_LEN);
    }
  }
  packing.for_each_loose([&](u32 place) {
    if (bound.admits(order.image(keys[place]), place))
      candidates.put(atomicAdd(&candidates.count, 1), place);
  });
}

// Returns their number, which is at least k. Ends with a barrier.
INLINE u32 find_candidates(Candidates &candidates, Selector &selector, const Select &select, const Key *keys, u32 len) {
  const Order order = select.order.whole();
  NO_UNROLL
  for (u32 attempt = 0;; attempt++) {
    if (threadIdx.x == 0)
      candidates.count = 0;
    list_admitted(candidates, keys, len, order, select.sample.bound(selector, keys, len, order, attempt));
    __syncthreads();
    if (select.k <= candidates.count && candidates.count <= MOST_CANDIDATES)
      return candidates.count;
    __syncthreads();
  }
}

// The tags of `count` items, which are listed unless they are the first ones.
INLINE Tags<u32> load_tags(const Key *keys, const u32 *places, u32 count, const Order &order) {
  Tags<u32> tags = {};
  Key loaded[HELD] = {};
  UNROLL
  for (int i = 0; i < HELD; i++) {
    if (const u32 at = i * THREADS + threadIdx.x; at < count) {
      tags.places[i] = places == nullptr ? at : places[at];
      loaded[i] = keys[tags.places[i]];
      tags.live |= 1 << i;
    }
  }
  UNROLL
  for (int i = 0; i < HELD; i++)
    tags.images[i] = order.image(loaded[i]);
  return tags;
}

// Ends with a barrier.
INLINE void find_finalists(Finalists &finalists, Selector &selector, const Tags<u32> &tags, u32 count, u32 k) {
  const Tag<u32> bound = count <= k + SPARE_FINALISTS ? Tag<u32>::last() : selector.bound(tags, k, SPARE_FINALISTS);
  UNROLL
  for (int i = 0; i < HELD; i++) {
    if ((tags.live >> i & 1) && bound.admits(tags.images[i], tags.places[i])) {
      const u32 at = atomicAdd(&finalists.count, 1);
      finalists.images[at] = tags.images[i], finalists.places[at] = tags.places[i];
    }
  }
  __syncthreads();
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) select(const Select select) {
  __shared__ Selector selector;
  __shared__ Candidates candidates;
  __shared__ Finalists finalists;
  if (threadIdx.x == 0)
    finalists.count = 0;
  __syncthreads();
  await_previous_kernel();

  const u32 row = blockIdx.x / select.parts, part = blockIdx.x % select.parts;
  const u64 start = u64(part) * select.part_len + min(part, select.longer_parts);
  const u32 len = select.part_len + (part < select.longer_parts);
  const Key *keys = select.source.row(row) + start;
  const bool is_sampled = select.sample.bits > 0;
  const u32 count = is_sampled ? find_candidates(candidates, selector, select, keys, len) : len;
  const Tags<u32> tags = load_tags(keys, is_sampled ? candidates.places : nullptr, count, select.order.whole());
  find_finalists(finalists, selector, tags, count, select.k);
  if (threadIdx.x >= finalists.count)
    return;

  const Image image = finalists.images[threadIdx.x];
  const u32 place = finalists.places[threadIdx.x];
  const Key key = keys[place];
  const u64 column = start + place;
  const SortedValue index = select.origins == nullptr ? column : select.origins[row * select.source.len + column];
  u32 rank = 0;
  UNROLL_BY(8)
  for (u32 other = 0; other < finalists.count; other++)
    rank += goes_before(finalists.images[other], finalists.places[other], image, place);
  if (const u64 at = u64(blockIdx.x) * select.k + rank; rank < select.k)
    select.to.keys[at] = key, select.to.sorted_values()[at] = index;
}
