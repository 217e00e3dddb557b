// What the kernels of a segmented sort learn about its segments. Rust's `sort/segments.rs` mirrors the layouts.
//
// Segments are listed by class. Class c holds those that fit a network's span of 2^c slots and no shorter one, and
// class 0 those too long for any. Empty segments have no class.
#pragma once
#include "columns.cuh"

constexpr u32 CLASSES = 16, LONG_CLASS = 0, NO_CLASS = CLASSES;

// It starts as zeros.
struct Survey {
  u64 counted[CLASSES];
  u64 first_bad; // The number of the first bad offset, inverted.
  u64 longest;   // Of the long class, as is the total.
  u64 long_items;
  u64 begin, end; // The first offset and the last.
  // The same counts as the list is filled. They stay zero if an offset is bad, and then nothing is sorted.
  u64 listed[CLASSES];
};

// The argument of the kernels that read the offsets.
struct Listing {
  const u8 *offsets;
  long long offset_stride;
  u64 segments, len;
  Survey *survey;
  Range *list;
  u32 offset_bytes;
  u32 longest_span;

  // A negative offset becomes a huge one.
  INLINE u64 offset(u64 index) const {
    const u8 *at = offsets + (long long)index * offset_stride;
    return offset_bytes == 4 ? *reinterpret_cast<const int *>(at) : *reinterpret_cast<const long long *>(at);
  }

  INLINE u32 class_of(u64 segment_len) const {
    return segment_len == 0 ? NO_CLASS : segment_len > longest_span ? LONG_CLASS : bit_length(u32(segment_len - 1) | 1);
  }

  // The thread's segment number `item`, which is empty past the last. Its end may lie before its start.
  INLINE ulonglong2 bounds(int item) const {
    u64 segment = segment_of(item);
    return {offset(min(segment, segments)), offset(min(segment + 1, segments))};
  }

  static INLINE u64 segment_of(int item) { return u64(blockIdx.x) * CAPACITY + item * THREADS + threadIdx.x; }
};
