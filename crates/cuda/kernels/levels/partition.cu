// One trip through memory: each block gathers a tile, groups it by bucket, and writes it back in one piece.
#include "levels/gather.cuh"
#include "levels/staging.cuh"
#include "rank.cuh"

// More lanes than this on one digit make shared-memory atomics slower than ballots.
constexpr int CROWDED_LANES = 8;
// Searches that advance together, to hide the latency of shared memory.
constexpr int SEARCH_BATCH = 4;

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

// A segment's splitters as a binary tree in heap order, where the top six levels have no bank conflicts.
struct SplitterTree {
  Image nodes[RADIX];

  INLINE void load(const Image *splitters, u32 buckets) {
    int depth = bit_length(buckets - 1);
    for (u32 node = threadIdx.x + 1; node < 1u << depth; node += THREADS) {
      u32 index = ((2 * node + 1) << (depth - bit_length(node))) - (1u << depth) - 1;
      nodes[node] = index + 1 < buckets ? splitters[index] : ~Image(0);
    }
  }

  INLINE void search(u32 (&found)[ITEMS], const Key (&keys)[ITEMS], u32 buckets, const Order &order) const {
    int depth = bit_length(buckets - 1);
    UNROLL
    for (int first = 0; first < ITEMS; first += SEARCH_BATCH) {
      int batch = min(SEARCH_BATCH, ITEMS - first);
      Image images[SEARCH_BATCH];
      u32 offsets[SEARCH_BATCH]; // In bytes, which saves a multiplication at each step.
      UNROLL
      for (int i = 0; i < batch; i++) {
        images[i] = order.image(keys[first + i]);
        offsets[i] = (images[i] >= nodes[1] ? 3 : 2) * sizeof(Image);
      }
      NO_UNROLL
      for (int step = 1; step < depth; step++) {
        UNROLL
        for (int i = 0; i < batch; i++) {
          Image splitter = *reinterpret_cast<const Image *>(reinterpret_cast<const u8 *>(nodes) + offsets[i]);
          offsets[i] = 2 * offsets[i] + (images[i] >= splitter ? u32(sizeof(Image)) : 0);
        }
      }
      UNROLL
      for (int i = 0; i < batch; i++)
        found[first + i] = min(offsets[i] / u32(sizeof(Image)) - (1u << depth), buckets - 1);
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
      needed |= has_twin(key);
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

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) partition(const Step step) {
  __shared__ Gather gather;
  __shared__ SplitterTree tree;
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
  if (segment.has_splitters) {
    tree.load(step.level.splitters(segment), segment.buckets);
    __syncthreads();
  }

  u32 ranks[ITEMS] = {};
  if (active) {
    if (segment.has_splitters) {
      tree.search(ranks, keys, segment.buckets, step.order);
    } else {
      UNROLL
      for (int row = 0; row < ITEMS; row++)
        ranks[row] = segment.even_bucket(step.order.image(keys[row]));
    }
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
