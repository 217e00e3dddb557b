// Radix selection: a window of the sorted order is narrowed down to the bin of a histogram that holds the wanted item.
//
// The bins divide the window's images evenly. Once only one image is left, they divide its places.
#pragma once
#include "select/team.cuh"

// Each item counts as one. Top-p has `FixedPoint` instead.
struct Counting {
  using Amount = Position;
  static constexpr bool IS_WEIGHT = false;

  INLINE Amount operator()(Image) const { return 1; }
};

template <class Amount> struct Window {
  Extent images;
  Position first_place, last_place;
  Position before, count; // The items that precede it, and those in it.
  Amount target;          // The wanted item is the one at which the amounts within the window exceed this.

  INLINE Bound start() const { return {images.least, first_place}; }
  INLINE Bound end() const { return {images.greatest, last_place + 1}; }
  INLINE bool has_one_image() const { return images.least == images.greatest; }
  INLINE bool is_narrowest() const { return count <= 1 || (has_one_image() && first_place == last_place); }

  INLINE bool has_image(Image image) const { return image - images.least <= images.greatest - images.least; }
  INLINE bool has_place(Position place) const { return place - first_place <= last_place - first_place; }
};

INLINE void add_to_bin(u32 &bin, u32 amount) { atomicAdd(&bin, amount); }

// Shared memory has no 64-bit addition, only a loop of exchanges.
INLINE void add_to_bin(u64 &bin, u64 amount) {
  u32 *halves = reinterpret_cast<u32 *>(&bin);
  const u32 low = amount, high = (amount >> 32) + (atomicAdd(halves, low) > ~low);
  asm volatile(
      "{ .reg .pred p; setp.ne.u32 p, %1, 0; @p red.shared.add.u32 [%0], %1; }" ::"r"(shared_address(halves + 1)),
      "r"(high));
}

// It lives in shared memory.
template <class Weigh> class Histogram {
public:
  using Amount = typename Weigh::Amount;

  // A barrier must come between this and the first round. Each round leaves it clear.
  INLINE void clear() {
    counts[threadIdx.x] = {};
    if constexpr (Weigh::IS_WEIGHT)
      weights[threadIdx.x] = {};
  }

  // One round over the items that `for_each` offers. `aim(total)` gives the target from the window's whole amount. Ends
  // with a barrier.
  template <class Team, class ForEach, class Aim>
  INLINE void narrow(Window<Amount> &window, ForEach for_each, Weigh weigh, Aim aim) {
    const Image least = window.images.least, range = window.images.greatest - least;
    const Position first = window.first_place, places = window.last_place - first;
    const u32 shift = max((range > 0 ? bit_length(range) : bit_length(places)) - bit_length(u32(BINS - 1)), 0);
    Extent own;
    if (range > 0) {
      for_each([&](Image image, Position) {
        if (image - least <= range)
          add((image - least) >> shift, weigh(image)), own.add(image);
      });
    } else {
      for_each([&](Image image, Position place) {
        if (image == least && place - first <= places)
          add((place - first) >> shift, weigh(image));
      });
    }
    extent.add(own);
    Team::sync();
    const Extent seen = extent.result<Team>();
    const u32 bin = choose<Team>(window, aim);
    if (range > 0) {
      // Going by the images that were seen saves the rounds that a tie would take to reach its last bit.
      const Image start = least + (Image(bin) << shift), width = (Image(1) << shift) - 1;
      window.images = {max(start, seen.least), start + min(width, seen.greatest - start)};
    } else {
      window.first_place = first + (Position(bin) << shift);
      window.last_place = window.first_place + min((Position(1) << shift) - 1, window.last_place - window.first_place);
    }
  }

  template <class Team, class ForEach> INLINE void narrow(Window<Amount> &window, ForEach for_each, Weigh weigh = {}) {
    narrow<Team>(window, for_each, weigh, [&](Amount) { return window.target; });
  }

private:
  static constexpr int OWN_BINS = THREADS <= 128 && !Weigh::IS_WEIGHT ? 8 : 4, BINS = OWN_BINS * THREADS;

  template <class T> struct alignas(16) Bins {
    T amounts[OWN_BINS];

    template <class Team> INLINE Bins of_team() const {
      Bins sum = {};
      UNROLL
      for (int rank = 0; rank < Team::SIZE; rank++) {
        const Bins other = Team::of(rank, *this);
        UNROLL
        for (int i = 0; i < OWN_BINS; i++)
          sum.amounts[i] += other.amounts[i];
      }
      return sum;
    }

    INLINE T total() const {
      T total = 0;
      UNROLL
      for (T amount : amounts)
        total += amount;
      return total;
    }
  };

  Bins<Position> counts[THREADS];
  Bins<Amount> weights[Weigh::IS_WEIGHT ? THREADS : 1];
  ExtentReduction extent;
  BlockScan<Amount> scan;
  struct {
    Amount before;
    Position count;
    u32 bin;
  } chosen;

  INLINE void add(u32 bin, Amount amount) {
    add_to_bin(reinterpret_cast<Position *>(counts)[bin], Position(1));
    if (Weigh::IS_WEIGHT && amount != 0)
      add_to_bin(reinterpret_cast<Amount *>(weights)[bin], amount);
  }

  // Returns the bin with the target, and moves the window's counts there. Ends with a barrier.
  template <class Team, class Aim> INLINE u32 choose(Window<Amount> &window, Aim aim) {
    const Bins<Position> own_counts = counts[threadIdx.x].template of_team<Team>();
    Bins<Amount> own;
    if constexpr (Weigh::IS_WEIGHT)
      own = weights[threadIdx.x].template of_team<Team>();
    else
      own = own_counts;
    Team::finish_reads();
    clear();
    auto [before, total] = scan.sum(own.total());
    // The amounts fall short only if another stream has written the keys.
    const Amount target = min(aim(total), total - 1);
    if (target - before < own.total()) {
      UNROLL
      for (int i = 0; i < OWN_BINS; before += own.amounts[i++])
        if (before <= target && target - before < own.amounts[i])
          chosen = {before, own_counts.amounts[i], OWN_BINS * threadIdx.x + i};
    } else if (total == 0 && threadIdx.x == 0) {
      chosen = {};
    }
    __syncthreads();
    window.target = target - chosen.before, window.count = chosen.count;
    window.before += Weigh::IS_WEIGHT ? 0 : chosen.before;
    return chosen.bin;
  }
};
