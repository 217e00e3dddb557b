// The arrays that a sort moves: keys, and beside them values or indices.
#pragma once
#include "key.cuh"

// A position in the whole array.
using Position = Unsigned<POSITION_BYTES>;

constexpr bool HAS_INDICES = INDEX_BYTES != 0;
constexpr bool HAS_PAYLOAD = HAS_INDICES || VALUE_BYTES != 0;

// The caller's values may be aligned to less than their size, and are then moved in parts.
template <int BYTES, int ALIGNMENT> struct Opaque {
  Unsigned<ALIGNMENT> parts[BYTES / ALIGNMENT];
};

#if VALUE_BYTES != 0
using Value = Opaque<VALUE_BYTES, VALUE_ALIGNMENT>;
using SortedValue = Value;
#else
// Indices travel as positions, and take the caller's type only in the result.
using Value = Position;
using SortedValue = Unsigned<HAS_INDICES ? INDEX_BYTES : POSITION_BYTES>;
#endif

struct Columns {
  Key *keys;
  Value *values;

  // The first read of an argsort makes the indices up.
  template <bool IS_INPUT> INLINE Value value(u64 at) const {
#if INDEX_BYTES != 0
    if constexpr (IS_INPUT)
      return at;
#endif
    return values[at];
  }

  INLINE SortedValue *sorted_values() const { return reinterpret_cast<SortedValue *>(values); }
};

// Hopper's copy engine writes a tile out while the threads go on.
constexpr bool HAS_BULK_STORES = FEATURE_LEVEL >= 90;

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

  INLINE T *items(const T *destination) { return reinterpret_cast<T *>(bytes + u64(destination) % 128); }

  INLINE void store(T *destination, u32 count) const {
    u32 begin = u64(destination) % 128, end = begin + count * sizeof(T);
    u8 *line = reinterpret_cast<u8 *>(destination) - begin;
    u32 whole_begin = min((begin + 15) & ~15u, end), whole_end = max(end & ~15u, whole_begin);
    if constexpr (HAS_BULK_STORES) {
      if (threadIdx.x == 0 && whole_begin < whole_end)
        asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(line + whole_begin),
                     "r"(shared_address(bytes + whole_begin)), "r"(whole_end - whole_begin)
                     : "memory");
    } else {
    UNROLL for (int step = 0; step * THREADS * 16 < sizeof(bytes); step++) {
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
