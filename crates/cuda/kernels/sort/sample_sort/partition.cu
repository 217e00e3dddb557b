// One trip through memory: each block gathers a tile, groups it by bucket, and writes it back in one piece.
#include "sort/sample_sort/gather.cuh"
#include "sort/sample_sort/staging.cuh"
#include "sort/stability.cuh"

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
    // A ruler's end need not lie in the last bucket.
    if (NARROWS_KEYS && segment.width == Width::SPLIT) {
      UNROLL
      for (int row = 0; row < ITEMS; row++)
        if (order.whole().image(keys[row]) > segment.ruler.images.greatest)
          buckets[row] = segment.buckets - 1;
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

INLINE void load_keys(Key (&keys)[ITEMS], const Step &step, const Work &work, const Segment &segment,
                      const Gather &gather, const Origins &origins) {
  if (!NARROWS_KEYS || READS_INPUT || work.width == Width::WHOLE)
    return gather.load(keys, origins, work, [&](u64 at) { return step.from.keys[at]; });
  const Words words = step.words_from(work.source);
  u32 low[ITEMS], high[ITEMS];
  gather.load(low, origins, work, [&](u64 at) { return words.low(at); });
  if (work.width == Width::SPLIT) {
    const Segment &parent = step.parent_of(work.segment);
    gather.load(high, origins, work, [&](u64 at) { return words.high(at, parent.start + parent.len); });
  } else {
    UNROLL
    for (int row = 0; row < ITEMS; row++)
      high[row] = high_word(low[row], segment.base);
  }
  UNROLL
  for (int row = 0; row < ITEMS; row++)
    keys[row] = joined(high[row], low[row]);
}

// The ranks between a tile's first and last bucket. It lives in shared memory.
struct InnerRanks {
  u32 first, end;

  INLINE void note(StartPair starts, u32 buckets) {
    if (threadIdx.x == 0)
      first = starts >> 16;
    if (threadIdx.x == (buckets - 1) / 2)
      end = buckets % 2 == 0 ? starts >> 16 : starts & 0xffff;
  }
};

// Stages the low words. The high words that a SPLIT tile needs are few, and go straight to memory.
INLINE void permute_words(Staging<Key> &staging, u32 *destination, const Key (&keys)[ITEMS], const u32 (&ranks)[ITEMS],
                          u32 count, Width width, const InnerRanks &inner) {
  UNROLL
  for (int row = 0; row < ITEMS; row++)
    staging.items(destination)[ranks[row]] = keys[row];
  if (width == Width::SPLIT) {
    const u32 first = inner.first, len = inner.end - first;
    UNROLL
    for (int row = 0; row < ITEMS; row++)
      if (ranks[row] - first >= len && ranks[row] < count)
        destination[count + ranks[row]] = u64(keys[row]) >> 32;
  }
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
  __shared__ InnerRanks inner;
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
    load_keys(keys, step, work, segment, gather, shared.origins);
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
  if constexpr (NARROWS_KEYS)
    inner.note(starts, segment.buckets);
  __syncthreads();

  // The values are on their way while the keys go out.
  Key *keys_out = step.to.keys + work.destination;
  const bool is_narrow = NARROWS_KEYS && segment.width != Width::WHOLE;
  Value values[ITEMS] = {};
  if (active) {
    if (is_narrow)
      permute_words(shared.keys, reinterpret_cast<u32 *>(keys_out), keys, ranks, count, segment.width, inner);
    else
      permute(shared.keys.items(keys_out), keys, ranks);
    const Position row_start = work.segment * Position(step.roots.row_len);
    if constexpr (HAS_PAYLOAD)
      gather.load(values, shared.origins, work, [&](u64 at) { return step.from.value<READS_INPUT>(at, row_start); });
  }
  finish_staging();
  shared.keys.store(keys_out, count * (is_narrow ? sizeof(u32) : sizeof(Key)));
  if constexpr (HAS_PAYLOAD) {
    Value *values_out = step.to.values + work.destination;
    if (active)
      permute(shared.values.items(values_out), values, ranks);
    finish_staging();
    shared.values.store(values_out, count * sizeof(Value));
  }
  await_stores();
}
