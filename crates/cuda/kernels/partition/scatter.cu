// A stable three-way partition by masks, comparisons or expressions. With COUNTS_ONLY, it just adds up the parts'
// lengths.
#include "partition/predicate.cuh"
#include "partition/tile.cuh"

using Tile = PartitionTile<ITEMS, Unsigned<PIECE_BYTES>, ITEM_BYTES / PIECE_BYTES>;
constexpr TestKind KINDS[] = {TestKind(FIRST_KIND), TestKind(SECOND_KIND)};
constexpr bool READS_ITEMS = !COUNTS_ONLY || KINDS[0] != TestKind::MASK || KINDS[1] != TestKind::MASK;

struct Partition {
  RawPredicate tests[2];
  Order order;
  const u8 *items;
  void *parts[3];
  void *indices, *counts;
  LookBack<2> chain; // A lone tile has none.
  u64 *totals;       // Of the first two parts, if they are joined and there are several tiles.
  u64 len;
  u32 are_joined, count_bytes;
};

struct Shared {
  Tile::StagedItems items;
  union {
    Stage<CAPACITY> masks[2];
    Tile::Places places;
  };
};

// One of the two tests, as a block applies it to its tile.
template <int WHICH> struct Test {
  const Partition &partition;
  const Tile &tile;
  const u8 *mask = nullptr;
  Interval interval = {};

  INLINE void stage(Shared &shared) {
    if constexpr (KINDS[WHICH] == TestKind::MASK)
      mask = shared.masks[WHICH].fill(static_cast<const u8 *>(partition.tests[WHICH].array) + tile.first, tile.count);
  }

  INLINE void resolve() {
    if constexpr (KINDS[WHICH] == TestKind::WITHIN)
      interval = partition.tests[WHICH].resolve(partition.order);
  }

  // Whether the item at `place` passes, but for an interval's inversion. Past the tile's end the answer is arbitrary.
  INLINE bool operator()(u32 place) const {
    if constexpr (KINDS[WHICH] == TestKind::MASK) {
      return mask[place] != 0;
    } else if constexpr (KINDS[WHICH] == TestKind::WITHIN) {
      const Image image = (KEY_IS_BOOL ? partition.order : partition.order.whole())
                              .image(reinterpret_cast<const Key *>(tile.items)[place]);
      return image - Image(interval.least) <= Image(interval.span);
    } else {
      return place < tile.count &&
             Expression<WHICH>::test(tile.items + u64(place) * ITEM_BYTES, partition.tests[WHICH].bound);
    }
  }
};

INLINE void write_counts(const Partition &partition, u64 firsts, u64 seconds) {
  const u64 counts[] = {firsts, seconds, partition.len - firsts - seconds};
  UNROLL
  for (int part = 0; part < 3; part++) {
    if (partition.count_bytes == 4)
      static_cast<u32 *>(partition.counts)[part] = counts[part];
    else
      static_cast<u64 *>(partition.counts)[part] = counts[part];
  }
}

INLINE void write_share(const Partition &partition, const Tile &tile, int part, Share share) {
  // If the input was changed since it was counted, this keeps the damage within the output.
  share.count = min(u64(share.count), partition.len - min(share.start, partition.len));
  tile.write(partition.parts[part], share);
#if INDEX_BYTES != 0
  Unsigned<INDEX_BYTES> *indices = static_cast<Unsigned<INDEX_BYTES> *>(partition.indices) + share.start;
  for_each_aligned(indices, share.count, [&](int at) { indices[at] = tile.first + share.places[at]; });
#endif
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
    partition_scatter(const __grid_constant__ Partition partition) {
  await_previous_kernel();
  Shared &shared = shared_memory<Shared>();

  Tile tile(COUNTS_ONLY || gridDim.x == 1 ? blockIdx.x : partition.chain.claim_tile(), partition.items, partition.len);
  Test<0> first = {partition, tile};
  Test<1> second = {partition, tile};
  if constexpr (READS_ITEMS)
    tile.stage(shared.items);
  first.stage(shared), second.stage(shared);
  if constexpr (!COUNTS_ONLY)
    tile.prefetch_later(partition.items);
  await_stages();

  u32 members[2];
  first.resolve(), second.resolve();
  tile.test(members, first, second);
  members[0] ^= -first.interval.is_inverted, members[1] ^= -second.interval.is_inverted;
  if constexpr (COUNTS_ONLY) {
    const u32 counts = tile.rank(members).total;
    if (threadIdx.x < 2)
      atomicAdd(&partition.totals[threadIdx.x], u64(threadIdx.x == 0 ? counts & 0xffff : counts >> 16));
    return;
  }

  Share shares[3];
  tile.find_shares(shares, members, shared.places, partition.chain,
                   [&](u64 firsts, u64 seconds) { write_counts(partition, firsts, seconds); });
  write_share(partition, tile, 0, shares[0]);
  if (partition.are_joined) {
    const u64 *totals = partition.totals;
    const u64 firsts = totals != nullptr ? totals[0] : shares[0].count;
    shares[1].start += firsts;
    shares[2].start += firsts + (totals != nullptr ? totals[1] : shares[1].count);
  }
  write_share(partition, tile, 1, shares[1]);
  write_share(partition, tile, 2, shares[2]);
}
