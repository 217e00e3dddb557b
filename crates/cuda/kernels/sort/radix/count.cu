// Counts the digits in one chunk of tiles.
#include "packs.cuh"
#include "sort/radix/pass.cuh"

static_assert(THREADS == 1 << DIGIT_BITS, "one thread keeps each digit's count");

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) radix_count(const Pass pass) {
  __shared__ u32 counts[THREADS];
  await_previous_kernel();
  const u32 digit = threadIdx.x;
  counts[digit] = 0;

  u64 tile = u64(blockIdx.x) * pass.tiles_per_chunk, end_tile = tile + pass.tiles_per_chunk;
  NO_UNROLL
  for (; tile < end_tile && tile * pass.tile_len < pass.len; tile++) {
    if (digit < pass.digits)
      pass.before_in_chunk[tile * pass.digits + digit] = counts[digit];
    __syncthreads();
    u64 first = tile * pass.tile_len;
    for_each_key(pass.from.keys + first, min(pass.len - first, u64(pass.tile_len)),
                 [&](Key key) { atomicAdd(&counts[pass.order.image(key)], 1); });
    __syncthreads();
  }
  if (digit < pass.digits)
    pass.before_chunk[blockIdx.x * pass.digits + digit] = counts[digit];
}
