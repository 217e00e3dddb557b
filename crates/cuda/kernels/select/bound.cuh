// Items are compared by image and then by place, as in a stable sort. So no two tie, and a constant or sorted row is as
// easy to select from as any other.
#pragma once
#include "reduce.cuh"
#include "select/source.cuh"

constexpr Image LAST_IMAGE = SIGN_BIT | (SIGN_BIT - 1);

struct Tag {
  Image image;
  Position place;

  static INLINE Tag last() { return {~Image(0), ~Position(0)}; }

  INLINE bool operator<(Tag other) const {
    if constexpr (sizeof(Position) == sizeof(u32))
      return goes_before(image, place, other.image, other.place);
    return image < other.image || (image == other.image && place < other.place);
  }

  INLINE Tag of_lane(u32 lane) const {
    return {__shfl_sync(ALL_LANES, image, lane), __shfl_sync(ALL_LANES, place, lane)};
  }

  INLINE Tag first_of_warp() const {
    const Image least = warp_reduce<Least>(image);
    return {least, warp_reduce<Least>(image == least ? place : ~Position(0))};
  }
};

// A cut through the sorted row. It admits the items before it.
struct Bound {
  Image image;
  Position ties_end; // Items with that image are admitted up to this place.

  static INLINE Bound none() { return {0, 0}; }
  static INLINE Bound all() { return {LAST_IMAGE, ~Position(0)}; }
  static INLINE Bound after(Tag tag) { return {tag.image, tag.place + 1}; }

  // A reader may load the padding too, which compute-sanitizer would report unless it is written.
  INLINE void store(Bound &to) const {
    if constexpr (sizeof(Image) != sizeof(Position))
      reinterpret_cast<u32 *>(&to)[sizeof(Image) > sizeof(Position) ? 3 : 1] = 0;
    to.image = image;
    to.ties_end = ties_end;
  }

  INLINE bool admits(Image other, Position place) const { return Tag{other, place} < Tag{image, ties_end}; }
};

// The items that `high` admits and `low` does not.
struct Bracket {
  Bound low, high;
};

// What a pass over a row found.
struct Tally {
  Position inside, below; // The items in a bracket, and before it.
  Position nans;          // In the whole row. Only a quantile counts them.
};

// Tests a whole pack against an image. Floats are compared as they are, which takes a fifth of the instructions that
// their images would.
struct Threshold {
  Image limit;
  u32 inversion;

  // It passes the images below `image`, and that one too if `is_inclusive`.
  static INLINE Threshold at(const Order &order, Image image, bool is_inclusive) {
    if constexpr (!KEY_IS_FLOAT)
      return image == 0 && !is_inclusive ? Threshold{LAST_IMAGE, Packs::ALL} : Threshold{image - !is_inclusive, 0};
    // Descending, the keys that pass are those that fail an ascending test. No key passes a limit that is NaN.
    const bool is_descending = order.is_descending(), is_strict = is_inclusive == is_descending;
    Image last = is_descending ? LAST_IMAGE - image : image;
    last -= is_strict && last > 0;
    const bool passes_all = last == LAST_IMAGE;
    // No key has the image of -0, and a limit of -0 would pass +0.
    last = passes_all ? last : min(last - (last == SIGN_BIT - 1), Image(SIGN_BIT | KEY_INFINITY));
    const Image limit = Order{0}.key(last);
    return {KEY_BYTES == 2 ? limit * 0x10001 : limit, is_descending != passes_all ? Packs::ALL : 0};
  }

  // A bit for each key that passes.
  INLINE u32 test(const Order &order, const Pack &pack) const {
    u32 bits = 0;
    if constexpr (KEY_IS_FLOAT && KEY_BYTES == 2 && (KEY_IS_HALF || FEATURE_LEVEL >= 90)) {
      UNROLL
      for (int i = 0; i < PACK_LEN / 2; i++) {
        u32 passed;
        if constexpr (KEY_IS_HALF)
          asm("set.le.u32.f16x2 %0, %1, %2;" : "=r"(passed) : "r"(u32(pack.words[i])), "r"(u32(limit)));
        else
          asm("set.le.u32.bf16x2 %0, %1, %2;" : "=r"(passed) : "r"(u32(pack.words[i])), "r"(u32(limit)));
        bits |= passed & 0x20001 << 2 * i;
      }
      bits = (bits | bits >> 16) & Packs::ALL;
    } else if constexpr (KEY_IS_FLOAT && KEY_BYTES == 4) {
      // Left to itself, the compiler selects each bit and then adds them up.
      UNROLL
      for (int i = 0; i < PACK_LEN; i++)
        asm("{ .reg .pred p; setp.le.f32 p, %1, %2; @p add.u32 %0, %0, %3; }"
            : "+r"(bits)
            : "f"(__uint_as_float(pack[i])), "f"(__uint_as_float(limit)), "r"(1u << i));
    } else {
      UNROLL
      for (int i = 0; i < PACK_LEN; i++)
        if (KEY_IS_FLOAT ? value_of(pack[i]) <= value_of(limit) : order.image(pack[i]) <= limit)
          bits |= 1 << i;
    }
    return bits ^ inversion;
  }
};

// A bound that decides ties a whole pack at a time. It is still a cut through the sorted row, and a few items away at
// most.
class PackBound {
public:
  INLINE PackBound(const Order &order, const Packs &packs, Bound bound, bool rounds_up)
      : with_ties(Threshold::at(order, bound.image, true)), without_ties(Threshold::at(order, bound.image, false)),
        ties_end((min(bound.ties_end, packs.row.len) + packs.skew + (rounds_up ? PACK_LEN - 1 : 0)) / PACK_LEN) {}

  INLINE u32 test(const Order &order, const Pack &pack, Position number) const {
    const bool has_ties = number < ties_end;
    return Threshold{has_ties ? with_ties.limit : without_ties.limit,
                     has_ties ? with_ties.inversion : without_ties.inversion}
        .test(order, pack);
  }

private:
  Threshold with_ties, without_ties;
  Position ties_end;
};
