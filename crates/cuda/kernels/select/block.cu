// Top-k for k up to a few thousand: each block reads a row once, keeps what a bound admits in shared memory, and ranks
// the best.
//
// Rows that are few or very long are cut into parts. Side by side, the parts' results have their ties in input order,
// so they are a shorter row with the same top k, which another launch takes.
#include "packs.cuh"
#include "select/finalists.cuh"

struct Select {
  Order order;
  Source source;
  const SortedValue *origins; // The index of each item of the source, unless that is the input.
  Columns to;
  Sample sample; // It is empty if a block can hold its whole part.
  u32 k, parts, part_len;
  u32 longer_parts; // The first this many have one more item.
};

constexpr int MAX_CANDIDATES = HELD * THREADS;
// This many more than k may be ranked, which mostly saves a second histogram.
constexpr int SPARE_FINALISTS = 32;

struct Shared {
  union {
    TagList<MAX_CANDIDATES> candidates;
    Finalists<2 * THREADS + SPARE_FINALISTS> finalists;
  };
  Selector selector;
  u32 candidate_count, finalist_count;

  // The count goes on past the list's room.
  INLINE void put_candidate(u32 at, Tag<u32> tag) {
    if (at < MAX_CANDIDATES)
      candidates.set(at, tag);
  }
};

// A bit for each key that `bound` admits. Ties go by the pack's first place, which admits just a few more.
INLINE u32 test_pack(const Pack &pack, u32 place, const Order &order, Tag<u32> bound) {
  const bool excludes_ties = place > bound.place;
  u32 admitted = 0;
  UNROLL
  for (int i = 0; i < PACK_LEN; i++)
    if (order.image(pack[i]) <= bound.image - excludes_ties)
      admitted |= 1 << i;
  return excludes_ties && bound.image == 0 ? 0 : admitted;
}

INLINE void list_admitted(Shared &shared, const Key *keys, u32 len, const Order &order, Tag<u32> bound) {
  using Bits = Unsigned<(ITEMS * PACK_LEN > 32) ? 8 : 4>;
  const Packing packing(keys, len);
  const u32 packs = (packing.end - packing.begin) / PACK_LEN;
  NO_UNROLL
  for (u32 first = threadIdx.x; first < packs; first += ITEMS * THREADS) {
    auto place_of = [&](u32 i) { return packing.begin + (first + i * THREADS) * PACK_LEN; };
    Pack loaded[ITEMS];
    UNROLL
    for (int i = 0; i < ITEMS; i++)
      loaded[i] = reinterpret_cast<const Pack *>(keys + packing.begin)[min(first + i * THREADS, packs - 1)];
    Bits admitted = 0;
    UNROLL
    for (int i = 0; i < ITEMS; i++) {
      const Bits bits = test_pack(loaded[i], place_of(i), order, bound);
      admitted |= first + i * THREADS < packs ? bits << i * PACK_LEN : 0;
    }
    if (admitted == 0)
      continue;
    // Registers cannot be indexed, so the few keys that were admitted are read again, from L1.
    for (u32 at = atomicAdd(&shared.candidate_count, __popcll(admitted)); admitted != 0; admitted &= admitted - 1) {
      const u32 bit = lowest_bit(admitted), place = place_of(bit / PACK_LEN) + bit % PACK_LEN;
      shared.put_candidate(at++, {order.image(keys[place]), place});
    }
  }
  packing.for_each_loose([&](u32 place) {
    if (const Image image = order.image(keys[place]); bound.admits(image, place))
      shared.put_candidate(atomicAdd(&shared.candidate_count, 1), {image, place});
  });
}

// Lists at least k. Ends with a barrier.
INLINE void find_candidates(Shared &shared, const Select &select, const Key *keys, u32 len) {
  const Order order = select.order.whole();
  NO_UNROLL
  for (u32 attempt = 0;; attempt++) {
    if (threadIdx.x == 0)
      shared.candidate_count = 0;
    list_admitted(shared, keys, len, order, select.sample.bound(shared.selector, keys, len, order, attempt));
    __syncthreads();
    if (select.k <= shared.candidate_count && shared.candidate_count <= MAX_CANDIDATES)
      return;
    __syncthreads();
  }
}

template <class TagAt> INLINE Tags<u32> hold(u32 count, TagAt tag_at) {
  Tags<u32> tags = {};
  UNROLL
  for (int i = 0; i < HELD; i++) {
    const u32 at = i * THREADS + threadIdx.x;
    const Tag<u32> tag = tag_at(min(at, count - 1));
    tags.images[i] = tag.image, tags.places[i] = tag.place, tags.live |= (at < count) << i;
  }
  return tags;
}

// Lists the best k, or a few more, of the `count` tags that the block holds. Ends with a barrier.
INLINE void find_finalists(Shared &shared, const Tags<u32> &tags, u32 count, u32 k) {
  if (threadIdx.x == 0)
    shared.finalist_count = 0;
  __syncthreads();
  const bool are_few = count <= k + SPARE_FINALISTS;
  const Tag<u32> bound = are_few ? Tag<u32>::last() : shared.selector.bound(tags, k, SPARE_FINALISTS);
  UNROLL
  for (int i = 0; i < HELD; i++)
    if ((tags.live >> i & 1) && bound.admits(tags.images[i], tags.places[i]))
      shared.finalists.tags.set(atomicAdd(&shared.finalist_count, 1), {tags.images[i], tags.places[i]});
  __syncthreads();
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) select_block(const Select select) {
  await_previous_kernel();
  Shared &shared = shared_memory<Shared>();
  const Order order = select.order.whole();
  const u32 row = blockIdx.x / select.parts, part = blockIdx.x % select.parts;
  const u64 start = u64(part) * select.part_len + min(part, select.longer_parts);
  const u32 len = select.part_len + (part < select.longer_parts);
  const Key *keys = select.source.row(row) + start;

  const bool is_sampled = select.sample.bits > 0;
  if (is_sampled)
    find_candidates(shared, select, keys, len);
  const u32 count = is_sampled ? shared.candidate_count : len;
  const Tags<u32> tags = is_sampled ? hold(count, [&](u32 at) { return shared.candidates[at]; })
                                    : hold(count, [&](u32 at) { return Tag<u32>{order.image(keys[at]), at}; });
  find_finalists(shared, tags, count, select.k);
  shared.finalists.for_each_rank(shared.finalist_count, [&](Tag<u32> tag, u32 rank) {
    if (rank >= select.k)
      return;
    const u64 column = start + tag.place, at = u64(blockIdx.x) * select.k + rank;
    // By now the key itself has mostly left the cache.
    const bool is_rebuilt = !KEY_IS_BOOL && order.is_invertible(tag.image, tag.image);
    select.to.keys[at] = is_rebuilt ? order.key(tag.image) : keys[tag.place];
    select.to.sorted_values()[at] =
        select.origins == nullptr ? column : select.origins[row * select.source.len + column];
  });
}
