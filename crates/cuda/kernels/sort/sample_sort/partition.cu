// One trip through memory: each block gathers a tile, groups it by bucket, and writes it back in one piece.
#include "rank.cuh"
#include "sort/sample_sort/gather.cuh"
#include "sort/sample_sort/staging.cuh"

// More lanes than this on one digit make shared-memory atomics slower than ballots.
constexpr int CROWDED_LANES = 8;

struct Shared {
  union {
    Ranker ranker;
    Staging<Key> keys;
  };
  union {
    Origins origins;
    Staging<Value> values;
  };
};

// Finds the buckets of a tile's keys. It lives in shared memory.
union Classifier {
  Curve curve;
  SplitterTree tree;

  // It may include a barrier.
  INLINE void load(const Segment &segment, const Image *table) {
    if (segment.split == Split::EVEN)
      return;
    if (segment.split == Split::SPLITTERS)
      tree.load(table, segment.buckets);
    else if (threadIdx.x < Curve::piece_count(segment.buckets))
      curve.pieces[threadIdx.x] = table[threadIdx.x];
    __syncthreads();
  }

  INLINE void classify(u32 (&buckets)[ITEMS], const Key (&keys)[ITEMS], const Segment &segment,
                       const Order &order) const {
    if (segment.split == Split::SPLITTERS)
      return tree.search(buckets, keys, segment.buckets, order);
    segment.ruler.mark(buckets, keys, order);
    if (segment.split == Split::EVEN) {
      UNROLL
      for (u32 &mark : buckets)
        mark = segment.ruler.part(mark);
    } else {
      UNROLL
      for (u32 &mark : buckets)
        mark = curve.bucket(mark, segment.ruler);
    }
  }
};

INLINE Work work_of_block(const Step &step) {
  if (!READS_INPUT || step.roots.list != nullptr)
    return blockIdx.x < step.level.claims->tiles ? step.level.work[blockIdx.x] : Work{};
  const u32 row = blockIdx.x / step.roots.tiles_per_row;
  const Position len = step.roots.row_len,
                 first = Position(blockIdx.x % step.roots.tiles_per_row) * step.level.tile_len;
  Work work = {row * len + first};
  work.segment = row;
  work.count = min(len - first, Position(step.level.tile_len));
  return work;
}

// Whether this tile must keep the order of its ties, or had better. Includes a barrier.
INLINE bool needs_stable_ranks(const Key (&keys)[ITEMS], u32 first_digit, u32 count, const Order &order) {
  if (HAS_PAYLOAD || !order.is_whole_key)
    return true;
  bool needed = false;
  if (warp_has_items(count)) {
    needed = __popc(lanes_with_same(first_digit)) > CROWDED_LANES;
    UNROLL
    for (Key key : keys)
      needed |= is_non_canonical(key);
  }
  return __syncthreads_or(needed);
}

// Tells the next reader where the buckets start in this tile.
INLINE void publish(StartPair starts, const Level &level, u32 tile, u32 buckets) {
  u32 bucket = 2 * threadIdx.x;
  // The groups read eight starts at a time, so all eight are written.
  if (bucket <= (buckets | 7)) {
    level.start(tile, bucket) = starts;
    level.start(tile, bucket + 1) = starts >> 16;
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) sample_sort_partition(const Step step) {
  __shared__ Gather gather;
  __shared__ Classifier classifier;
  __shared__ BlockScan<u32> scan;
  await_previous_kernel();
  Shared &shared = shared_memory<Shared>();

  const Work work = work_of_block(step);
  const u32 count = work.count;
  if (count == 0)
    return;
  const Segment segment = step.level.segments[work.segment];
  const bool active = warp_has_items(count);

  if constexpr (!READS_INPUT)
    gather.locate(shared.origins, work, step.parent);
  Key keys[ITEMS] = {};
  if (active)
    gather.load(keys, shared.origins, work, [&](u64 at) { return step.from.keys[at]; });
  classifier.load(segment, step.level.splitters(segment));

  u32 ranks[ITEMS] = {};
  if (active) {
    classifier.classify(ranks, keys, segment, step.order);
    pad(ranks, count, [](int) { return PADDING_DIGIT; });
  }

  StartPair starts = count << 16;
  if (segment.buckets == 1) {
    UNROLL
    for (int row = 0; row < ITEMS; row++)
      ranks[row] = place(row);
  } else if (needs_stable_ranks(keys, ranks[0], count, step.order)) {
    starts = shared.ranker.rank_stably(ranks, count, scan);
  } else {
    starts = shared.ranker.rank_loosely(ranks, count, scan);
  }
  publish(starts, step.level, blockIdx.x, segment.buckets);
  __syncthreads();

  // The values are on their way while the keys go out.
  Key *keys_out = step.to.keys + work.destination;
  Value values[ITEMS] = {};
  if (active) {
    permute(shared.keys.items(keys_out), keys, ranks);
    const Position row_start = work.segment * Position(step.roots.row_len);
    if constexpr (HAS_PAYLOAD)
      gather.load(values, shared.origins, work, [&](u64 at) { return step.from.value<READS_INPUT>(at, row_start); });
  }
  finish_staging();
  shared.keys.store(keys_out, count);
  if constexpr (HAS_PAYLOAD) {
    Value *values_out = step.to.values + work.destination;
    if (active)
      permute(shared.values.items(values_out), values, ranks);
    finish_staging();
    shared.values.store(values_out, count);
  }
  await_stores();
}
