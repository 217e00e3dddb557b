// Finds each column's range. A block takes all the columns if they lie side by side, and otherwise one.
#include "slices/slices.cuh"

struct Extent {
  Image least, greatest, varying;

  INLINE void include(const Extent &other) {
    *this = {min(least, other.least), max(greatest, other.greatest), varying | other.varying};
  }
};

// Over the rows `first`, `first + step` and so on.
INLINE Extent extent_of(const Column &column, u64 first, u64 step, u64 len) {
  Image head[1];
  column.load(head, {0});
  const Image reference = column.image(head[0]);
  Extent extent = {reference, reference, 0};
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

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) measure(const Unique unique) {
  __shared__ Extent extents[THREADS];
  if (!unique.begin())
    return;
  const Slices &slices = unique.slices;
  const u32 across = slices.columns_per_block, down = THREADS / across, bands = slices.measured / across;
  const u32 index = blockIdx.x % bands * across + threadIdx.x % across, row = threadIdx.x / across;
  const u64 first = u64(blockIdx.x / bands) * down + row, step = u64(gridDim.x / bands) * down;
  Extent extent = extents[threadIdx.x] =
      extent_of(column_of(unique, index), row < down ? first : unique.len, step, unique.len);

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
