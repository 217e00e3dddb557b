// One block's part of a stable three-way partition in one trip through memory. `scatter.cu` runs it on Ordina's
// predicates, and the C++ header on functors.
//
// A block copies its tile to shared memory. Each thread tests a run of neighbours and lists their places under their
// parts. A look-back then finds where the tile's share of each part goes.
#pragma once
#include "look_back.cuh"
#include "stage.cuh"

// Larger items would leave too few blocks room in shared memory. They are read where they lie, once for the tests and
// once to move them.
constexpr int MAX_STAGED_BYTES = 16;

// Calls `write(at)` for each `at` below `count`, with the threads shifted so that a warp fills whole lines of `to`.
template <class T, class Write> INLINE void for_each_aligned(const T *to, int count, Write write) {
  const int shifted = threadIdx.x - u64(to) / sizeof(T) % 32;
  UNROLL_BY(4)
  for (int at = shifted < 0 ? shifted + THREADS : shifted; at < count; at += THREADS)
    write(at);
}

// A tile's items in one part.
struct Share {
  u64 start;         // Within the part.
  const u16 *places; // Within the tile.
  u32 count;
};

// An item is moved in PIECES of a type as wide as its size and every array's address allow.
template <int RUN_LEN, class Piece, int PIECES> struct PartitionTile {
  static constexpr int LEN = THREADS * RUN_LEN, BYTES_EACH = PIECES * sizeof(Piece);
  static constexpr bool IS_STAGED = BYTES_EACH <= MAX_STAGED_BYTES;
  static_assert(RUN_LEN < 32 && RUN_LEN % 2 == 1,
                "a word has a bit for each item, and odd runs start in different banks");
  static_assert(u64(LEN) * PIECES < 1ull << 31, "the items are too large");

  using StagedItems = Stage<IS_STAGED ? LEN * BYTES_EACH : 0>;
  using Places = u16[LEN];

  u32 number;
  u64 first, len;
  u32 count;
  const u8 *items;

  INLINE PartitionTile(u32 number, const u8 *all, u64 len)
      : number(number), first(u64(number) * LEN), len(len), count(min(len - first, u64(LEN))),
        items(all + first * BYTES_EACH) {}

  // Starts the copy that `await_stages` ends.
  INLINE void stage(StagedItems &staged) {
    if constexpr (IS_STAGED)
      items = staged.fill(items, count * BYTES_EACH);
  }

  // A block cannot write until all earlier ones have their items, so a slow load holds up many.
  INLINE void prefetch_later(const u8 *all) const {
    const u64 later = first + u64(multiprocessors()) * LEN;
    if (IS_STAGED && later < len)
      prefetch(all + later * BYTES_EACH, min(len - later, u64(LEN)) * BYTES_EACH);
  }

  // Sets a bit for each of the thread's items that passes each test. A test is also given places past the tile's end.
  template <class First, class Second> INLINE void test(u32 (&passed)[2], First first_test, Second second_test) const {
    passed[0] = passed[1] = 0;
    UNROLL
    for (int i = 0; i < RUN_LEN; i++) {
      if (first_test(threadIdx.x * RUN_LEN + i))
        passed[0] |= 1 << i;
      if (second_test(threadIdx.x * RUN_LEN + i))
        passed[1] |= 1 << i;
    }
  }

  // Leaves each item in only its own part, and sums the first two parts' members, in the two halves of a word. It
  // includes a barrier.
  INLINE Prefix<u32> rank(u32 (&members)[2]) const {
    __shared__ BlockScan<u32> scan;
    const u32 own = (1u << min(max(int(count - threadIdx.x * RUN_LEN), 0), RUN_LEN)) - 1;
    members[0] &= own;
    members[1] &= own & ~members[0];
    return scan.sum(__popc(members[0]) | __popc(members[1]) << 16);
  }

  // Finds the tile's share of each part. One thread of the last tile calls `report` with the first two parts' lengths.
  // A lone tile needs no chain.
  template <class Report>
  INLINE void find_shares(Share (&shares)[3], u32 (&members)[2], Places &places, const LookBack<2> &chain,
                          Report report) const {
    __shared__ u64 starts[2];
    const Prefix<u32> prefix = rank(members);
    const u32 firsts = prefix.total & 0xffff, seconds = prefix.total >> 16;
    const u64 own[] = {firsts, seconds};
    if (threadIdx.x == 0 && gridDim.x > 1)
      chain.announce(number, own);
    const u32 firsts_before = prefix.before & 0xffff, seconds_before = prefix.before >> 16;
    list_places(places, members, firsts_before, firsts + seconds_before,
                firsts + seconds + threadIdx.x * RUN_LEN - firsts_before - seconds_before);
    if (warp() == 0) {
      u64 before[2] = {};
      if (gridDim.x > 1)
        chain.sum_before(number, own, before);
      if (lane() == 0) {
        starts[0] = before[0], starts[1] = before[1];
        if (number + 1 == gridDim.x)
          report(before[0] + firsts, before[1] + seconds);
      }
    }
    __syncthreads();
    shares[0] = {starts[0], places, firsts};
    shares[1] = {starts[1], places + firsts, seconds};
    shares[2] = {first - starts[0] - starts[1], places + firsts + seconds, count - firsts - seconds};
  }

  template <bool IS_REVERSED = false> INLINE void write(void *part, Share share) const {
    const Piece *from = reinterpret_cast<const Piece *>(items);
    Piece *to = static_cast<Piece *>(part) + (IS_REVERSED ? len - share.start - share.count : share.start) * PIECES;
    for_each_aligned(to, share.count * PIECES, [&](int at) {
      const int rank = IS_REVERSED ? share.count - 1 - at / PIECES : at / PIECES;
      to[at] = from[share.places[rank] * PIECES + at % PIECES];
    });
  }

private:
  // Lists the places of the thread's items, from these ranks on. Those past the tile's end come last.
  static INLINE void list_places(Places &places, const u32 (&members)[2], u32 first, u32 second, u32 rest) {
    u32 ends[] = {shared_address(places + first), shared_address(places + second), shared_address(places + rest)};
    UNROLL
    for (int i = 0; i < RUN_LEN; i++) {
      // Arithmetic limits this kernel, and each end takes just one predicated addition here.
      asm volatile("{ .reg .pred first, second, either; .reg .b32 end;"
                   "  setp.ne.u32 first, %3, 0; setp.ne.u32 second, %4, 0; or.pred either, first, second;"
                   "  selp.b32 end, %1, %2, second; selp.b32 end, %0, end, first;"
                   "  st.shared.u16 [end], %5;"
                   "  @first add.u32 %0, %0, 2; @second add.u32 %1, %1, 2; @!either add.u32 %2, %2, 2; }"
                   : "+r"(ends[0]), "+r"(ends[1]), "+r"(ends[2])
                   : "r"(members[0] & 1 << i), "r"(members[1] & 1 << i), "r"(threadIdx.x * RUN_LEN + i)
                   : "memory");
    }
  }
};
