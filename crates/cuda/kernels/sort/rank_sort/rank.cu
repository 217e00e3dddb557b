// Sorts a short input by counting, for each key, the keys that go before it.
//
// That is quadratic, but every multiprocessor takes part, no block needs another's result, and no input is slower than
// another. A block takes one row of 32 keys, and its warps share the rows that those are compared with.
#include "sort/rank_sort/move.cuh"

struct alignas(16) Images {
  Image of[16 / sizeof(Image)];
};

// Left to itself, the compiler adds to a copy and then chooses, which is three instructions instead of two.
INLINE void count_if(u32 &count, bool condition) {
  asm("{ .reg .pred p; setp.ne.u32 p, %1, 0; @p add.u32 %0, %0, 1; }" : "+r"(count) : "r"(u32(condition)));
}

// How many of the 32 images in a row are less than `own`. Every lane reads the same ones, which is a broadcast.
INLINE u32 count_less(const Image *row, Image own) {
  u32 less = 0;
  UNROLL
  for (int i = 0; i < 32 * sizeof(Image) / sizeof(Images); i++) {
    const Images images = reinterpret_cast<const Images *>(row)[i];
    UNROLL
    for (Image image : images.of)
      count_if(less, image < own);
  }
  return less;
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) rank_sort_rank(const Move move) {
  __shared__ alignas(16) Image staged[WARPS][ITEMS][32];
  __shared__ u32 counts[WARPS][32];
  await_previous_kernel();

  const u32 own_row = blockIdx.x, rows = divide_up(move.len, 32u), own_place = own_row * 32 + lane();
  const Key key = move.from.keys[min(own_place, move.len - 1)];
  Value value;
  if (HAS_PAYLOAD && warp() == 0)
    value = move.from.value<true>(min(own_place, move.len - 1));
  const Image own = move.order.image(key);

  // In an earlier row, all keys go before but the greater ones. Inverting both sides finds those with the same test.
  auto inversion = [&](u32 row) { return row < own_row ? ~Image(0) : 0; };
  u32 before = 0;
  NO_UNROLL
  for (u32 first_row = warp(); first_row < rows; first_row += WARPS * ITEMS) {
    UNROLL
    for (int i = 0; i < ITEMS; i++) {
      u32 row = first_row + i * WARPS, place = row * 32 + lane();
      Image image = move.order.image(move.from.keys[min(place, move.len - 1)]);
      staged[warp()][i][lane()] = place < move.len ? image ^ inversion(row) : ~Image(0);
    }
    __syncwarp();
    NO_UNROLL
    for (u32 i = 0, row = first_row; i < ITEMS && row < rows; i++, row += WARPS) {
      u32 less = count_less(staged[warp()][i], own ^ inversion(row));
      before += row < own_row ? 32 - less : less;
    }
    __syncwarp();
  }
  counts[warp()][lane()] = before;
  __syncthreads();
  if (warp() > 0)
    return;

  u32 rank = __popc(__match_any_sync(ALL_LANES, own) & lower_lanes());
  UNROLL
  for (int w = 0; w < WARPS; w++)
    rank += counts[w][lane()];
  if (own_place >= move.len || rank >= move.kept)
    return;
  if (move.to.keys != nullptr)
    move.to.keys[rank] = key;
  if constexpr (HAS_PAYLOAD)
    move.to.sorted_values()[rank] = value;
}
