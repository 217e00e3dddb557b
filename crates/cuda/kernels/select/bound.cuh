// What the kernels of top-k share: finding a bound that admits about a given number of items.
//
// Items are compared by image and then by position, so no two tie, and every input is as easy as any other. A bound
// comes from a random sample, and is then proved by counting what it admits. In the rare case that this is too little
// or too much, another is drawn. So chance decides the time, but never the result.
#pragma once
#include "columns.cuh"
#include "reduce.cuh"

// The tags that each thread holds while a bound is found among them.
constexpr int HELD = 8;

template <class Place> struct Tag {
  Image image;
  Place place;

  static INLINE Tag last() { return {~Image(0), ~Place(0)}; }
  INLINE bool admits(Image other_image, u32 other_place) const {
    return !goes_before(image, place, other_image, other_place);
  }
};

template <class Place> struct Tags {
  Image images[HELD];
  Place places[HELD];
  u32 live; // A bit for each that takes part.
};

// Narrows a block's tags down, a histogram at a time. It lives in shared memory.
class Selector {
public:
  // A bound that admits from `wanted` to `wanted + slack` of the live tags. Needs a barrier between two uses.
  template <class Place> INLINE Tag<Place> bound(Tags<Place> tags, u32 wanted, u32 slack) {
    Tag<Place> bound = Tag<Place>::last();
    if (!narrow(bound.image, tags.images, tags.live, wanted, slack))
      narrow(bound.place, tags.places, tags.live, wanted, slack);
    return bound;
  }

private:
  static constexpr int OWN_BINS = 4;
  uint4 bins[THREADS];
  Reduction<Least, u64> wide_least;
  Reduction<Greatest, u64> wide_greatest;
  Reduction<Least, u32> least;
  Reduction<Greatest, u32> greatest;
  BlockScan<u32> scan;
  struct {
    u32 bin, before, count;
  } chosen;

  // Includes a barrier.
  template <class Word, class Low, class High>
  static INLINE void measure(Word &low, Word &high, Low &lows, High &highs) {
    lows.add(low), highs.add(high);
    __syncthreads();
    low = lows.result(), high = highs.result();
  }

  // Fails if too many of the words tie with `bound`. Those are then the live ones, and `wanted` counts among them.
  template <class Word> INLINE bool narrow(Word &bound, const Word (&words)[HELD], u32 &live, u32 &wanted, u32 slack) {
    NO_UNROLL
    while (true) {
      Word low = ~Word(0), high = 0;
      UNROLL
      for (int i = 0; i < HELD; i++)
        if (live >> i & 1)
          low = min(low, words[i]), high = max(high, words[i]);
      bins[threadIdx.x] = {};
      if constexpr (sizeof(Word) == sizeof(u64))
        measure(low, high, wide_least, wide_greatest);
      else
        measure(low, high, least, greatest);
      if (low == high) {
        bound = low;
        __syncthreads();
        return false;
      }

      const u32 shift = max(bit_length(high - low) - bit_length(u32(OWN_BINS * THREADS - 1)), 0);
      auto bin_of = [&](int i) { return u32((words[i] - low) >> shift); };
      UNROLL
      for (int i = 0; i < HELD; i++)
        if (live >> i & 1)
          atomicAdd(reinterpret_cast<u32 *>(bins) + bin_of(i), 1);
      choose_bin(wanted);
      const auto [bin, before, count] = chosen;
      if (before + count <= wanted + slack) {
        bound = low + min(Word(bin) << shift | ((Word(1) << shift) - 1), high - low);
        return true;
      }
      wanted -= before;
      UNROLL
      for (int i = 0; i < HELD; i++)
        live &= ~(u32(bin_of(i) != bin) << i);
    }
  }

  // Finds the bin in which the running count reaches `wanted`. Begins and ends with a barrier.
  INLINE void choose_bin(u32 wanted) {
    __syncthreads();
    const uint4 own = bins[threadIdx.x];
    const u32 counts[OWN_BINS] = {own.x, own.y, own.z, own.w};
    u32 before = scan.sum(own.x + own.y + own.z + own.w).before;
    UNROLL
    for (int i = 0; i < OWN_BINS; before += counts[i++])
      if (before < wanted && wanted <= before + counts[i])
        chosen = {OWN_BINS * threadIdx.x + i, before, counts[i]};
    __syncthreads();
  }
};

// MurmurHash3's finaliser.
INLINE u32 scramble(u32 x) {
  x = (x ^ x >> 16) * 0x85ebca6b;
  x = (x ^ x >> 13) * 0xc2b2ae35;
  return x ^ x >> 16;
}

struct Sample {
  u32 seed;
  u32 bits; // It has 2^bits items, drawn from equal stretches.
  u32 rank, slack;
  // The first attempt draws 2^run_bits neighbours at a time, which saves trips to memory. If neighbours are alike, it
  // misses more often.
  u32 run_bits;

  // Includes a barrier.
  template <class Place>
  INLINE Tag<Place> bound(Selector &selector, const Key *keys, Place len, const Order &order, u32 attempt) const {
    const u32 salt = scramble(scramble(seed + blockIdx.x) + attempt), run_mask = attempt == 0 ? (1 << run_bits) - 1 : 0;
    Tags<Place> tags = {};
    Key drawn[HELD] = {};
    UNROLL
    for (int i = 0; i < HELD; i++) {
      if (const u32 number = i * THREADS + threadIdx.x; i * THREADS >> bits == 0) {
        const u32 run = number & ~run_mask;
        const u64 fraction = ((u64(run) << 32) + u64(scramble(salt + run)) * (run_mask + 1)) << (32 - bits);
        tags.places[i] = min((Place(__umul64hi(fraction, len)) & ~Place(run_mask)) + (number & run_mask), len - 1);
        drawn[i] = keys[tags.places[i]];
        tags.live |= 1 << i;
      }
    }
    UNROLL
    for (int i = 0; i < HELD; i++)
      tags.images[i] = order.image(drawn[i]);
    return selector.bound(tags, rank, slack);
  }
};

// The input.
struct Source {
  const u8 *first;
  long long row_stride;
  u64 len;

  INLINE const Key *row(long long number) const { return reinterpret_cast<const Key *>(first + number * row_stride); }
};
