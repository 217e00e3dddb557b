// Finds each column's range. A block takes all the columns if they lie side by side, and otherwise one.
#include "slices/slices.cuh"

struct ImageRange {
  Image least, greatest, varying;

  INLINE void include(const ImageRange &other) {
    *this = {min(least, other.least), max(greatest, other.greatest), varying | other.varying};
  }
};

// Over the rows `first`, `first + step` and so on.
INLINE ImageRange range_of(const Column &column, u64 first, u64 step, u64 len) {
  Image head[1];
  column.load(head, {0});
  const Image reference = column.image(head[0]);
  ImageRange extent = {reference, reference, 0};
  NO_UNROLL
  for (; first < len; first += ITEMS * step) {
    Position rows[ITEMS];
    UNROLL
    for (int i = 0; i < ITEMS; i++)
      rows[i] = first + i * step < len ? first + i * step : first;
    Image items[ITEMS];
    column.load(items, rows);
    UNROLL
    for (Image item : items) {
      const Image image = column.image(item);
      extent.include({image, image, image ^ reference});
    }
  }
  return extent;
}

INLINE u32 bits_of_type(const Column &column) { return 8 * (IS_MIXED ? column.bytes : KEY_BYTES); }

// The leading columns that fill a key, if a few rows show that they use nearly all their bits, and otherwise 0.
// Measuring would make those no narrower, and the others may never be needed.
INLINE u32 count_whole_columns(const GroupArgs &args) {
  u32 columns = 0;
  for (u32 bits = 0; bits < 64; columns++) {
    if (columns == args.slices.measured)
      return 0;
    const Column column = column_of(args, columns);
    Image item[1];
    column.load(item, {Position(args.len * lane() / 32)});
    const Image image = column.image(item[0]), range = warp_reduce<Greatest>(image) - warp_reduce<Least>(image);
    const Image varying = warp_reduce<AnyBit>(image ^ __shfl_sync(ALL_LANES, image, 0));
    if (bit_length(range) + 1 < bits_of_type(column) || varying % 2 == 0)
      return 0;
    bits += bits_of_type(column);
  }
  return columns;
}

// Whether the columns must be measured before this round.
INLINE bool needs_ranges(const GroupArgs &args) {
  State &state = *args.state;
  if (args.slices.round > 0)
    return state.whole_columns > 0 && state.inversions > args.slices.max_merged;
  const u32 whole_columns = count_whole_columns(args);
  if (blockIdx.x == 0 && threadIdx.x < whole_columns) {
    const u64 all = ~0ull >> (64 - bits_of_type(column_of(args, threadIdx.x)));
    args.slices.ranges[threadIdx.x] = {~0ull, all, all};
  }
  if (is_first_thread())
    state.whole_columns = whole_columns;
  return whole_columns == 0;
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) slices_measure(const GroupArgs args) {
  __shared__ ImageRange extents[THREADS];
  if (!args.begin() || !needs_ranges(args))
    return;
  const Slices &slices = args.slices;
  const u32 across = slices.columns_per_block, down = THREADS / across, bands = slices.measured / across;
  const u32 index = blockIdx.x % bands * across + threadIdx.x % across, row = threadIdx.x / across;
  const u64 first = u64(blockIdx.x / bands) * down + row, step = u64(gridDim.x / bands) * down;
  ImageRange extent = extents[threadIdx.x] =
      range_of(column_of(args, index), row < down ? first : args.len, step, args.len);

  for (u32 half = 1 << bit_length(down - 1) >> 1; half > 0; half /= 2) {
    __syncthreads();
    if (row < half && row + half < down) {
      extent.include(extents[threadIdx.x + half * across]);
      extents[threadIdx.x] = extent;
    }
  }
  if (row == 0) {
    ColumnRange &range = slices.ranges[index];
    atomicMax(&range.inverted_least, ~u64(extent.least));
    atomicMax(&range.greatest, u64(extent.greatest));
    atomicOr(&range.varying, u64(extent.varying));
  }
}
