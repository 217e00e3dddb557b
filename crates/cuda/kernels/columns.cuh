// The arrays that a sort moves: keys, and beside them values or indices.
#pragma once
#include "key.cuh"

// A kernel that moves no payload need not say so.
#ifndef INDEX_BYTES
#define INDEX_BYTES 0
#define VALUE_BYTES 0
#endif

// A position in the whole array.
using Position = Unsigned<POSITION_BYTES>;

struct alignas(2 * sizeof(Position)) Range {
  Position start, len;
};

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

  // The first read of an argsort makes the indices up, counting from `origin`.
  template <bool IS_INPUT> INLINE Value value(u64 at, u64 origin = 0) const {
#if INDEX_BYTES != 0
    if constexpr (IS_INPUT)
      return at - origin;
#endif
    return values[at];
  }

  INLINE SortedValue *sorted_values() const { return reinterpret_cast<SortedValue *>(values); }
};
