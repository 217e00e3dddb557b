// Marks the groups and numbers them, in one trip: each word of marks gets the count of those before it. A mark is a
// slot that is in use, or a sorted key that differs from the one before; or else `compare` has set them.
//
// A block spends most of its time waiting for the counts of others. Its keys wait in shared memory, which holds more of
// them than registers do, and it asks L2 for a later tile meanwhile.
#include "slices/groups.cuh"
#include "stage.cuh"

static_assert(32 % ITEMS == 0, "each of a warp's first lanes keeps the word of one row, and warps divide 32 words");

struct Shared {
  // What is compared with the first key of all.
  uint4 nothing;
  // The tile's keys, after the one before them.
  Stage<(1 + CAPACITY) * KEY_BYTES> keys;
};

// The marks of the lane's row. Past the end they are arbitrary.
template <class IsMarked> INLINE u32 vote(IsMarked is_marked) {
  u32 own = 0;
  UNROLL
  for (int row = 0; row < ITEMS; row++)
    if (const u32 marks = __ballot_sync(ALL_LANES, is_marked(row)); lane() == row)
      own = marks;
  return own;
}

// Ends with a barrier. Returns where the thread's key in row 0 is.
INLINE const Key *load_keys(const GroupArgs &args, u64 first, u32 count) {
  const Key *keys = static_cast<const Key *>(args.sorted_keys);
  const u32 before = first > 0;
  const u8 *from = reinterpret_cast<const u8 *>(keys + first - before);
  const u8 *staged = shared_memory<Shared>().keys.fill(from, (before + count) * KEY_BYTES);

  // The tile that starts a quarter of a round from now then finds its keys in the cache.
  if (const u64 later = first + u64(gridDim.x / 4) * CAPACITY; later < args.len)
    prefetch(keys + later, min(args.len - later, u64(CAPACITY)));
  await_stages();
  return reinterpret_cast<const Key *>(staged) + before + place(0);
}

INLINE u32 mark_keys(const GroupArgs &args, const Key *keys) {
  const Order order = args.order.whole();
  return vote([&](int row) {
    const Key key = keys[32 * row], before = keys[32 * row - 1];
    // The images of floats would take twice the instructions.
    if constexpr (KEY_IS_FLOAT)
      return value_of(key) != value_of(before) && (args.separates_nans || !is_nan(key) || !is_nan(before));
    else
      return order.image(key) != order.image(before);
  });
}

// The marks before the thread's. Includes barriers.
INLINE Position count_before(const GroupArgs &args, u32 tile, u32 marks) {
  __shared__ BlockScan<u32> scan;
  __shared__ u64 before_tile;
  const Prefix<u32> prefix = scan.sum(__popc(marks));
  if (args.is_lone())
    return prefix.before;
  if (warp() == 0) {
    u64 own[] = {prefix.total}, before[1];
    if (lane() == 0)
      args.chain.announce(tile, own);
    args.chain.sum_before(tile, own, before);
    if (lane() == 0)
      before_tile = before[0];
  }
  __syncthreads();
  return before_tile + prefix.before;
}

INLINE void write_values(const Results &results, const Key *keys, u32 marks, Position before) {
  Key *values = reinterpret_cast<Key *>(results.values);
  // Between long runs, each lane writes the few values of its own row.
  if (warp_reduce<Greatest>(u32(__popc(marks))) <= 2) {
    for (const Key *row = keys - lane() + 32 * lane(); marks != 0 && before < results.size; marks &= marks - 1)
      values[before++] = row[lowest_bit(marks)];
    return;
  }
  UNROLL
  for (int row = 0; row < ITEMS; row++) {
    const u32 theirs = __shfl_sync(ALL_LANES, marks, row);
    const Position rank = __shfl_sync(ALL_LANES, before, row) + __popc(theirs & lower_lanes());
    if ((theirs >> lane() & 1) && rank < results.size)
      values[rank] = keys[32 * row];
  }
}

INLINE void number_tile(const GroupArgs &args, u32 tile, u64 all) {
  State &state = *args.state;
  const Groups &groups = args.groups;
  const u64 first = u64(tile) * CAPACITY, word = first / 32 + warp() * ITEMS + lane();
  const u32 count = min(all - first, u64(CAPACITY));
  const int left = lane() < ITEMS ? max(int(count - 32 * (warp() * ITEMS + lane())), 0) : 0;
  const bool has_table = state.has_table();

  const Key *keys = args.are_marks_set || has_table ? nullptr : load_keys(args, first, count);
  u32 marks = 0;
  if (args.are_marks_set)
    marks = left > 0 ? groups.marks[word] : 0;
  else if (has_table)
    marks = vote([&](int row) { return args.table.counts[first + min(place(row), count - 1)] != 0; });
  else if (warp_has_items(count))
    marks = mark_keys(args, keys) | (word == 0);
  marks &= __funnelshift_lc(~0u, 0, left);
  const Position before = count_before(args, tile, marks);

  const bool writes_values = args.numbering_emits && !has_table;
  if (left > 0)
    groups.counted[word] = {marks, before};
  if (left > 0 && word == (all - 1) / 32) {
    const Position total = state.groups = before + __popc(marks);
    groups.list[total] = all;
    if (writes_values)
      args.results.store_length(total);
  }
  const u32 owners = __ballot_sync(ALL_LANES, marks != 0);
  if (owners == 0)
    return;
  if (writes_values)
    write_values(args.results, keys, marks, before);
  else if (args.is_reordered(state.method) || state.keys_are_prefixes)
    list_marks(marks, before, word * 32, groups.list);
  else if (lane() == lowest_bit(owners))
    groups.list[before] = word * 32 + lowest_bit(marks);
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) slices_number(const __grid_constant__ GroupArgs args) {
  if (!args.begin())
    return;
  State &state = *args.state;
  if (is_first_thread() && !args.are_marks_set)
    state.inversions = 0;
  if (is_first_thread() && args.is_lone()) {
    state.method = Method::SORT;
    state.keys_are_prefixes = state.inverted_least = state.slots = 0;
  }
  __syncthreads();
  const u64 all = args.mark_count();
  NO_UNROLL
  for (u32 tile; (tile = args.is_lone() ? 0 : args.chain.claim_tile()) * u64(CAPACITY) < all;) {
    number_tile(args, tile, all);
    if (args.is_lone())
      return;
  }
}
