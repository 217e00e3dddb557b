// Integer types, lanes, prefetches and asynchronous copies.
//
// The C++ header compiles this file too, with those that `partition/tile.cuh` includes. So they may use no macro from
// Rust but THREADS and FEATURE_LEVEL.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;

#define INLINE __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define PRAGMA(text) _Pragma(#text)
#define UNROLL_BY(factor) PRAGMA(unroll factor)
#define NO_UNROLL UNROLL_BY(1)

template <int BYTES> struct UnsignedOf;
template <> struct UnsignedOf<1> {
  using Type = u8;
};
template <> struct UnsignedOf<2> {
  using Type = u16;
};
template <> struct UnsignedOf<4> {
  using Type = u32;
};
template <> struct UnsignedOf<8> {
  using Type = u64;
};
template <> struct UnsignedOf<16> {
  using Type = uint4;
};
template <int BYTES> using Unsigned = typename UnsignedOf<BYTES>::Type;

constexpr u32 ALL_LANES = 0xffffffff;
constexpr int WARPS = THREADS / 32;

INLINE u32 lane() { return threadIdx.x % 32; }
INLINE u32 warp() { return threadIdx.x / 32; }
INLINE u32 lower_lanes() { return (1u << lane()) - 1; }

INLINE void prefetch(const void *address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

// Asks L2 for an array, with the whole block.
template <class T> INLINE void prefetch(const T *items, u32 len) {
  constexpr u32 LINE_LEN = 128 / sizeof(T);
  NO_UNROLL
  for (u32 at = threadIdx.x * LINE_LEN; at < len; at += THREADS * LINE_LEN)
    prefetch(items + at);
}

// For hints only: it can be more than the device has.
INLINE u32 multiprocessors() {
  u32 count;
  asm("mov.u32 %0, %%nsmid;" : "=r"(count));
  return count;
}

INLINE u32 shared_address(const void *pointer) { return __cvta_generic_to_shared(pointer); }

// From sm_80 on, whole aligned items can go to shared memory without passing through registers.
template <class T> __device__ constexpr bool can_copy_async() {
  return FEATURE_LEVEL >= 80 && alignof(T) == sizeof(T) && sizeof(T) >= 4;
}

template <class T> INLINE void copy_async(T *to_shared, const T *from, bool is_wanted = true) {
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %3, 0; @p cp.async.ca.shared.global [%0], [%1], %2; }" ::"r"(
                   shared_address(to_shared)),
               "l"(from), "n"(sizeof(T)), "r"(u32(is_wanted)));
}

INLINE void await_async_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }
