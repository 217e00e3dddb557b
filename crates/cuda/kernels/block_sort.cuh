// A stable sort of up to CAPACITY keys by one block. The keys stay where they are: the result is their places, in
// sorted order.
//
// Each key becomes a 32-bit tag: the leading bits of its distance from the least key, then its place. Tags are all
// distinct, so any way of sorting them is stable. One counting pass drops them into as many bins as there are places,
// and a few rounds of swaps between neighbours order each bin. Where tags had no room for all of a key's bits, more
// swaps settle the few that tie. Keys that crowd a bin or a tag take radix passes instead, so the time is bounded.
#pragma once
#include "key.cuh"
#include "rank.cuh"
#include "ties.cuh"

static_assert(ITEMS % 2 == 0 && ITEMS <= 32, "swaps pair up a thread's items, and a word has a bit for each");

constexpr int PLACE_BITS = CAPACITY <= 1 << 12 ? 12 : CAPACITY <= 1 << 13 ? 13 : CAPACITY <= 1 << 14 ? 14 : 15;
constexpr u32 PLACE_MASK = (1 << PLACE_BITS) - 1;
// Ordering a bin takes one round of swaps for each of its tags, and a radix pass costs about this many rounds.
constexpr u32 ROUNDS_PER_PASS = 16;
constexpr u32 MAX_PASSES_WEIGHED = 4;
// Where tags drop bits, a longer bin is likely a long tie, which may need radix passes after all.
constexpr u32 MAX_BIN_OF_TIES_LEN = 20;
// Of a warp's 32 pairs of keys, this many share a bin if about a third of all the keys do.
constexpr int CROWDED_PAIRS = 4;

// Maps a tile's images onto 0..=range, in order. The two words of a wide image are narrowed separately, which
// closes the gap in keys that were packed from two numbers.
struct Narrowing {
  u32 least_low, least_high;
  int low_bits;
  Image range;

  INLINE Image distance(Image image) const {
    u32 low = u32(image) - least_low;
    if constexpr (sizeof(Image) == 8)
      return Image(u32(u64(image) >> 32) - least_high) << low_bits | low;
    return low;
  }

  // Bounds on the images.
  INLINE Image least() const { return sizeof(Image) == 8 ? Image(u64(least_high) << 32) : least_low; }
  INLINE Image greatest() const {
    return sizeof(Image) == 8 ? Image(least() + (u64(range >> low_bits) << 32 | ~0u)) : least_low + range;
  }

  // The inverse, for a range of under 32 bits.
  INLINE Image image(u32 distance) const {
    if constexpr (sizeof(Image) == 8)
      return u64(least_high + (distance >> low_bits)) << 32 | (least_low + (distance & ((1u << low_bits) - 1)));
    return least_low + distance;
  }
};

// Floats on both sides of zero are far apart in their bits, with nearly all of that distance empty. This spreads them
// by their values instead.
struct ValueScale {
  static constexpr u32 STEPS = (1 << (32 - PLACE_BITS)) - 2;
  Float first, scale;
  bool is_suitable = false;

  INLINE ValueScale(const Narrowing &narrowing, const Order &order) {
    // Narrower floats repeat too often: a bin holds equal keys apart only if their tags keep all the bits.
    if constexpr (KEY_IS_FLOAT && KEY_BYTES >= 4) {
      const Image least = narrowing.least(), greatest = narrowing.greatest();
      first = value_of(order.key(least));
      scale = __fdividef(STEPS, float(value_of(order.key(greatest)) - first));
      is_suitable = order.spans_zero(least, greatest) && scale != 0 && isfinite(scale);
    }
  }

  // Every operation rounds in a way that keeps the order.
  INLINE u32 step_of(Image image, const Order &order) const { return (value_of(order.key(image)) - first) * scale; }
};

// Copies a thread's consecutive words, in the widest accesses that their number allows. Those have no bank conflicts.
template <int WORDS> INLINE void copy_words(u32 *to, const u32 *from) {
  using Chunk = Unsigned<WORDS % 4 == 0 ? 16 : WORDS % 2 == 0 ? 8 : 4>;
  UNROLL
  for (int i = 0; i < WORDS * sizeof(u32) / sizeof(Chunk); i++)
    reinterpret_cast<Chunk *>(to)[i] = reinterpret_cast<const Chunk *>(from)[i];
}

// The greater low half and the greater high half. NVRTC has no `__vmaxu2`.
INLINE u32 greater_halves(u32 a, u32 b) {
  if constexpr (FEATURE_LEVEL < 90)
    return max(a & 0xffff, b & 0xffff) | (max(a, b) & 0xffff0000);
  asm("max.u16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
}

INLINE u32 max_bin_len_worth_ordering(Image range, int dropped_bits) {
  u32 passes = divide_up(bit_length(range), DIGIT_BITS);
  if (dropped_bits > 0 && passes <= MAX_PASSES_WEIGHED)
    return MAX_BIN_OF_TIES_LEN;
  return min(passes, MAX_PASSES_WEIGHED) * ROUNDS_PER_PASS;
}

// The sort's large array, which a kernel may use for something else before the sort.
union alignas(16) SortedPlaces {
  u32 tags[CAPACITY];
  // Shared memory's bandwidth limits the sort, so the counters are narrow.
  u16 bins[CAPACITY];
  u32 bin_pairs[CAPACITY / 2];
  Ranker ranker;

  INLINE u32 *own_bin_pairs() { return bin_pairs + threadIdx.x * (ITEMS / 2); }
  // The place of the key that sorts to `rank`.
  INLINE u32 operator[](u32 rank) const { return tags[rank] & PLACE_MASK; }
};

struct SortOutcome {
  Narrowing narrowing;
  bool tags_hold_distances; // Above its place, each sorted tag has all of its key's distance.
};

// The sort's small arrays, and its phases. It lives in shared memory.
class BlockSort {
public:
  // `images` are those of the thread's own places. `keys` need not be visible to other threads yet, but they must all
  // have done with `sorted`. Ends with a barrier.
  INLINE SortOutcome sort(SortedPlaces &sorted, Image (&images)[ITEMS], const Key *keys, u32 count,
                          const Order &order) {
    alignas(16) const u32 zeros[ITEMS / 2] = {};
    copy_words<ITEMS / 2>(sorted.own_bin_pairs(), zeros);
    Narrowing narrowing = measure(images, count);
    if (narrowing.range == 0) {
      UNROLL
      for (int row = 0; row < ITEMS; row++)
        sorted.tags[place(row)] = place(row);
      __syncthreads();
      return {narrowing, true};
    }
    int dropped_bits = max(bit_length(narrowing.range) + PLACE_BITS - 32, 0);
    u32 tags[ITEMS], greatest_tag = u32(narrowing.range >> dropped_bits) << PLACE_BITS | PLACE_MASK;
    if (const ValueScale by_value(narrowing, order); by_value.is_suitable && dropped_bits > 0) {
      UNROLL
      for (int row = 0; row < ITEMS; row++)
        tags[row] = (by_value.step_of(images[row], order) << PLACE_BITS) + place(row);
      greatest_tag = ValueScale::STEPS << PLACE_BITS | PLACE_MASK;
    } else {
      UNROLL
      for (int row = 0; row < ITEMS; row++)
        tags[row] = (u32(narrowing.distance(images[row]) >> dropped_bits) << PLACE_BITS) + place(row);
    }

    u32 bin_limit = max_bin_len_worth_ordering(narrowing.range, dropped_bits);
    u32 max_bin_len = drop_into_bins(sorted, tags, count, greatest_tag, bin_limit);
    if (max_bin_len <= bin_limit) {
      u32 ties = order_bins(sorted, count, max_bin_len, dropped_bits > 0);
      if (dropped_bits == 0) {
        __syncthreads();
        return {narrowing, true};
      }
      if (order_ties(sorted, ties, keys, order))
        return {narrowing, false};
    }
    radix_sort(sorted, keys, count, order, narrowing);
    return {narrowing, false};
  }

private:
  Reduction<Least, u32> least[2];
  Reduction<Greatest, u32> greatest[2];
  Reduction<AnyBit, Image> varying;
  BlockScan<u32> scan;
  uint2 warp_ends[2][WARPS];

  INLINE Narrowing measure(Image (&images)[ITEMS], u32 count) {
    constexpr int WORDS = sizeof(Image) / 4;
    bool active = warp_has_items(count);
    Image real_image = __shfl_sync(ALL_LANES, images[0], 0);
    pad(images, count, [&](int) { return real_image; });
    UNROLL
    for (int word = 0; word < WORDS; word++) {
      u32 low = ~0u, high = 0;
      UNROLL
      for (Image image : images) {
        low = min(low, u32(u64(image) >> 32 * word));
        high = max(high, u32(u64(image) >> 32 * word));
      }
      least[word].add(active ? low : ~0u);
      greatest[word].add(active ? high : 0);
    }
    __syncthreads();
    Narrowing narrowing = {least[0].result()};
    narrowing.range = greatest[0].result() - narrowing.least_low;
    if constexpr (WORDS == 2) {
      narrowing.least_high = least[1].result();
      narrowing.low_bits = bit_length(narrowing.range);
      narrowing.range |= Image(greatest[1].result() - narrowing.least_high) << narrowing.low_bits;
    }
    return narrowing;
  }

  // Turns the bins' lengths into their starts, and returns the longest. Ends with a barrier.
  INLINE u32 start_bins(SortedPlaces &sorted) {
    alignas(16) u32 pairs[ITEMS / 2];
    copy_words<ITEMS / 2>(pairs, sorted.own_bin_pairs());
    u32 totals = 0, longest = 0;
    UNROLL
    for (u32 pair : pairs) {
      totals += pair;
      longest = greater_halves(longest, pair);
    }
    greatest[0].add(max(longest & 0xffff, longest >> 16));
    u32 start = scan.sum(totals * 0x10001 >> 16).before;
    UNROLL
    for (u32 &pair : pairs) {
      const u32 lengths = pair;
      pair = start * 0x10001 + (lengths << 16);
      start = (pair + lengths) >> 16;
    }
    copy_words<ITEMS / 2>(sorted.own_bin_pairs(), pairs);
    longest = greatest[0].result();
    __syncthreads();
    return longest;
  }

  // Returns the length of the longest bin. If that is over `bin_limit`, the tags have not been moved.
  INLINE u32 drop_into_bins(SortedPlaces &sorted, u32 (&tags)[ITEMS], u32 count, u32 greatest_tag, u32 bin_limit) {
    // The last factor outweighs the rounding, so that no tag reaches bin `count`. The padding has the bins from there.
    u32 scale = __fdividef(count * 0x1p32f, greatest_tag + 1.0f) * (1 - 0x1p-20f);
    bool active = warp_has_items(count);
    u32 ranks[ITEMS];
    UNROLL
    for (int row = 0; row < ITEMS; row++)
      ranks[row] = __umulhi(tags[row], scale);
    pad(ranks, count, place);
    pad(tags, count, [](int) { return ~0u; });

    // Where rows far apart often share a bin, that is sure to be too long, and counting in it would be slow.
    if (active && __popc(__ballot_sync(ALL_LANES, ranks[0] == ranks[ITEMS - 1])) >= CROWDED_PAIRS) {
      if (lane() == 0)
        atomicAdd(&sorted.bin_pairs[0], bin_limit + 1);
    } else if (active) {
      // Beside its bin, each tag notes how many came there before it.
      UNROLL
      for (u32 &bin : ranks) {
        const u32 pair = atomicAdd(&sorted.bin_pairs[bin / 2], __funnelshift_l(0, 1, 16 * bin));
        bin = __byte_perm(bin, __funnelshift_r(pair, 0, 16 * bin), 0x5410);
      }
    }
    __syncthreads();
    const u32 longest = start_bins(sorted);
    if (longest > bin_limit)
      return longest;
    if (active) {
      UNROLL
      for (u32 &rank : ranks)
        rank = sorted.bins[rank & 0xffff] + (rank >> 16);
    }
    __syncthreads();
    permute(sorted.tags, tags, ranks);
    __syncthreads();
    return longest;
  }

  // Gives each thread the last tag of the thread before it, and the first of the thread after it.
  INLINE uint2 neighbours(u32 first, u32 last, u32 round) {
    uint2 *ends = warp_ends[round % 2];
    if (lane() == 0)
      ends[warp()].x = first;
    if (lane() == 31)
      ends[warp()].y = last;
    uint2 found = {__shfl_up_sync(ALL_LANES, last, 1), __shfl_down_sync(ALL_LANES, first, 1)};
    __syncthreads();
    if (lane() == 0)
      found.x = warp() > 0 ? ends[warp() - 1].y : 0;
    if (lane() == 31)
      found.y = warp() < WARPS - 1 ? ends[warp() + 1].x : ~0u;
    return found;
  }

  // An odd-even transposition sort in registers: k rounds order every bin of up to k tags. If asked, returns a bit
  // for each of the thread's ranks whose tag has the same leading bits as the next.
  INLINE u32 order_bins(SortedPlaces &sorted, u32 count, u32 max_bin_len, bool find_ties) {
    u32 first_rank = threadIdx.x * ITEMS, round = 0;
    alignas(16) u32 tags[ITEMS];
    copy_words<ITEMS>(tags, sorted.tags + first_rank);
    NO_UNROLL
    for (;; round++) {
      UNROLL
      for (int i = 0; i < ITEMS; i += 2)
        order_pair(tags[i], tags[i + 1]);
      if (2 * round + 1 >= max_bin_len)
        break;
      uint2 around = neighbours(tags[0], tags[ITEMS - 1], round);
      UNROLL
      for (int i = 1; i < ITEMS - 1; i += 2)
        order_pair(tags[i], tags[i + 1]);
      tags[0] = max(tags[0], around.x);
      tags[ITEMS - 1] = min(tags[ITEMS - 1], around.y);
    }
    copy_words<ITEMS>(sorted.tags + first_rank, tags);
    if (!find_ties)
      return 0;

    u32 following = neighbours(tags[0], tags[ITEMS - 1], round).y, ties = 0;
    UNROLL
    for (int i = 0; i < ITEMS; i++)
      if ((tags[i] ^ (i + 1 < ITEMS ? tags[(i + 1) % ITEMS] : following)) <= PLACE_MASK)
        ties |= 1u << i;
    // The padding ties with itself.
    u32 ranks_with_next = min(max(int(count - 1 - first_rank), 0), ITEMS);
    return ties & u32((1ull << ranks_with_next) - 1);
  }

  INLINE bool order_ties(SortedPlaces &sorted, u32 ties, const Key *keys, const Order &order) {
    u32 *tags = sorted.tags + threadIdx.x * ITEMS;
    return settle_ties(ties, [&](int i) {
      const u32 left = tags[i], right = tags[i + 1];
      const bool is_greater = order.image(keys[left & PLACE_MASK]) > order.image(keys[right & PLACE_MASK]);
      if (is_greater) {
        tags[i] = right;
        tags[i + 1] = left;
      }
      return is_greater;
    });
  }

  INLINE void radix_sort(SortedPlaces &sorted, const Key *keys, u32 count, const Order &order,
                         const Narrowing &narrowing) {
    auto distance = [&](u32 at) { return narrowing.distance(order.image(keys[at])); };
    Image bits = 0;
    for (u32 at = threadIdx.x; at < count; at += THREADS)
      bits |= distance(at);
    varying.add(bits);
    // The ranking uses the memory of `sorted`, so the places wait in registers, two in each.
    u32 place_pairs[ITEMS / 2];
    UNROLL
    for (int row = 0; row < ITEMS; row += 2)
      place_pairs[row / 2] = place(row) + (place(row + 1) << 16);
    auto held_place = [&](int row) { return __byte_perm(place_pairs[row / 2], 0, row % 2 == 0 ? 0x4410 : 0x4432); };
    __syncthreads();

    bool active = warp_has_items(count);
    for_each_varying_digit(varying.result(), [&](int shift) {
      u32 ranks[ITEMS] = {};
      if (active) {
        UNROLL
        for (int row = 0; row < ITEMS; row++)
          ranks[row] = u32(distance(held_place(row)) >> shift) % RADIX;
        pad(ranks, count, [](int) { return PADDING_DIGIT; });
      }
      sorted.ranker.rank_stably(ranks, count, scan);
      __syncthreads();
      if (active) {
        UNROLL
        for (int row = 0; row < ITEMS; row++)
          sorted.tags[ranks[row]] = row % 2 == 0 ? place_pairs[row / 2] : place_pairs[row / 2] >> 16;
      }
      __syncthreads();
      if (active) {
        UNROLL
        for (int row = 0; row < ITEMS; row += 2)
          place_pairs[row / 2] = __byte_perm(sorted.tags[place(row)], sorted.tags[place(row + 1)], 0x5410);
      }
      __syncthreads();
    });
  }
};
