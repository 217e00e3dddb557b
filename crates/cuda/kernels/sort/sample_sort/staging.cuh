// Writes a tile from shared memory to one contiguous range of global memory, at any alignment.
#pragma once
#include "base.cuh"

// Hopper's copy engine writes a tile out while the threads go on. compute-sanitizer's initcheck misses some of those
// writes, so it is run with PLAIN_STORES, under which the threads write the same bytes.
#ifdef PLAIN_STORES
constexpr bool HAS_BULK_STORES = false;
#else
constexpr bool HAS_BULK_STORES = FEATURE_LEVEL >= 90;
#endif

// The barrier between filling a `Staging` and storing it.
INLINE void finish_staging() {
  if constexpr (HAS_BULK_STORES)
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();
}

// A block must not give up its shared memory while the copy engine reads it.
INLINE void await_stores() {
  if constexpr (HAS_BULK_STORES)
    if (threadIdx.x == 0)
      asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::: "memory");
}

// A tile in shared memory, shifted so that its bytes line up with the 128-byte lines that they are going to.
template <class T> struct alignas(128) Staging {
  u8 bytes[CAPACITY * sizeof(T) + 128];

  // The items may be narrower than T.
  template <class Item> INLINE Item *items(const Item *destination) {
    return reinterpret_cast<Item *>(bytes + u64(destination) % 128);
  }

  // `size` is in bytes.
  INLINE void store(T *destination, u32 size) const {
    u32 begin = u64(destination) % 128, end = begin + size;
    u8 *line = reinterpret_cast<u8 *>(destination) - begin;
    u32 whole_begin = min((begin + 15) & ~15u, end), whole_end = max(end & ~15u, whole_begin);
    if constexpr (HAS_BULK_STORES) {
      if (threadIdx.x == 0 && whole_begin < whole_end)
        asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(line + whole_begin),
                     "r"(shared_address(bytes + whole_begin)), "r"(whole_end - whole_begin)
                     : "memory");
    } else {
      UNROLL
      for (int step = 0; step * THREADS * 16 < sizeof(bytes); step++) {
        u32 at = (step * THREADS + threadIdx.x) * 16;
        if ((step > 0 || at >= whole_begin) && at < whole_end)
          *reinterpret_cast<uint4 *>(line + at) = *reinterpret_cast<const uint4 *>(bytes + at);
      }
    }
    u32 at = threadIdx.x < 16 ? begin + threadIdx.x : whole_end + threadIdx.x - 16;
    if (at < (threadIdx.x < 16 ? whole_begin : end))
      line[at] = bytes[at];
  }
};
