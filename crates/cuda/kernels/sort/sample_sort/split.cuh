// The three ways in which a segment's keys are split into buckets, from the cheapest.
#pragma once
#include "key.cuh"

enum class Split : u8 {
  EVEN,      // Each bucket is an equal part of a `Ruler`.
  CURVED,    // A `Curve` bends the ruler to the keys' density.
  SPLITTERS, // Bucket b holds the images from splitter b - 1 up to, but without, splitter b.
};

// Gives each key a 32-bit mark, in order. Keys beyond either end of the sample share that end's.
struct Ruler {
  union {
    struct {
      Image least, greatest;
    } images;
    // Floats on both sides of zero are far apart in their bits, so they are marked by their values.
    struct {
      Float slope, intercept;
    } values;
  };
  u32 scale; // Times a mark, this gives a part of the ruler in the high word, and the way through it in the low one.
  u8 shift;
  u8 is_by_value;

  static constexpr u32 LAST_VALUE_MARK = (1 << 23) - 1;

  static INLINE Ruler between(Image least, Image greatest, const Order &order) {
    Ruler ruler = {{{least, greatest}}, 0, u8(max(bit_length(greatest - least) - 32, 0))};
    if constexpr (KEY_IS_FLOAT) {
      const Float first = value_of(order.key(least)), last = value_of(order.key(greatest));
      const Float slope = __fdividef(-1, fabsf(last - first));
      ruler.is_by_value = order.spans_zero(least, greatest) && slope != 0 && isfinite(slope);
      if (ruler.is_by_value)
        ruler.values = {slope, -slope * max(first, last)};
    }
    return ruler;
  }

  INLINE void divide(u32 parts) {
    const u32 last_mark = is_by_value ? LAST_VALUE_MARK : (images.greatest - images.least) >> shift;
    scale = min((u64(parts) << 32) / (u64(last_mark) + 1), 0xffffffffull);
  }

  INLINE void mark(u32 (&marks)[ITEMS], const Key (&keys)[ITEMS], const Order &order) const {
    if (KEY_IS_FLOAT && is_by_value) {
      // The share falls as values rise, because saturating turns a NaN to 0. Adding 1 then leaves it in the low bits.
      const u32 flip = order.is_descending() ? 0 : LAST_VALUE_MARK;
      UNROLL
      for (int row = 0; row < ITEMS; row++) {
        const float share = __saturatef(value_of(keys[row]) * values.slope + values.intercept);
        marks[row] = (__float_as_uint(share * (LAST_VALUE_MARK * 0x1p-23f) + 1) & LAST_VALUE_MARK) ^ flip;
      }
    } else {
      UNROLL
      for (int row = 0; row < ITEMS; row++) {
        const Image distance = min(max(order.image(keys[row]), images.least), images.greatest) - images.least;
        marks[row] = sizeof(Image) == 8 ? distance >> shift : distance;
      }
    }
  }

  INLINE u32 part(u32 mark) const { return __umulhi(mark, scale); }
};

// A straight piece for each part of a ruler, which spreads that part over its share of the buckets. It costs a fifth
// of a search among splitters.
struct Curve {
  static constexpr u32 MAX_PIECES = 64;
  static constexpr int FRACTION_BITS = 16 - DIGIT_BITS;
  // The high half is where a piece starts among the buckets, and the low half is how far it rises.
  u32 pieces[MAX_PIECES];

  // The pieces are stored where the splitters would be.
  static INLINE u32 piece_count(u32 buckets) { return min(buckets, MAX_PIECES); }

  // The piece for the sampled keys from `first` up to `end`, of `count`.
  static INLINE u32 piece(u32 first, u32 end, u32 count, u32 buckets) {
    const u32 top = (buckets << FRACTION_BITS) - 1, start = first * top / count;
    return start << 16 | (end * top / count - start);
  }

  INLINE u32 bucket(u32 mark, const Ruler &ruler) const {
    const u32 piece = pieces[ruler.part(mark)];
    return ((piece >> 16) + __umulhi(mark * ruler.scale, piece & 0xffff)) >> FRACTION_BITS;
  }
};

// Splitters as a binary tree in heap order, where the top six levels have no bank conflicts.
struct SplitterTree {
  // Searches that advance together, to hide the latency of shared memory.
  static constexpr int BATCH = 4;
  Image nodes[1 << DIGIT_BITS];

  INLINE void load(const Image *splitters, u32 buckets) {
    int depth = bit_length(buckets - 1);
    for (u32 node = threadIdx.x + 1; node < 1u << depth; node += THREADS) {
      u32 index = ((2 * node + 1) << (depth - bit_length(node))) - (1u << depth) - 1;
      nodes[node] = index + 1 < buckets ? splitters[index] : ~Image(0);
    }
  }

  INLINE void search(u32 (&found)[ITEMS], const Key (&keys)[ITEMS], u32 buckets, const Order &order) const {
    int depth = bit_length(buckets - 1);
    UNROLL
    for (int first = 0; first < ITEMS; first += BATCH) {
      int batch = min(BATCH, ITEMS - first);
      Image images[BATCH];
      u32 offsets[BATCH]; // In bytes, which saves a multiplication at each step.
      UNROLL
      for (int i = 0; i < batch; i++) {
        images[i] = order.image(keys[first + i]);
        offsets[i] = (images[i] >= nodes[1] ? 3 : 2) * sizeof(Image);
      }
      NO_UNROLL
      for (int step = 1; step < depth; step++) {
        UNROLL
        for (int i = 0; i < batch; i++) {
          Image splitter = *reinterpret_cast<const Image *>(reinterpret_cast<const u8 *>(nodes) + offsets[i]);
          offsets[i] = 2 * offsets[i] + (images[i] >= splitter ? u32(sizeof(Image)) : 0);
        }
      }
      UNROLL
      for (int i = 0; i < batch; i++)
        found[first + i] = min(offsets[i] / u32(sizeof(Image)) - (1u << depth), buckets - 1);
    }
  }
};
