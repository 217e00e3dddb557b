// What the kernels of a segmented sort learn about its segments.
//
// Segments are listed by class. Class c holds those that fit a network's span of 2^c slots and no shorter one, and
// class 0 those too long for any. Tiny segments have no class: a list would cost more than sorting them.
#pragma once
#include "lines.cuh"

constexpr u32 CLASSES = 16, LONG_CLASS = 0, NO_CLASS = CLASSES;
constexpr u32 MAX_TINY_LEN = 16;

// It starts as zeros.
struct Survey {
  u64 counted[CLASSES];
  u64 first_bad; // The number of the first bad offset, inverted.
  u64 longest;   // Of the long class, as is the total.
  u64 long_items;
  u64 begin, end; // The first offset and the last. The items outside them are copied.
  // The same counts as the list is filled. They stay zero if an offset is bad, and then nothing is sorted.
  u64 listed[CLASSES];
  u64 listed_long_items;
};

// The argument of the kernels that read the offsets.
struct Listing {
  Order order;
  Lines lines;
  Columns from, to; // Keys that were declined are null.
  Survey *survey;
  Range *list;
  u32 max_network_len;
  u32 counter_words; // Of the survey and what follows it, which a lone block zeroes itself.

  INLINE u64 list_len() const { return min(lines.segments, lines.len / (MAX_TINY_LEN + 1)); }

  INLINE u32 class_of(u64 len) const {
    return len <= MAX_TINY_LEN ? NO_CLASS : len > max_network_len ? LONG_CLASS : bit_length(u32(len - 1));
  }

  // The thread's segment number `item`, which is empty past the last. Its end may lie before its start.
  INLINE ulonglong2 bounds(int item) const {
    u64 segment = segment_of(item);
    if (lines.ends != nullptr) {
      if (segment >= lines.segments)
        return {};
      const long long start = lines.offset(segment), end = lines.read(lines.ends, segment);
      return start < end ? ulonglong2{u64(start), u64(end)} : ulonglong2{};
    }
    return {lines.offset(min(segment, lines.segments)), lines.offset(min(segment + 1, lines.segments))};
  }

  static INLINE u64 segment_of(int item) { return u64(blockIdx.x) * CAPACITY + item * THREADS + threadIdx.x; }
};
