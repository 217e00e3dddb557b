// Maps a tile's keys, in order, onto the bits that a tag has above its column.
#pragma once
#include "key.cuh"
#include "reduce.cuh"

using Keys = Key[ITEMS];

struct ImageRange {
  Image least, greatest;
};

// The least of `low(key)` and the greatest of `high(key)` in the block. Includes a barrier.
template <class Low, class High> INLINE ImageRange range_of(const Keys &keys, Low low, High high) {
  __shared__ Reduction<Least, Image> least;
  __shared__ Reduction<Greatest, Image> greatest;
  ImageRange own = {~Image(0), 0};
  UNROLL
  for (Key key : keys)
    own = {min(own.least, low(key)), max(own.greatest, high(key))};
  if constexpr (WARPS == 1)
    return {warp_reduce<Least>(own.least), warp_reduce<Greatest>(own.greatest)};
  least.add(own.least);
  greatest.add(own.greatest);
  __syncthreads();
  return {least.result(), greatest.result()};
}

// The factor whose high product takes `0..=range` to prefixes, and keeps clear of the padding's, which is all ones.
INLINE u32 scale_for(u32 range, u32 span_bits) {
  return __fdividef(__uint2float_rn(1u << (32 - span_bits)) * (0x1p32f - 0x1p22f), range + 1.0f);
}

// Each key's distance from the least, or its logarithm if most keys are near that. Returns whether different keys
// have different prefixes.
INLINE bool integer_prefixes(u32 (&prefixes)[ITEMS], const Keys &keys, const Order &order, u32 span_bits) {
  auto image = [&](Key key) { return order.image(key); };
  const ImageRange extent = range_of(keys, image, image);
  const Image range = extent.greatest - extent.least;
  const u32 shift = max(bit_length(range) - 32, 0), scale = scale_for(range >> shift, span_bits);
  UNROLL
  for (int i = 0; i < ITEMS; i++)
    prefixes[i] = (image(keys[i]) - extent.least) >> shift;
  if (bit_length(range) + span_bits <= 32)
    return true;
  if (__syncthreads_count(prefixes[0] < range >> shift >> 4) > THREADS * 7 / 8) {
    // A float's bits are a logarithm. The bias leaves no gaps between small whole numbers.
    const float bias = 1 << (26 - span_bits);
    auto logarithm = [&](Image distance) { return __float_as_uint(float(distance) + bias) - __float_as_uint(bias); };
    const u32 scale = scale_for(logarithm(range), span_bits);
    UNROLL
    for (int i = 0; i < ITEMS; i++)
      prefixes[i] = __umulhi(logarithm(image(keys[i]) - extent.least), scale);
    return false;
  }
  UNROLL
  for (u32 &prefix : prefixes)
    prefix = __umulhi(prefix, scale);
  return false;
}

// Each float's distance from zero, leaving out the magnitudes between zero and the least key's, and between the
// greatest key's and infinity. For typical data those are nine tenths of all bit patterns.
INLINE void float_prefixes(u32 (&prefixes)[ITEMS], const Keys &keys, const Order &order, u32 span_bits) {
  // Doubling drops the sign. Zero wraps around to the top in one, and infinity and NaN to the bottom in the other.
  constexpr Image BIAS = ~Image(2 * u64(KEY_INFINITY)) + 1;
  const ImageRange extent =
      range_of(keys, [](Key key) { return Image(key) * 2 - 1; }, [](Key key) { return Image(key) * 2 + BIAS; });
  const Image greatest = (max(extent.greatest, BIAS) - BIAS) / 2, least = min(extent.least / 2, greatest);
  // Zeros and infinities often come in bulk, so a margin gives them prefixes that no other key has.
  const Image margin = (greatest - least) / 1024 + 2;
  const Image floor = least - min(least, margin), ceiling = min(greatest + margin, Image(KEY_INFINITY));
  const u32 shift = sizeof(Image) == 8 ? max(bit_length(ceiling - floor) - 31, 0) : 0;
  const u32 middle = (ceiling - floor) >> shift, scale = scale_for(2 * middle, span_bits);
  const u32 direction = order.flip | 1;
  UNROLL
  for (int i = 0; i < ITEMS; i++) {
    const u32 distance = (min(max(Image(keys[i]) & ~SIGN_BIT, floor), ceiling) - floor) >> shift;
    const bool is_negative = KEY_BYTES == 8 ? __longlong_as_double(keys[i]) < 0 : __uint_as_float(keys[i]) < 0;
    prefixes[i] = __umulhi(middle + distance * (is_negative ? -direction : direction), scale);
  }
}
