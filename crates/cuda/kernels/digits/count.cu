// Counts the digits in one chunk of tiles.
#include "digits/pass.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) count(const Pass pass) {
  __shared__ u32 counts[1 << DIGIT_BITS];
  const u32 digit = threadIdx.x;
  if (digit < pass.digits)
    counts[digit] = 0;

  u64 tile = u64(blockIdx.x) * pass.tiles_per_chunk, end_tile = tile + pass.tiles_per_chunk;
  NO_UNROLL for (; tile < end_tile && tile * pass.tile_len < pass.len; tile++) {
    u32 len = min(pass.len - tile * pass.tile_len, u64(pass.tile_len));
    const Key *keys = pass.from.keys + tile * pass.tile_len;
    Key own[ITEMS];
    UNROLL for (int row = 0; row < ITEMS; row++)
      own[row] = keys[min(place(row), len - 1)];
    __syncthreads();
    if (digit < pass.digits)
      pass.before_in_chunk[tile * pass.digits + digit] = counts[digit];
    __syncthreads();
    if (place(ITEMS - 1) < len) {
      UNROLL for (Key key : own)
        atomicAdd(&counts[pass.order.image(key)], 1);
    } else {
      UNROLL for (int row = 0; row < ITEMS; row++)
        if (place(row) < len)
          atomicAdd(&counts[pass.order.image(own[row])], 1);
    }
  }
  __syncthreads();
  if (digit < pass.digits)
    pass.before_chunk[blockIdx.x * pass.digits + digit] = counts[digit];
}
