// Makes permutations that are short enough for a block to hold one or more.
#include "random/arrange.cuh"
#include "random/numbers.cuh"

struct Rows {
  Seed seed;
  Numbers output;
  u64 rows;
  // Their items leave three places free, since they need not start with a whole quad.
  u32 rows_per_block;
  // 2^31 over the length, rounded up.
  u32 inverse_len;
};

extern "C" __global__ __launch_bounds__(THREADS, BLOCKS) void random_rows(const __grid_constant__ Rows job) {
  auto &arrangement = shared_memory<Arrangement>();
  arrangement.clear();
  await_previous_kernel();
  const Generator random(job.seed, Purpose::EXACT);
  const u64 first_row = u64(blockIdx.x) * job.rows_per_block;
  const u32 len = job.seed.len, rows = min(job.rows - first_row, u64(job.rows_per_block)), count = rows * len;
  const Item start = first_row * len;
  auto row_of = [&](u32 place) { return __umulhi(2 * place, job.inverse_len); };
  __syncthreads();

  // Each row has its own stretch of the bins.
  const u32 bins_per_row = BINS / job.rows_per_block;
  auto quad_of = [&](int row) { return start / 4 + row / 4 * THREADS + threadIdx.x; };
  Claim claims[ITEMS];
  UNROLL
  for (int first = 0; first < ITEMS; first += 4) {
    const Item quad = quad_of(first);
    claims[first] = claims[first + 1] = claims[first + 2] = claims[first + 3] = NO_CLAIM;
    if (4 * quad < start + count)
      for_each_of_quad(random, quad, start, count, [&](int which, Item item, u32 word) {
        claims[first + which] = arrangement.claim(row_of(item - start) * bins_per_row + __umulhi(word, bins_per_row));
      });
  }

  if (arrangement.sort(random, claims, count, [&](int row) { return 4 * quad_of(row) + row % 4; })) {
    for (u32 place = threadIdx.x; place < count; place += THREADS) {
      const u32 row = row_of(place);
      job.output.write(first_row + row, place - row * len, u32(arrangement.items[place] - start) - row * len);
    }
    return;
  }
  for (u32 row = 0; row < rows; row++) {
    const Item first = start + row * len;
    rank_slowly(
        random, len, [&](Item at) { return first + at; }, [](u32) { return true; },
        [&](Item rank, Item item) { job.output.write(first_row + row, rank, item - first); });
  }
}
