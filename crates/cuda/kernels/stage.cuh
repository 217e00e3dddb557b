// Copies a tile to shared memory, sixteen bytes at a time whatever its alignment.
#pragma once
#include "intrinsics.cuh"

// Bytes of global memory, at the same offset from a multiple of 16 as they have there.
template <int BYTES> struct alignas(16) Stage {
  u8 bytes[BYTES + 16];

  // Starts the copy, and returns where it will be.
  INLINE const u8 *fill(const u8 *from, u32 len) {
    const u32 shift = u64(from) % 16, head = min(-shift % 16, len), tail = len - (len - head) % 16;
    u8 *to = bytes + shift;
    UNROLL_BY(8)
    for (u32 at = head + 16 * threadIdx.x; at < tail; at += 16 * THREADS) {
      // This form bypasses L1, of which the tiles leave too little for all the copies in flight.
      if constexpr (can_copy_async<uint4>())
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to + at)), "l"(from + at));
      else
        *reinterpret_cast<uint4 *>(to + at) = *reinterpret_cast<const uint4 *>(from + at);
    }
    if (const u32 at = threadIdx.x < head ? threadIdx.x : tail + threadIdx.x - head; at < len)
      to[at] = from[at];
    return to;
  }
};

// A barrier, after which the copies are complete.
INLINE void await_stages() {
  if constexpr (can_copy_async<uint4>())
    await_async_copies();
  __syncthreads();
}
