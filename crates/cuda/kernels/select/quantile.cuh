// The arithmetic of quantiles. It mirrors `select/quantile.rs` and `float.rs` in ordina-core. Products are written as
// intrinsics, which the compiler never fuses with a sum.
#pragma once
#include "columns.cuh"

constexpr u64 QUIET_NAN = 0x7ff8000000000000;

// The two positions of a sorted row that a quantile lies between. They are the same if `fraction` is 0.
struct Neighbours {
  Position lower, upper;
  double fraction;

  static INLINE Neighbours at(Position position) { return {position, position, 0}; }
};

struct Rule {
  enum Method : u32 { LINEAR, LOWER, HIGHER, NEAREST, MIDPOINT };

  Method method;
  u32 is_mean, ignores_nan;

  INLINE bool gives_nan(Position len, Position nans) const { return nans >= len || (nans > 0 && !ignores_nan); }

  INLINE Neighbours neighbours(double q, Position len, Position nans) const {
    if (gives_nan(len, nans))
      return Neighbours::at(len - min(nans, len));
    const double position = __dmul_rn(len - nans - 1, q);
    const Position lower = position;
    const double fraction = position - lower;
    if (fraction == 0 || method == LOWER)
      return Neighbours::at(lower);
    if (method == LINEAR || method == MIDPOINT)
      return {lower, lower + 1, method == LINEAR ? fraction : 0.5};
    return Neighbours::at(lower + (method == HIGHER || fraction > 0.5 || (fraction == 0.5 && lower % 2 == 1)));
  }

  INLINE double interpolate(double lower, double upper, double fraction) const {
    const double sum = lower + upper, step = upper - lower;
    if (fraction == 0 || lower == upper)
      return lower;
    if (!isfinite(is_mean ? sum : step))
      return __dmul_rn(lower, 1 - fraction) + __dmul_rn(upper, fraction);
    if (is_mean)
      return sum * 0.5;
    return fraction < 0.5 ? lower + __dmul_rn(step, fraction) : upper - __dmul_rn(step, 1 - fraction);
  }
};

// `order` is ascending.
INLINE double to_double(const Order &order, Key key) {
  constexpr int SPARE = 64 - 8 * KEY_BYTES;
  if constexpr (KEY_IS_FLOAT)
    return value_of(key);
  else if constexpr (KEY_IS_BOOL)
    return key != 0;
  return order.flip & SIGN_BIT ? double((long long)(u64(key) << SPARE) >> SPARE) : double(key);
}

// Rounds once, to the nearest float of the keys' type.
INLINE Key round_to_key(double value) {
  if (value != value)
    return Key(u64(KEY_INFINITY) | u64(KEY_INFINITY) >> 1);
  if constexpr (KEY_BYTES == 8) {
    return __double_as_longlong(value);
  } else if constexpr (KEY_BYTES == 4) {
    return __float_as_uint(__double2float_rn(value));
  } else if constexpr (KEY_IS_HALF) {
    u16 half;
    asm("cvt.rn.f16.f64 %0, %1;" : "=h"(half) : "d"(value));
    return half;
  }
  // A float whose last bit says whether it is inexact rounds to bf16 as the double would.
  const float truncated = __double2float_rz(value);
  const u32 bits = __float_as_uint(truncated) | (truncated != value);
  return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
