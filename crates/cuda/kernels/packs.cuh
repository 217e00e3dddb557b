// Reads and writes keys sixteen bytes at a time, in arrays that need not start on such a boundary.
#pragma once
#include "key.cuh"

constexpr int PACK_LEN = 16 / KEY_BYTES;

union Pack {
  uint4 bytes;
  Key keys[PACK_LEN];
};

// A stretch of keys: whole packs from `begin` to `end`, and a few loose keys on either side.
struct Packing {
  u32 begin, end, len;

  INLINE Packing(const Key *keys, u32 len)
      : begin(min(u32(-u64(keys) % 16 / KEY_BYTES), len)), end(len - (len - begin) % PACK_LEN), len(len) {}

  // Calls `use(index)` in one thread for each loose key.
  template <class Use> INLINE void for_each_loose(Use use) const {
    if (u32 index = threadIdx.x < begin ? threadIdx.x : end + threadIdx.x - begin; index < len)
      use(index);
  }
};

// Calls `use(key)` for each key, in no order, with ITEMS packs in flight for each thread.
template <class Use> INLINE void for_each_key(const Key *keys, u32 len, Use use) {
  const Packing packing(keys, len);
  auto load = [&](u32 pack) { return reinterpret_cast<const uint4 *>(keys + packing.begin)[pack]; };
  for_each_in_batches<ITEMS>(threadIdx.x, (packing.end - packing.begin) / PACK_LEN, THREADS, load, [&](uint4 bytes) {
    const Pack pack = {bytes};
    UNROLL
    for (Key key : pack.keys)
      use(key);
  });
  packing.for_each_loose([&](u32 index) { use(keys[index]); });
}
