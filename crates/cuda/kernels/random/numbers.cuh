// Writes the numbers of a permutation in the output's type.
#pragma once
#include "base.cuh"

using Number = Unsigned<KEY_BYTES>;

// As `KeyType::bits_of` does in Rust.
template <class T> INLINE Number bits_of(T number) {
  if constexpr (KEY_INFINITY == 0)
    return number;
  else if constexpr (KEY_BYTES == 8)
    return __double_as_longlong(double(number));
  else if constexpr (KEY_BYTES == 4)
    return __float_as_uint(float(u32(number)));
  else if constexpr (KEY_INFINITY == 0x7f80)
    return __float_as_uint(float(u32(number))) >> 16;
  else
    return number ? (__float_as_uint(float(u32(number))) >> 13) - (112 << 10) : 0;
}

// Its strides are in items.
struct Numbers {
  Number *first;
  long long row_stride, stride;

  template <class T> INLINE void write(u64 row, u64 place, T number) const {
    first[(long long)row * row_stride + (long long)place * stride] = bits_of(number);
  }
};
