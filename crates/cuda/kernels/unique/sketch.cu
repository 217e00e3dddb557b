// Finds the keys' range, and sketches how many are distinct with the HyperLogLog of Flajolet and others: each register
// keeps the most leading zeros among the hashes that fall to it.
#include "packs.cuh"
#include "unique/survey.cuh"

static_assert(THREADS == SKETCH_LEN, "one thread keeps each register");

// Whether the keys have all been scattered, or no table could suit them whatever the rest are. Includes barriers.
INLINE bool is_choice_settled(const GroupArgs &args) {
  const KeyRange range = range_after(SCATTER, *args.state);
  return args.table.can_scatter(range) || (range.extent() >= args.table.max_cached && !are_keys_local(args));
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) unique_sketch(const GroupArgs args) {
  __shared__ u32 registers[SKETCH_LEN];
  State &state = *args.state;
  const Table &table = args.table;
  if (!args.begin() || state.keys_are_prefixes || (table.sketches_rest && is_choice_settled(args)))
    return;
  registers[threadIdx.x] = 0;
  __syncthreads();

  OwnRange range;
  auto note = [&](Key key) {
    const Image image = args.order.whole().image(key);
    range.note(image);
    // Narrower keys always fit a direct table.
    if constexpr (KEY_BYTES >= 4) {
      const u32 hash = table.hash(image), zeros = __clz(hash | (SKETCH_LEN - 1)) + 1;
      if (u32 &most = registers[hash % SKETCH_LEN]; zeros > most)
        atomicMax(&most, zeros);
    }
  };
  constexpr u64 CHUNK = CAPACITY * PACK_LEN;
  const u64 start = table.sketches_rest ? table.early_len : 0, end = table.sketches_rest ? args.len : table.early_len;
  NO_UNROLL
  for (u64 first = start + blockIdx.x * CHUNK; first < end; first += gridDim.x * CHUNK)
    for_each_key(static_cast<const Key *>(args.keys) + first, min(end - first, CHUNK), note);
  range.publish(state.ranges[table.sketches_rest ? LATE_SKETCH : EARLY_SKETCH]);
  u32 *all = (table.sketches_rest ? state.late_sketch : state.early_sketch) + threadIdx.x;
  if (registers[threadIdx.x] > __ldcg(all))
    atomicMax(all, registers[threadIdx.x]);
}
