// A block's slots in shared memory.
#pragma once
#include "base.cuh"

constexpr int ITEM_BITS = 5, WARP_SLOT_BITS = 10;
constexpr int SLOT_BITS = WARP_SLOT_BITS + (WARPS > 1) + (WARPS > 2) + (WARPS > 4) + (WARPS > 8);
static_assert(ITEMS == 1 << ITEM_BITS && CAPACITY == 1 << SLOT_BITS);

// Each thread owns 32 consecutive slots.
INLINE u32 own_slot(int i) { return threadIdx.x * ITEMS + i; }

// An item for each slot. A gap after every 32 lets the threads move their own in vectors, without bank conflicts.
template <class T> struct alignas(16) Grid {
  static constexpr int VECTORS = ITEMS * sizeof(T) / sizeof(uint4);
  uint4 vectors[THREADS][VECTORS + 1];

  static INLINE u32 offset(u32 slot) { return slot * u32(sizeof(T)) + slot / ITEMS * u32(sizeof(uint4)); }
  INLINE T &at_offset(u32 bytes) { return *reinterpret_cast<T *>(reinterpret_cast<u8 *>(vectors) + bytes); }
  INLINE T &operator[](u32 slot) { return at_offset(offset(slot)); }
  // A spare word for each thread.
  INLINE u32 &gap(u32 thread) { return vectors[thread][VECTORS].x; }

  INLINE void load_own(T (&items)[ITEMS]) {
    UNROLL
    for (int i = 0; i < VECTORS; i++) {
      const uint4 vector = vectors[threadIdx.x][i];
      memcpy(items + i * ITEMS / VECTORS, &vector, sizeof(vector));
    }
  }

  INLINE void store_own(const T (&items)[ITEMS]) {
    UNROLL
    for (int i = 0; i < VECTORS; i++) {
      uint4 vector;
      memcpy(&vector, items + i * ITEMS / VECTORS, sizeof(vector));
      vectors[threadIdx.x][i] = vector;
    }
  }

  // Item `i` of a thread, when each has the 32 slots that differ in the five bits from LOWEST up.
  template <int LOWEST> INLINE T &spaced(int i) {
    static_assert(LOWEST >= ITEM_BITS);
    const u32 first = (threadIdx.x >> LOWEST << LOWEST << ITEM_BITS) + threadIdx.x % (1 << LOWEST);
    return (&at_offset(offset(first)))[offset(i << LOWEST) / sizeof(T)];
  }
};
