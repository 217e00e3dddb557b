// Top-k of short rows for a small k: a warp takes the first of its row's items that is left, k times.
//
// Each lane has a column of the row and offers its first item. When that is taken, the whole warp finds the next in
// that column, a cell for each lane. So a turn takes the same few instructions at any length.
#include "select/bound.cuh"

struct Extract {
  Order order;
  Source source;
  Columns to;
  u64 rows;
  u32 k;
};

using Offer = Tag<u32>;

INLINE u32 warp_least(u32 x) { return warp_reduce<Least>(x); }
INLINE u64 warp_least(u64 x) {
  const u32 high = warp_least(u32(x >> 32));
  return u64(high) << 32 | warp_least(x >> 32 == high ? u32(x) : ~0u);
}

INLINE Offer first_of_warp(Offer own) {
  const Image image = warp_least(own.image);
  return {image, warp_least(own.image == image ? own.place : ~0u)};
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) select_warp(const Extract extract) {
  // The spare cell keeps a column's items in different banks.
  __shared__ Image images[WARPS][ITEMS][32 + 1];
  await_previous_kernel();
  const u64 row = u64(blockIdx.x) * WARPS + warp();
  if (row >= extract.rows)
    return;

  const Order order = extract.order.whole();
  const Key *keys = extract.source.row(row);
  const u32 len = extract.source.len;
  Key loaded[ITEMS] = {};
  UNROLL
  for (int i = 0; i < ITEMS; i++)
    if (lane() + 32 * i < len)
      loaded[i] = (keys + lane())[32 * i];
  // Cells past the end come after every item, by their places, and so are never taken.
  Offer own = Offer::last();
  UNROLL
  for (int i = ITEMS - 1; i >= 0; i--) {
    const Image image = lane() + 32 * i < len ? order.image(loaded[i]) : ~Image(0);
    images[warp()][i][lane()] = image;
    if (image <= own.image)
      own = {image, 32u * i};
  }
  own.place += lane();
  __syncwarp();

  u32 result = 0;
  for (u32 turn = 0;; turn++) {
    const Offer taken = first_of_warp(own);
    result = lane() == turn ? taken.place : result;
    if (turn + 1 == extract.k)
      break;
    const u32 column = taken.place % 32, cell = lane() % ITEMS;
    const Offer other = {images[warp()][cell][column], 32 * cell + column};
    const Offer next = first_of_warp(taken.admits(other.image, other.place) ? Offer::last() : other);
    if (lane() == column)
      own = next;
  }
  if (const u64 at = row * extract.k + lane(); lane() < extract.k)
    extract.to.keys[at] = keys[result], extract.to.sorted_values()[at] = result;
}
