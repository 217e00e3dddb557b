// A stable three-way partition in one trip through memory. With COUNTS_ONLY, it just adds up the parts' lengths.
//
// A block copies its tile to shared memory and tests it, 32 items to a word. Each thread then lists the places of one
// word's items under their parts, while a look-back finds where the tile's share of each part goes.
#include "look_back.cuh"
#include "partition/test.cuh"
#include "stage.cuh"

static_assert(ITEMS == 32, "a thread lists one word of items");

// An item is moved in pieces, as wide as its size and every array's address allow.
using Piece = Unsigned<PIECE_BYTES>;
constexpr u32 PIECES = ITEM_BYTES / PIECE_BYTES;
static_assert(u64(CAPACITY) * PIECES < 1ull << 31, "the items are too large");
constexpr TestKind KINDS[] = {TestKind(FIRST_KIND), TestKind(SECOND_KIND)};
constexpr bool READS_ITEMS = !COUNTS_ONLY || KINDS[0] != TestKind::MASK || KINDS[1] != TestKind::MASK;

// Rust's `partition.rs` mirrors the layout.
struct Partition {
  Test tests[2];
  Order order;
  const u8 *items;
  Piece *parts[3];
  void *indices, *counts;
  LookBack<2> chain; // A lone tile has none.
  u64 *totals;       // Of the first two parts, if they are joined and there are several tiles.
  u64 len;
  u32 are_joined, count_bytes;
};

struct Shared {
  // Large items are read where they lie, once for the tests and once to move them.
  Stage<IS_STAGED ? CAPACITY * ITEM_BYTES : 0> items;
  union {
    Stage<CAPACITY> masks[2];
    u16 places[CAPACITY + 2 * THREADS];
  };

  // The gaps keep threads whose items all go to one part from sharing banks.
  INLINE u16 &place_of(u32 rank) { return places[rank + rank / 32 * 2]; }
};

struct Tile {
  u64 first;
  u32 count;
  const u8 *items, *masks[2];
};

// Ends with a barrier.
INLINE Tile load_tile(const Partition &partition, u32 number, Shared &shared) {
  Tile tile = {u64(number) * CAPACITY};
  tile.count = min(partition.len - tile.first, u64(CAPACITY));
  tile.items = partition.items + tile.first * ITEM_BYTES;
  if constexpr (IS_STAGED && READS_ITEMS)
    tile.items = shared.items.fill(tile.items, tile.count * ITEM_BYTES);
  auto mask = [&](int which) { return static_cast<const u8 *>(partition.tests[which].array) + tile.first; };
  if constexpr (KINDS[0] == TestKind::MASK)
    tile.masks[0] = shared.masks[0].fill(mask(0), tile.count);
  if constexpr (KINDS[1] == TestKind::MASK)
    tile.masks[1] = shared.masks[1].fill(mask(1), tile.count);
  await_stages();
  return tile;
}

// Whether the item at `place` passes, but for an interval's inversion. Past the tile's end the answer is arbitrary.
template <int WHICH>
INLINE bool passes(const Partition &partition, const Tile &tile, const Interval &interval, u32 place) {
  if constexpr (KINDS[WHICH] == TestKind::MASK) {
    return tile.masks[WHICH][place] != 0;
  } else if constexpr (KINDS[WHICH] == TestKind::WITHIN) {
    const Image image = (KEY_IS_BOOL ? partition.order : partition.order.whole())
                            .image(reinterpret_cast<const Key *>(tile.items)[place]);
    return image - Image(interval.least) <= Image(interval.span);
  } else {
    return place < tile.count &&
           Expression<WHICH>::test(tile.items + u64(place) * ITEM_BYTES, partition.tests[WHICH].bound);
  }
}

// For the thread's word, the items of each part.
INLINE void classify(u32 (&members)[3], const Partition &partition, const Tile &tile) {
  Interval intervals[2] = {};
  if constexpr (KINDS[0] == TestKind::WITHIN)
    intervals[0] = partition.tests[0].resolve(partition.order);
  if constexpr (KINDS[1] == TestKind::WITHIN)
    intervals[1] = partition.tests[1].resolve(partition.order);
  u32 first = 0, second = 0;
  UNROLL_BY(8)
  for (int row = 0; row < ITEMS; row++) {
    const u32 firsts = __ballot_sync(ALL_LANES, passes<0>(partition, tile, intervals[0], place(row)));
    const u32 seconds = __ballot_sync(ALL_LANES, passes<1>(partition, tile, intervals[1], place(row)));
    if (lane() == row)
      first = firsts, second = seconds;
  }
  const u32 items = __funnelshift_lc(~0u, 0, max(int(tile.count - threadIdx.x * ITEMS), 0));
  members[0] = (first ^ -intervals[0].is_inverted) & items;
  members[1] = (second ^ -intervals[1].is_inverted) & items & ~members[0];
  members[2] = items & ~members[0] & ~members[1];
}

// Lists the places of the thread's items, from these ranks on. Those past the tile's end come last.
INLINE void list_places(Shared &shared, const u32 (&members)[3], u32 first, u32 second, u32 rest) {
  UNROLL
  for (int i = 0; i < ITEMS; i++) {
    const bool is_first = members[0] >> i & 1, is_second = members[1] >> i & 1;
    shared.place_of(is_first ? first : is_second ? second : rest) = threadIdx.x * ITEMS + i;
    first += is_first;
    second += is_second;
    rest += !is_first && !is_second;
  }
}

// Sets where the tile's share of each part starts. One warp calls this, and the last tile's writes the counts.
INLINE void locate(u64 (&starts)[3], const Partition &partition, u32 number, const Tile &tile, const u64 (&own)[2]) {
  u64 before[2] = {};
  if (gridDim.x > 1)
    partition.chain.sum_before(number, own, before);
  if (lane() != 0)
    return;
  const u64 *totals = partition.totals;
  const u64 firsts = totals != nullptr ? totals[0] : own[0], seconds = totals != nullptr ? totals[1] : own[1];
  starts[0] = before[0];
  starts[1] = before[1] + (partition.are_joined ? firsts : 0);
  starts[2] = tile.first - before[0] - before[1] + (partition.are_joined ? firsts + seconds : 0);
  if (number + 1 < gridDim.x)
    return;
  const u64 counts[] = {before[0] + own[0], before[1] + own[1],
                        partition.len - before[0] - own[0] - before[1] - own[1]};
  UNROLL
  for (int part = 0; part < 3; part++) {
    if (partition.count_bytes == 4)
      static_cast<u32 *>(partition.counts)[part] = counts[part];
    else
      static_cast<u64 *>(partition.counts)[part] = counts[part];
  }
}

// Calls `write(at)` for each `at` below `count`, with the threads shifted so that a warp fills whole lines of `to`.
template <class T, class Write> INLINE void for_each_aligned(const T *to, u32 count, Write write) {
  const u32 first = threadIdx.x - u32(u64(to) / sizeof(T) % 32);
  if (first < count)
    write(first);
  UNROLL_BY(4)
  for (u32 at = first + THREADS; at < count; at += THREADS)
    write(at);
}

INLINE void write_part(const Partition &partition, const Tile &tile, Shared &shared, int part, u64 start,
                       u32 first_rank, u32 count) {
  // If the input was changed since it was counted, this keeps the damage within the output.
  count = min(u64(count), partition.len - min(start, partition.len));
  const Piece *from = reinterpret_cast<const Piece *>(tile.items);
  Piece *to = partition.parts[part] + start * PIECES;
  for_each_aligned(to, count * PIECES,
                   [&](u32 at) { to[at] = from[shared.place_of(first_rank + at / PIECES) * PIECES + at % PIECES]; });
#if INDEX_BYTES != 0
  Unsigned<INDEX_BYTES> *indices = static_cast<Unsigned<INDEX_BYTES> *>(partition.indices) + start;
  for_each_aligned(indices, count, [&](u32 at) { indices[at] = tile.first + shared.place_of(first_rank + at); });
#endif
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) partition3(const __grid_constant__ Partition partition) {
  __shared__ BlockScan<u32> scan;
  __shared__ u64 starts[3];
  await_previous_kernel();
  Shared &shared = shared_memory<Shared>();

  const u32 number = COUNTS_ONLY || gridDim.x == 1 ? blockIdx.x : partition.chain.claim_tile();
  const Tile tile = load_tile(partition, number, shared);
  u32 members[3];
  classify(members, partition, tile);
  const Prefix<u32> prefix = scan.sum(__popc(members[0]) | __popc(members[1]) << 16);
  const u32 firsts = prefix.total & 0xffff, seconds = prefix.total >> 16;
  const u64 own[] = {firsts, seconds};
  if constexpr (COUNTS_ONLY) {
    if (threadIdx.x < 2)
      atomicAdd(&partition.totals[threadIdx.x], threadIdx.x == 0 ? own[0] : own[1]);
    return;
  }

  if (threadIdx.x == 0 && gridDim.x > 1)
    partition.chain.announce(number, own);
  const u32 firsts_before = prefix.before & 0xffff, seconds_before = prefix.before >> 16;
  list_places(shared, members, firsts_before, firsts + seconds_before,
              firsts + seconds + threadIdx.x * ITEMS - firsts_before - seconds_before);
  if (warp() == 0)
    locate(starts, partition, number, tile, own);
  __syncthreads();
  write_part(partition, tile, shared, 0, starts[0], 0, firsts);
  write_part(partition, tile, shared, 1, starts[1], firsts, seconds);
  write_part(partition, tile, shared, 2, starts[2], firsts + seconds, tile.count - firsts - seconds);
}
