// Scans and reductions over a warp and over a block.
#pragma once
#include "intrinsics.cuh"

// `hardware` is the one-instruction form, which exists for 32-bit words from sm_80 on.
struct Sum {
  template <class T> static INLINE T combine(T a, T b) { return a + b; }
  template <class T> static INLINE T hardware(T x) { return __reduce_add_sync(ALL_LANES, x); }
};
struct Least {
  template <class T> static INLINE T combine(T a, T b) { return min(a, b); }
  template <class T> static INLINE T hardware(T x) { return __reduce_min_sync(ALL_LANES, x); }
};
struct Greatest {
  template <class T> static INLINE T combine(T a, T b) { return max(a, b); }
  template <class T> static INLINE T hardware(T x) { return __reduce_max_sync(ALL_LANES, x); }
};
struct AnyBit {
  template <class T> static INLINE T combine(T a, T b) { return a | b; }
  template <class T> static INLINE T hardware(T x) { return __reduce_or_sync(ALL_LANES, x); }
};

template <class Op, class T> INLINE T warp_reduce(T x) {
  if constexpr (FEATURE_LEVEL >= 80 && sizeof(T) == 4) {
    return Op::hardware(x);
  } else {
    UNROLL
    for (int distance = 16; distance > 0; distance /= 2)
      x = Op::combine(x, __shfl_xor_sync(ALL_LANES, x, distance));
    return x;
  }
}

// Two one-instruction reductions are quicker than five rounds of shuffles.
template <> INLINE u64 warp_reduce<Least>(u64 x) {
  const u32 high = warp_reduce<Least>(u32(x >> 32));
  return u64(high) << 32 | warp_reduce<Least>(x >> 32 == high ? u32(x) : ~0u);
}

template <class T> INLINE T warp_inclusive_sum(T x) {
  UNROLL
  for (int distance = 1; distance < 32; distance *= 2) {
    if constexpr (sizeof(T) == 4) {
      // The shuffle itself says whether there is such a lane.
      asm volatile("{ .reg .b32 lower; .reg .pred exists;"
                   "  shfl.sync.up.b32 lower|exists, %0, %1, 0, 0xffffffff;"
                   "  @exists add.u32 %0, %0, lower; }"
                   : "+r"(x)
                   : "r"(distance));
    } else if (const T lower = __shfl_up_sync(ALL_LANES, x, distance); lane() >= distance) {
      x += lower;
    }
  }
  return x;
}

// A reduction over the block, split at its barrier so that several can share one. It lives in shared memory.
template <class Op, class T> struct Reduction {
  T partial[WARPS];

  INLINE void add(T x) {
    x = warp_reduce<Op>(x);
    if (lane() == 0)
      partial[warp()] = x;
  }

  // Reading a partial twice is harmless for every Op but Sum, which has `BlockScan`.
  INLINE T result() const { return warp_reduce<Op>(partial[min(lane(), WARPS - 1)]); }
};

template <class T> struct Prefix {
  T before;
  T total;
};

// An exclusive sum over the block's threads. It lives in shared memory, and needs a barrier between two uses.
template <class T> struct BlockScan {
  T partial[WARPS];

  INLINE Prefix<T> sum(T x) {
    T inclusive = warp_inclusive_sum(x);
    if (lane() == 31)
      partial[warp()] = inclusive;
    __syncthreads();
    T of_warp = lane() < WARPS ? partial[lane()] : 0;
    T lower_warps = warp_reduce<Sum>(lane() < warp() ? of_warp : T(0));
    return {lower_warps + inclusive - x, warp_reduce<Sum>(of_warp)};
  }
};
