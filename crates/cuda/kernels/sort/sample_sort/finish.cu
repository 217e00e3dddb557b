// The last trip: each block gathers a group of buckets, sorts it in shared memory, and writes it to its final place.
// With READS_INPUT it is the only trip, and each block's group is a row of the input.
#include "block_sort.cuh"
#include "sort/sample_sort/gather.cuh"

// In a row of the input, a key's index is its place.
constexpr bool HOLDS_VALUES = HAS_PAYLOAD && !(READS_INPUT && HAS_INDICES);

struct Shared {
  union {
    Origins origins;
    SortedPlaces sorted;
  };
  Key keys[CAPACITY];
  alignas(16) Value values[HOLDS_VALUES ? CAPACITY : 1];
};

struct Ranked {
  Key key;
  u32 place;
};

// Writes the group out, given the item that has each rank.
template <class ItemOfRank>
INLINE void store(const Step &step, const Work &work, const Shared &shared, ItemOfRank item_of) {
  bool stores_keys = step.returns_keys || work.finish == Finish::COPY_FOR_OVERFLOW;
  const u32 dropped = READS_INPUT ? step.dropped : 0;
  const bool is_truncated = TRUNCATES && work.finish != Finish::COPY_FOR_OVERFLOW;
  const Range range = is_truncated ? step.kept_part({work.destination, work.count})
                                   : Range{work.destination - Position(blockIdx.x) * dropped, work.count - dropped};
  const Columns to = is_truncated ? step.kept : step.to;
  const Position destination = range.start;
  const u32 count = range.len;
  // Shifting the threads against the ranks makes each warp write whole lines.
  const int first_rank = threadIdx.x - u32(destination % 32);
  Key *keys = to.keys + destination + first_rank;
  SortedValue *values = to.sorted_values() + destination + first_rank;
  constexpr int BATCH = (ITEMS + 3) / 4, STRIDE = BATCH * THREADS;
  NO_UNROLL
  for (int first = first_rank; first < int(count); first += STRIDE, keys += STRIDE, values += STRIDE) {
    // The reads are made unconditional, so that they overlap.
    Ranked items[BATCH];
    Value held[BATCH];
    UNROLL
    for (int i = 0; i < BATCH; i++) {
      items[i] = item_of(min(u32(first + i * THREADS), count - 1));
      if constexpr (HOLDS_VALUES)
        held[i] = shared.values[items[i].place];
#if INDEX_BYTES != 0
      if constexpr (READS_INPUT)
        held[i] = items[i].place;
#endif
    }
    UNROLL
    for (int i = 0; i < BATCH; i++) {
      const bool exists = u32(first + i * THREADS) < count;
      if (exists && stores_keys)
        keys[i * THREADS] = items[i].key;
      if (exists && HAS_PAYLOAD)
        values[i * THREADS] = held[i];
    }
  }
}

constexpr bool COPIES_VALUES = HOLDS_VALUES && can_copy_async<Value>();

// Brings a warp's rows to shared memory, in input order, and returns the images of the thread's keys.
INLINE void load(Image (&images)[ITEMS], Shared &shared, const Step &step, const Work &work, const Gather &gather) {
  Position positions[ITEMS];
  if constexpr (READS_INPUT)
    load_rows(positions, work.count, [&](u64 at) { return work.destination + at; });
  else
    gather.find(positions, shared.origins, work.count);
  Key keys[ITEMS];
  Value values[ITEMS];
  const bool is_narrow = NARROWS_KEYS && work.width == Width::LOW;
  const Key base = is_narrow ? step.parent.segments[work.segment].base : 0;
  if (is_narrow) {
    UNROLL
    for (int row = 0; row < ITEMS; row++)
      keys[row] = step.words_from(work.source).low(positions[row]);
  } else {
    UNROLL
    for (int row = 0; row < ITEMS; row++)
      keys[row] = step.from.keys[positions[row]];
  }
  UNROLL
  for (int row = 0; row < ITEMS; row++) {
    if constexpr (COPIES_VALUES)
      copy_async(shared.values + place(0) + row * 32, step.from.values + positions[row]);
    else if constexpr (HOLDS_VALUES)
      values[row] = step.from.values[positions[row]];
  }
  UNROLL
  for (int row = 0; row < ITEMS; row++) {
    if (is_narrow)
      keys[row] = widened(keys[row], base);
    shared.keys[place(row)] = keys[row];
    if constexpr (HOLDS_VALUES && !COPIES_VALUES)
      shared.values[place(row)] = values[row];
    images[row] = step.order.image(keys[row]);
  }
  if constexpr (COPIES_VALUES)
    await_async_copies();
}

INLINE void finish_group(const Step &step, const Work &work) {
  __shared__ Gather gather;
  __shared__ BlockSort block_sort;
  Shared &shared = shared_memory<Shared>();

  if constexpr (!READS_INPUT)
    gather.locate(shared.origins, work, step.parent);
  Image images[ITEMS] = {};
  if (warp_has_items(work.count))
    load(images, shared, step, work, gather);
  // The sort reuses the origins' memory.
  if constexpr (!READS_INPUT)
    __syncthreads();
  if (READS_INPUT && successor() < gridDim.x)
    prefetch(step.from.keys + successor() * step.roots.row_len, work.count);

  if (!READS_INPUT && work.finish != Finish::SORT)
    return store(step, work, shared, [&](u32 rank) { return Ranked{shared.keys[rank], rank}; });
  const SortOutcome outcome = block_sort.sort(shared.sorted, images, shared.keys, work.count, step.order);
  const Narrowing &narrowing = outcome.narrowing;
  // Shared memory limits this kernel, so rebuilding a key from its tag is cheaper than fetching it from its place.
  if (outcome.tags_hold_distances && step.order.is_invertible(narrowing.image(0), narrowing.image(narrowing.range))) {
    store(step, work, shared, [&](u32 rank) {
      return Ranked{step.order.key(narrowing.image(shared.sorted.tags[rank] >> PLACE_BITS)), shared.sorted[rank]};
    });
  } else {
    store(step, work, shared, [&](u32 rank) { return Ranked{shared.keys[shared.sorted[rank]], shared.sorted[rank]}; });
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) sample_sort_finish(const Step step) {
  await_previous_kernel();
  if constexpr (READS_INPUT) {
    Work row = {Position(blockIdx.x * step.roots.row_len)};
    row.count = step.roots.row_len;
    return finish_group(step, row);
  }
  // Only the device knows how many groups there are, so a fixed set of blocks takes them in turn. While a block works
  // on one, its last thread fetches the next and claims the one after that. The sort has no register to spare for this.
  __shared__ Work fetched[2];
  __shared__ u32 groups, next;
  auto fetch = [&](u32 group) { return group < groups ? step.groups[group] : Work{}; };
  const bool fetches = threadIdx.x == THREADS - 1;
  if (fetches) {
    groups = step.tally->groups;
    fetched[0] = fetch(blockIdx.x);
    next = gridDim.x + blockIdx.x;
  }
  __syncthreads();
  for (u32 turn = 0; fetched[turn].count > 0; turn ^= 1) {
    if (fetches) {
      const u32 taken = next < groups ? atomicAdd(&step.tally->groups_taken, 1) : groups;
      fetched[turn ^ 1] = fetch(next);
      next = 2 * gridDim.x + taken;
    }
    if (!TRUNCATES || fetched[turn].finish == Finish::COPY_FOR_OVERFLOW ||
        step.kept_part({fetched[turn].destination, 1}).len > 0)
      finish_group(step, fetched[turn]);
    __syncthreads();
  }
}
