// Prepares a level, with one block for each of its segments: cuts the segment into tiles, draws a sample of its keys,
// and chooses from that how to split it into buckets.
#include "sort/sample_sort/choose.cuh"

// A bucket's runs are searched a batch at a time, with this many read by each thread.
constexpr int RUNS_PER_THREAD = ITEMS < 8 ? ITEMS : 8;
constexpr u32 RUN_BATCH = THREADS * RUNS_PER_THREAD;

struct Shared {
  union {
    Position positions[CAPACITY];
    Chooser chooser;
  };
  union {
    u32 items_before[RUN_BATCH];
    Key keys[CAPACITY];
  };
};

// One item from each stretch of the segment. Each call, or captured graph, has its own random seed, so no input can be
// built to fool it.
struct Sample {
  Position stretch;
  u32 count;
  u64 seed;

  INLINE Sample(Position len, Position least_stretch, u64 seed)
      : stretch(max(least_stretch, divide_up<Position>(len, CAPACITY))), count(len / stretch), seed(seed) {}

  // Which item of the segment is number `index` of the sample.
  INLINE Position item(u32 index) const {
    u64 random = (seed + index) * 0x9e3779b97f4a7c15;
    random = (random ^ random >> 32) * 0xbf58476d1ce4e5b9;
    return index * stretch + Position(__umul64hi(random, stretch));
  }
};

// The segment that is one bucket of a segment of the level before.
INLINE Segment inherit(const Step &step, const Segment &parent, u32 bucket) {
  __shared__ BlockScan<Position> scans[2];
  Position start = 0, end = 0;
  auto run_in = [&](u32 tile) {
    return uint2{step.parent.start(parent.first_tile + tile, bucket),
                 step.parent.start(parent.first_tile + tile, bucket + 1)};
  };
  for_each_in_batches<16>(threadIdx.x, step.parent.tiles(parent), THREADS, run_in, [&](uint2 run) {
    start += run.x;
    end += run.y;
  });
  Segment segment = {parent.start + scans[0].sum(start).total, scans[1].sum(end - start).total};
  segment.is_constant = step.parent.is_constant(parent, bucket, step.order);
  if (NARROWS_KEYS && parent.width_of(bucket) == Width::LOW) {
    segment.width = Width::LOW;
    segment.base = parent.base;
  }
  return segment;
}

INLINE Segment root(const Roots &roots) {
  if (roots.list == nullptr)
    return {Position(blockIdx.x * roots.row_len), Position(roots.row_len)};
  const Range range = blockIdx.x < *roots.list_len ? roots.list[blockIdx.x] : Range{};
  return {range.start, range.len};
}

// The tiles that a segment keeps for the next level. Its buckets have theirs in order, so that neighbours are gathered
// at the same time, and the sectors that they share are read from memory once.
INLINE u32 tiles_before_child(Position offset, u32 bucket, const Level &level) {
  return offset / level.tile_len + bucket;
}

// Rows all take as much of the tables, so each knows its own part. The first also starts the sort's counters.
INLINE void claim_as_row(Segment &segment, const Step &step, u32 buckets) {
  const u32 child_tiles = tiles_before_child(segment.len, buckets, step.level);
  segment.first_tile = blockIdx.x * step.roots.tiles_per_row;
  segment.first_bucket = blockIdx.x * buckets;
  segment.first_child_tile = blockIdx.x * child_tiles;
  if (blockIdx.x == 0 && threadIdx.x < MAX_LEVELS)
    step.tally->claims[threadIdx.x] = {threadIdx.x == 1 ? gridDim.x * child_tiles : 0,
                                       threadIdx.x == 0 ? gridDim.x * buckets : 0};
  if (blockIdx.x == 0 && threadIdx.x == 0)
    step.tally->groups = step.tally->groups_taken = step.tally->overflows = 0;
}

// Takes room in the tables. Only a root needs tiles. Includes a barrier.
INLINE void claim(Segment &segment, const Level &level, u32 buckets) {
  __shared__ u32 first_tile, first_bucket, first_child_tile;
  if (threadIdx.x == 0) {
    const u32 tile = READS_INPUT ? atomicAdd(&level.claims->tiles, level.tiles(segment)) : segment.first_tile;
    const u32 bucket = atomicAdd(&level.claims->buckets, buckets);
    first_child_tile =
        level.is_last() ? 0 : atomicAdd(&level.claims[1].tiles, tiles_before_child(segment.len, buckets, level));
    first_tile = tile;
    first_bucket = bucket;
  }
  __syncthreads();
  segment.first_tile = first_tile;
  segment.first_bucket = first_bucket;
  segment.first_child_tile = first_child_tile;
}

// Describes the segment's tiles but for their sources. Of those that it has room for, the last may be empty.
INLINE void describe_tiles(const Segment &segment, const Level &level, u32 room, u32 parent_bucket, Width width) {
  for (u32 tile = threadIdx.x; tile < room; tile += THREADS) {
    const Position first = min(Position(tile) * level.tile_len, segment.len);
    Work work = {segment.start + first};
    work.segment = blockIdx.x;
    work.first_bucket = parent_bucket;
    work.end_bucket = parent_bucket + 1;
    work.width = width;
    work.count = min(segment.len - first, Position(level.tile_len));
    level.work[segment.first_tile + tile] = work;
  }
}

// Sets `items_before` for a batch of the bucket's runs, and returns how many items they hold. Ends with a barrier.
INLINE u32 index_runs(u32 *items_before, const Level &level, u32 first_tile, u32 tiles, u32 bucket) {
  __shared__ BlockScan<u32> scan;
  u32 lens[RUNS_PER_THREAD], total = 0;
  UNROLL
  for (int i = 0; i < RUNS_PER_THREAD; i++) {
    u32 run = threadIdx.x * RUNS_PER_THREAD + i, tile = first_tile + min(run, tiles - 1);
    u32 len = level.start(tile, bucket + 1) - level.start(tile, bucket);
    total += lens[i] = run < tiles ? len : 0;
  }
  Prefix<u32> prefix = scan.sum(total);
  UNROLL
  for (int i = 0; i < RUNS_PER_THREAD; i++) {
    items_before[threadIdx.x * RUNS_PER_THREAD + i] = prefix.before;
    prefix.before += lens[i];
  }
  __syncthreads();
  return prefix.total;
}

// Finds where each tile of the segment starts and ends among the parent's runs, and where the sampled items lie.
INLINE void locate(const Step &step, const Segment &segment, const Segment parent, u32 bucket, const Sample &sample,
                   Shared &shared) {
  Work *work = step.level.work + segment.first_tile;
  const Position tile_len = step.level.tile_len;
  const u32 runs = step.parent.tiles(parent);
  u32 next_tile = threadIdx.x, next_sample = threadIdx.x;
  Position seen = 0;
  NO_UNROLL
  for (u32 batch = 0; batch < runs && seen < segment.len; batch += RUN_BATCH) {
    const u32 first_tile = parent.first_tile + batch, last_run = min(runs - batch, RUN_BATCH) - 1;
    const Position source = parent.start + batch * tile_len;
    const Position end = seen + index_runs(shared.items_before, step.parent, first_tile, last_run + 1, bucket);
    for (; next_tile * u64(tile_len) < end; next_tile += THREADS) {
      u32 item = next_tile * tile_len - seen, run = last_at_most(shared.items_before, 0, last_run, item);
      work[next_tile].source = source + run * tile_len;
      work[next_tile].first_tile = first_tile + run;
      work[next_tile].skip = item - shared.items_before[run];
    }
    for (; next_sample < sample.count && sample.item(next_sample) < end; next_sample += THREADS) {
      u32 item = sample.item(next_sample) - seen, run = last_at_most(shared.items_before, 0, last_run, item);
      u32 in_tile = step.parent.start(first_tile + run, bucket) + item - shared.items_before[run];
      shared.positions[next_sample] = source + run * tile_len + in_tile;
    }
    seen = end;
    __syncthreads();
  }
  u32 tiles = step.level.tiles(segment), parent_end = parent.first_tile + runs;
  for (u32 tile = threadIdx.x; tile < tiles; tile += THREADS)
    work[tile].tiles = (tile + 1 < tiles ? work[tile + 1].first_tile + 1 : parent_end) - work[tile].first_tile;
}

// The level before wrote the keys at this width.
INLINE void load_sample(Key (&keys)[ITEMS], const Step &step, const Segment &segment, const Segment &parent,
                        Width width, const Sample &sample, const Shared &shared) {
  auto load = [&](auto key_at) {
    UNROLL
    for (int row = 0; row < ITEMS; row++)
      if (place(row) < sample.count)
        keys[row] = key_at(READS_INPUT ? segment.start + sample.item(place(row)) : shared.positions[place(row)]);
  };
  const Words words = step.words_from(parent.start);
  if (!NARROWS_KEYS || width == Width::WHOLE)
    load([&](Position at) { return step.from.keys[at]; });
  else if (width == Width::LOW)
    load([&](Position at) { return widened(words.low(at), parent.base); });
  else
    load([&](Position at) { return joined(words.high(at, parent.start + parent.len), words.low(at)); });
}

// The last level is never SPLIT, because a group may join an end bucket to others.
INLINE void choose_width(Segment &segment, const Step &step) {
  const auto [least, greatest] = segment.ruler.images;
  if (segment.width == Width::WHOLE && !step.level.is_last() && step.order.is_whole_key && greatest - least <= ~0u) {
    segment.width = Width::SPLIT;
    segment.base = step.order.key(step.order.is_descending() ? greatest : least);
  }
}

INLINE void choose_split(Segment &segment, const Step &step, const Key (&keys)[ITEMS], u32 count, u32 uneven_buckets,
                         Shared &shared) {
  UNROLL
  for (int row = 0; row < ITEMS; row++)
    shared.keys[place(row)] = keys[row];
  shared.chooser.choose(segment, keys, shared.keys, count, uneven_buckets, step);
  if (NARROWS_KEYS)
    choose_width(segment, step);
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) sample_sort_plan(const Step step) {
  await_previous_kernel();
  Shared &shared = shared_memory<Shared>();
  const Level &level = step.level;

  // The host launches a block for every segment that there could be. The spare ones get an empty one.
  Segment segment = {}, parent = {};
  u32 bucket = 0;
  if constexpr (READS_INPUT) {
    segment = root(step.roots);
  } else if (blockIdx.x < step.parent.claims->buckets) {
    parent = step.parent_of(blockIdx.x);
    bucket = blockIdx.x - parent.first_bucket;
    segment = inherit(step, parent, bucket);
    const Position offset = segment.start - parent.start;
    const u32 before = tiles_before_child(offset, bucket, level);
    segment.first_tile = parent.first_child_tile + before;
    describe_tiles(segment, level, tiles_before_child(offset + segment.len, bucket + 1, level) - before, bucket,
                   parent.width_of(bucket));
  }

  if (segment.len > 0) {
    // Even buckets fill a share best if a whole number of them make one. Uneven ones do so if they are short.
    u64 shares = divide_up(u64(segment.len), level.share_len), most = level.max_buckets;
    u64 whole_per_share = min(max(most / shares, 2ull), u64(level.buckets_per_share));
    bool splits = !segment.is_constant && shares > 1;
    segment.buckets = splits ? min(shares * whole_per_share, most) : 1;
    const u32 uneven_buckets = splits ? min(shares * level.buckets_per_share, most) : 1;
    if (READS_INPUT && step.roots.list == nullptr) {
      claim_as_row(segment, step, uneven_buckets);
    } else {
      claim(segment, level, uneven_buckets);
      if constexpr (READS_INPUT)
        describe_tiles(segment, level, level.tiles(segment), 0, Width::WHOLE);
    }
    if (!level.is_last())
      for (u32 own = threadIdx.x; own < segment.buckets; own += THREADS)
        level.owners[segment.first_bucket + own] = blockIdx.x;

    Sample sample(segment.len, splits ? level.sample_stretch : segment.len, step.seed + blockIdx.x * CAPACITY);
    if constexpr (!READS_INPUT)
      locate(step, segment, parent, bucket, sample, shared);
    if (splits) {
      Key keys[ITEMS] = {};
      load_sample(keys, step, segment, parent, parent.width_of(bucket), sample, shared);
      choose_split(segment, step, keys, sample.count, uneven_buckets, shared);
    }
  }
  if (threadIdx.x == 0)
    level.segments[blockIdx.x] = segment;
}
