// A stable three-way partition in one trip through memory. With COUNTS_ONLY, it just adds up the parts' lengths.
//
// A block copies its tile to shared memory. Each thread tests a run of ITEMS neighbours and lists their places under
// their parts. A look-back then finds where the tile's share of each part goes.
#include "look_back.cuh"
#include "partition/predicate.cuh"
#include "stage.cuh"

static_assert(ITEMS < 32 && ITEMS % 2 == 1, "a word has a bit for each item, and odd runs start in different banks");

// An item is moved in pieces, as wide as its size and every array's address allow.
using Piece = Unsigned<PIECE_BYTES>;
constexpr int PIECES = ITEM_BYTES / PIECE_BYTES;
static_assert(u64(CAPACITY) * PIECES < 1ull << 31, "the items are too large");
constexpr TestKind KINDS[] = {TestKind(FIRST_KIND), TestKind(SECOND_KIND)};
constexpr bool READS_ITEMS = !COUNTS_ONLY || KINDS[0] != TestKind::MASK || KINDS[1] != TestKind::MASK;

struct Partition {
  RawPredicate tests[2];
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
    u16 places[CAPACITY];
  };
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

  // A block cannot write until all earlier ones have their items, so a slow load holds up many.
  const u64 later = tile.first + u64(multiprocessors()) * CAPACITY;
  if (IS_STAGED && !COUNTS_ONLY && later < partition.len)
    prefetch(partition.items + later * ITEM_BYTES, min(partition.len - later, u64(CAPACITY)) * ITEM_BYTES);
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

// Which of the thread's items belong to the first two parts.
INLINE void classify(u32 (&members)[2], const Partition &partition, const Tile &tile) {
  Interval intervals[2] = {};
  if constexpr (KINDS[0] == TestKind::WITHIN)
    intervals[0] = partition.tests[0].resolve(partition.order);
  if constexpr (KINDS[1] == TestKind::WITHIN)
    intervals[1] = partition.tests[1].resolve(partition.order);
  u32 first = 0, second = 0;
  UNROLL
  for (int i = 0; i < ITEMS; i++) {
    if (passes<0>(partition, tile, intervals[0], threadIdx.x * ITEMS + i))
      first |= 1 << i;
    if (passes<1>(partition, tile, intervals[1], threadIdx.x * ITEMS + i))
      second |= 1 << i;
  }
  const u32 items = (1u << min(max(int(tile.count - threadIdx.x * ITEMS), 0), ITEMS)) - 1;
  members[0] = (first ^ -intervals[0].is_inverted) & items;
  members[1] = (second ^ -intervals[1].is_inverted) & items & ~members[0];
}

// Lists the places of the thread's items, from these ranks on. Those past the tile's end come last.
INLINE void list_places(Shared &shared, const u32 (&members)[2], u32 first, u32 second, u32 rest) {
  u32 ends[] = {shared_address(shared.places + first), shared_address(shared.places + second),
                shared_address(shared.places + rest)};
  UNROLL
  for (int i = 0; i < ITEMS; i++) {
    // Arithmetic limits this kernel, and each end takes just one predicated addition here.
    asm volatile("{ .reg .pred first, second, either; .reg .b32 end;"
                 "  setp.ne.u32 first, %3, 0; setp.ne.u32 second, %4, 0; or.pred either, first, second;"
                 "  selp.b32 end, %1, %2, second; selp.b32 end, %0, end, first;"
                 "  st.shared.u16 [end], %5;"
                 "  @first add.u32 %0, %0, 2; @second add.u32 %1, %1, 2; @!either add.u32 %2, %2, 2; }"
                 : "+r"(ends[0]), "+r"(ends[1]), "+r"(ends[2])
                 : "r"(members[0] & 1 << i), "r"(members[1] & 1 << i), "r"(threadIdx.x * ITEMS + i)
                 : "memory");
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
template <class T, class Write> INLINE void for_each_aligned(const T *to, int count, Write write) {
  const int shifted = threadIdx.x - u64(to) / sizeof(T) % 32;
  UNROLL_BY(4)
  for (int at = shifted < 0 ? shifted + THREADS : shifted; at < count; at += THREADS)
    write(at);
}

INLINE void write_part(const Partition &partition, const Tile &tile, Shared &shared, int part, u64 start,
                       u32 first_rank, u32 count) {
  // If the input was changed since it was counted, this keeps the damage within the output.
  count = min(u64(count), partition.len - min(start, partition.len));
  const Piece *from = reinterpret_cast<const Piece *>(tile.items);
  Piece *to = partition.parts[part] + start * PIECES;
  const u16 *places = shared.places + first_rank;
  for_each_aligned(to, count * PIECES, [&](int at) { to[at] = from[places[at / PIECES] * PIECES + at % PIECES]; });
#if INDEX_BYTES != 0
  Unsigned<INDEX_BYTES> *indices = static_cast<Unsigned<INDEX_BYTES> *>(partition.indices) + start;
  for_each_aligned(indices, count, [&](int at) { indices[at] = tile.first + places[at]; });
#endif
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
    partition_scatter(const __grid_constant__ Partition partition) {
  __shared__ BlockScan<u32> scan;
  __shared__ u64 starts[3];
  await_previous_kernel();
  Shared &shared = shared_memory<Shared>();

  const u32 number = COUNTS_ONLY || gridDim.x == 1 ? blockIdx.x : partition.chain.claim_tile();
  const Tile tile = load_tile(partition, number, shared);
  u32 members[2];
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
