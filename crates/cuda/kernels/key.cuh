// The order rule. It mirrors `Order::image` in ordina-core.
#pragma once
#include "base.cuh"

// A key's bits. They are never changed: kernels compare images and move keys.
using Key = Unsigned<KEY_BYTES>;
// The unsigned number that a key sorts by.
using Image = Unsigned<KEY_BYTES == 8 ? 8 : 4>;

constexpr Image SIGN_BIT = Image(1) << (KEY_BYTES * 8 - 1);
constexpr bool KEY_IS_FLOAT = KEY_INFINITY != 0, KEY_IS_HALF = KEY_INFINITY == 0x7c00;

INLINE bool is_nan(Image bits) {
  if constexpr (KEY_BYTES == 4)
    return __uint_as_float(bits) != __uint_as_float(bits);
  else if constexpr (KEY_BYTES == 8)
    return __longlong_as_double(bits) != __longlong_as_double(bits);
  else
    return (bits & (SIGN_BIT - 1)) > KEY_INFINITY;
}

#if KEY_BYTES == 8
using Float = double;
#else
using Float = float;
#endif

INLINE float half_to_float(u16 bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

// Of a key that is a float.
INLINE Float value_of(Key key) {
  if constexpr (KEY_BYTES == 8)
    return __longlong_as_double(key);
  return KEY_IS_HALF ? half_to_float(key) : __uint_as_float(u32(key) << (KEY_BYTES == 2 ? 16 : 0));
}

struct Order {
  u64 flip; // Flips the sign bit of a signed key, and every bit when descending. Already shifted by `begin`.
  u64 mask;
  u32 begin;
  u32 is_whole_key;

  // The same order, when it is known to be on the whole key, in a form that lets the compiler drop the bit range.
  INLINE Order whole() const { return {flip, SIGN_BIT | (SIGN_BIT - 1), 0, true}; }

  INLINE Image image(Key key) const {
    Image bits = key;
    if constexpr (KEY_IS_BOOL)
      bits = bits != 0;
    if constexpr (KEY_IS_FLOAT && KEY_BYTES <= 4 && !KEY_IS_HALF) {
      // Adding +0.0 turns -0.0 into that, and every NaN into 0x7fffffff.
      int canonical;
      asm("add.rn.f32 %0, %1, 0f00000000;" : "=r"(canonical) : "r"(u32(key) << (32 - 8 * min(KEY_BYTES, 4))));
      bits = (canonical ^ (canonical >> 31 | 1u << 31)) >> (32 - 8 * min(KEY_BYTES, 4));
    } else if constexpr (KEY_IS_FLOAT) {
      // -0.0 equals SIGN_BIT, so it takes the last arm and ties with +0.0.
      bits = is_nan(bits) ? ~Image(0) : bits > SIGN_BIT ? ~bits : bits | SIGN_BIT;
    }
    return ((bits >> begin) ^ Image(flip)) & Image(mask);
  }

  // A key that no other sorts after.
  INLINE Key last_key() const {
    return KEY_IS_FLOAT && is_descending() ? Key(SIGN_BIT | KEY_INFINITY) : key(~Image(0));
  }

  // For whole keys.
  INLINE bool is_descending() const { return flip & 1; }
  // For whole floats.
  INLINE bool spans_zero(Image least, Image greatest) const {
    return is_whole_key && least <= SIGN_BIT && greatest >= SIGN_BIT - 1;
  }

  // Whether each image from `least` to `greatest` belongs to one key alone.
  INLINE bool is_invertible(Image least, Image greatest) const {
    auto is_within = [&](Image ascending) {
      return ((ascending ^ Image(flip)) & Image(mask)) - least <= greatest - least;
    };
    return is_whole_key && !(KEY_IS_FLOAT && (is_within(SIGN_BIT) || is_within(~Image(0))));
  }

  // The key with an image that `is_invertible`.
  INLINE Key key(Image image) const {
    Image bits = image ^ Image(flip);
    if constexpr (KEY_IS_FLOAT)
      bits = bits & SIGN_BIT ? bits ^ SIGN_BIT : ~bits;
    return bits;
  }
};

// Whether `key` is -0, a NaN, or a true boolean other than 1. It ties with keys that have other bits, so their order
// shows even in a sort of keys alone.
INLINE bool is_non_canonical(Key key) {
  if constexpr (KEY_IS_FLOAT)
    return is_nan(key) || key == SIGN_BIT;
  return KEY_IS_BOOL && key > 1;
}

// The order of a stable sort.
INLINE bool goes_before(Image image, u32 place, Image other_image, u32 other_place) {
  if constexpr (sizeof(Image) == 4)
    return (u64(image) << 32 | place) < (u64(other_image) << 32 | other_place);
  return image < other_image || (image == other_image && place < other_place);
}
