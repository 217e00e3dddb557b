// Top-k of short rows for a small k: a warp takes the first of its row's items that is left, k times.
//
// Each lane has a column of the row and offers its first item. When that is taken, the whole warp finds the next in
// that column, a cell for each lane. So a turn takes the same few instructions at any length.
#include "select/selection.cuh"

// A narrow key's image shares a word with its place, which halves the reductions.
constexpr bool IS_PACKED = KEY_BYTES <= 2;

struct Offer {
  Image image;
  u32 place;

  static INLINE Offer last() { return {~Image(0), ~0u}; }
  INLINE u32 where() const { return IS_PACKED ? image & 0xffff : place; }

  INLINE bool operator<(Offer other) const {
    return IS_PACKED ? image < other.image : goes_before(image, place, other.image, other.place);
  }

  INLINE Offer first_of_warp() const {
    const Image least = warp_reduce<Least>(image);
    return {least, IS_PACKED ? 0 : warp_reduce<Least>(image == least ? place : ~0u)};
  }
};

INLINE void extract(const Selection &selection, u64 number) {
  // The spare cell keeps a column's items in different banks.
  __shared__ Image images[WARPS][ITEMS][32 + 1];
  const Order order = selection.order.whole();
  const Row row = selection.source.row(number);
  const u32 len = min(row.len, Position(32 * ITEMS)), k = selection.count, count = min(k, len);
  // Cells past the end come after every item, by their places, and so are never taken.
  Key loaded[ITEMS];
  UNROLL
  for (int i = 0; i < ITEMS; i++) {
    loaded[i] = order.last_key();
    if (int(len - lane()) > 32 * i)
      loaded[i] = (row.keys() + lane())[32 * i];
  }
  Offer own = Offer::last();
  UNROLL
  for (int i = ITEMS - 1; i >= 0; i--) {
    const Image image = IS_PACKED ? (order.image(loaded[i]) << 16) + (lane() + 32 * i) : order.image(loaded[i]);
    images[warp()][i][lane()] = image;
    if (image <= own.image)
      own = {image, 32u * i};
  }
  own.place += lane();
  __syncwarp();

  Offer result = {};
  const u32 cell = lane() % ITEMS;
  for (u32 turn = 0;; turn++) {
    const Offer taken = own.first_of_warp();
    result = lane() == turn ? taken : result;
    if (turn + 1 >= count)
      break;
    const u32 column = taken.where() % 32;
    const Offer other = {images[warp()][cell][column], 32 * cell + column};
    Offer next = {warp_reduce<Least>(taken < other ? other.image : ~Image(0))};
    if constexpr (!IS_PACKED)
      next.place = 32 * lowest_bit(__ballot_sync(ALL_LANES, taken < other && other.image == next.image)) + column;
    if (lane() == column)
      own = next;
  }

  const u32 place = result.where();
  u32 rank = lane();
  if (!selection.sorts) {
    rank = 0;
    for (u32 other = 0; other < count; other++)
      rank += __shfl_sync(ALL_LANES, place, other) < place;
  }
  if (lane() < count)
    selection.to.put(number * k + rank, row.key(order, result.image >> (IS_PACKED ? 16 : 0), place), row.index(place));
  else if (HAS_LENGTHS && lane() < k)
    selection.to.put(number * k + lane(), selection.to.fill, NO_INDEX);
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) select_warp(const __grid_constant__ Selection selection) {
  await_previous_kernel();
  allow_next_kernel();
  NO_UNROLL
  for (u64 turn = u64(blockIdx.x) * WARPS + warp(); turn < selection.row_count(); turn += gridDim.x * WARPS) {
    extract(selection, selection.row_number(turn));
    if (!HAS_SEGMENTS)
      break;
    __syncwarp();
  }
}
