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

  Image low = ~Image(0), high = 0;
  auto note = [&](Key key) {
    const Image image = unique.order.whole().image(key);
    low = min(low, image);
    high = max(high, image);
    // Narrower keys always fit a direct table.
    if constexpr (KEY_BYTES >= 4) {
      const u32 hash = unique.table.hash(image), zeros = __clz(hash | (SKETCH_LEN - 1)) + 1;
      if (u32 &most = registers[hash % SKETCH_LEN]; zeros > most)
        atomicMax(&most, zeros);
    }
  };
  constexpr u64 CHUNK = CAPACITY * PACK_LEN;
  u64 first = blockIdx.x * CHUNK;
  NO_UNROLL
  for (int part = 0; part < 2; part++) {
    const u64 end = part == 0 ? min(unique.len, u64(unique.table.early_len)) : unique.len;
    NO_UNROLL
    for (; first < end; first += gridDim.x * CHUNK)
      for_each_key(static_cast<const Key *>(unique.keys) + first, min(unique.len - first, CHUNK), note);
    __syncthreads();
    if (u32 *all = (part == 0 ? state.early_sketch : state.sketch) + threadIdx.x; registers[threadIdx.x] > __ldcg(all))
      atomicMax(all, registers[threadIdx.x]);
    __syncthreads();
  }
  least.add(low);
  greatest.add(high);
  __syncthreads();
  low = least.result();
  high = greatest.result();
  if (threadIdx.x == 0) {
    atomicMax(&state.inverted_least, ~u64(low));
    atomicMax(&state.greatest, u64(high));
  }
}
