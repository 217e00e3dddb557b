// Copies out the levels of a search. `search.cuh` explains them.
#include "search/search.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) search_levels(const Search search) {
  await_previous_kernel();
  const u64 at = u64(blockIdx.x) * THREADS + threadIdx.x;
  u64 entry = at;
  for (u32 level = 1; level <= search.level_count; level++) {
    const u32 bits = search.table_steps + NODE_STEPS * level;
    if (entry >> bits == 0) {
      const u64 position = ((entry + 1) << (search.steps() - bits)) - 1;
      search.levels[at / NODE_LEN].images[at % NODE_LEN] = search.image(search.keys.first, position);
      return;
    }
    entry -= u64(1) << bits;
  }
}
