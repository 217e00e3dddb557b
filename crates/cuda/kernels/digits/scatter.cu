// Groups one tile by digit in shared memory, then writes each digit's run to its place in the whole array.
#include "digits/pass.cuh"
#include "rank.cuh"

struct Shared {
  union {
    Ranker ranker;
    Key keys[CAPACITY];
  };
  Value values[HAS_PAYLOAD ? CAPACITY : 1];
};

// Where this tile's items with the thread's digit go.
INLINE Position destination_of_digit(const Pass &pass) {
  __shared__ BlockScan<Position> scan;
  Position total = 0, before = 0;
  if (u32 digit = threadIdx.x; digit < pass.digits) {
    total = pass.totals[digit];
    before = pass.before_chunk[blockIdx.x / pass.tiles_per_chunk * pass.digits + digit] +
             pass.before_in_chunk[u64(blockIdx.x) * pass.digits + digit];
  }
  return scan.sum(total).before + before;
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) scatter(const Pass pass) {
  // Added to an item's rank in the grouped tile, this gives its position.
  __shared__ Position offsets[RADIX];
  __shared__ BlockScan<u32> scan;
  Shared &shared = shared_memory<Shared>();

  const Position first = Position(blockIdx.x) * pass.tile_len;
  const u32 count = min(Position(pass.len) - first, Position(pass.tile_len));
  const bool active = warp_has_items(count);
  auto source = [&](int row) { return first + min(place(row), count - 1); };

  Key keys[ITEMS];
  UNROLL for (int row = 0; row < ITEMS; row++)
    keys[row] = pass.from.keys[source(row)];
  Position destination = destination_of_digit(pass);
  if (threadIdx.x < RADIX)
    offsets[threadIdx.x] = destination;

  u32 ranks[ITEMS];
  UNROLL for (int row = 0; row < ITEMS; row++)
    ranks[row] = pass.order.image(keys[row]);
  pad(ranks, count, [](int) { return PADDING_DIGIT; });
  StartPair starts = shared.ranker.rank_stably(ranks, count, scan);
  if (threadIdx.x < RADIX / 2) {
    offsets[2 * threadIdx.x] -= starts & 0xffff;
    offsets[2 * threadIdx.x + 1] -= starts >> 16;
  }
  __syncthreads();

  if (active) {
    Value values[ITEMS];
    UNROLL for (int row = 0; row < ITEMS; row++) {
      shared.keys[ranks[row]] = keys[row];
      if constexpr (HAS_PAYLOAD)
        values[row] = pass.from.value<READS_INPUT>(source(row));
    }
    if constexpr (HAS_PAYLOAD) {
      UNROLL for (int row = 0; row < ITEMS; row++)
        shared.values[ranks[row]] = values[row];
    }
  }
  __syncthreads();

  _Pragma("unroll 6") for (u32 rank = threadIdx.x; rank < count; rank += THREADS) {
    Key key = shared.keys[rank];
    Position at = offsets[pass.order.image(key)] + rank;
    if (!HAS_PAYLOAD || pass.to.keys != nullptr)
      pass.to.keys[at] = key;
    if constexpr (HAS_PAYLOAD && WRITES_RESULT)
      pass.to.sorted_values()[at] = shared.values[rank];
    else if constexpr (HAS_PAYLOAD)
      pass.to.values[at] = shared.values[rank];
  }
}
