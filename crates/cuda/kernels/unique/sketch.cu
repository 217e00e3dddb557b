// Finds the keys' range, and sketches how many are distinct with the HyperLogLog of Flajolet and others: each register
// keeps the most leading zeros among the hashes that fall to it.
#include "packs.cuh"
#include "unique/unique.cuh"

static_assert(THREADS == SKETCH_LEN, "one thread keeps each register");

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) sketch(const Unique unique) {
  __shared__ u32 registers[SKETCH_LEN];
  __shared__ Reduction<Least, Image> least;
  __shared__ Reduction<Greatest, Image> greatest;
  State &state = *unique.state;
  if (!unique.begin() || state.is_rough)
    return;
  registers[threadIdx.x] = 0;
  __syncthreads();

  constexpr u64 CHUNK = CAPACITY * PACK_LEN;
  Image low = ~Image(0), high = 0;
  NO_UNROLL
  for (u64 first = blockIdx.x * CHUNK; first < unique.len; first += gridDim.x * CHUNK) {
    for_each_key(static_cast<const Key *>(unique.keys) + first, min(unique.len - first, CHUNK), [&](Key key) {
      const Image image = unique.order.whole().image(key);
      low = min(low, image);
      high = max(high, image);
      // Narrower keys always fit a direct table.
      if constexpr (KEY_BYTES >= 4) {
        const u32 hash = unique.table.hash(image), zeros = __clz(hash | (SKETCH_LEN - 1)) + 1;
        if (u32 &most = registers[hash % SKETCH_LEN]; zeros > most)
          atomicMax(&most, zeros);
      }
    });
  }
  least.add(low);
  greatest.add(high);
  __syncthreads();
  if (registers[threadIdx.x] > __ldcg(&state.sketch[threadIdx.x]))
    atomicMax(&state.sketch[threadIdx.x], registers[threadIdx.x]);
  low = least.result();
  high = greatest.result();
  if (threadIdx.x == 0) {
    atomicMax(&state.inverted_least, ~u64(low));
    atomicMax(&state.greatest, u64(high));
  }
}
