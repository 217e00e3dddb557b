// A predicate of a partition. Rust's `partition.rs` writes `Expression` before this file.
#pragma once
#include "key.cuh"

template <int WHICH> struct Expression;

enum class TestKind { WITHIN, MASK, EXPRESSION };

// The keys whose ascending images lie from `least` to `least + span`, or all the others.
struct Interval {
  u64 least, span;
  u32 is_inverted;
};

struct RawPredicate {
  alignas(16) u8 bound[64]; // Of an expression.
  const void *array;        // A mask, or a bound to compare with, or null.
  // With such a bound, the images of all the keys that are not NaN, and then the sides of it that are taken.
  Interval interval;
  u8 takes_below, takes_equal, takes_above;

  // It mirrors `Interval::for_key` in ordina-core.
  INLINE Interval resolve(const Order &order) const {
    if (array == nullptr)
      return interval;
    const u64 image = order.image(*static_cast<const Key *>(array));
    const u64 first = interval.least, last = first + interval.span;
    if (image > last || (!takes_equal && image == (takes_below ? first : last)))
      return {0, ~0ull, !interval.is_inverted};
    const u64 least = takes_below ? first : image + !takes_equal, greatest = takes_above ? last : image - !takes_equal;
    return {least, greatest - least, interval.is_inverted};
  }
};
