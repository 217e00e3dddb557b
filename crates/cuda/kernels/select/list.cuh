// A block's list of items in shared memory, in input order: a whole row, a sample of one, or its candidates.
#pragma once
#include "select/histogram.cuh"
#include "select/marks.cuh"

// So few are ranked by comparing each with all the others.
constexpr u32 MAX_FINALISTS = 32;

// What a list holds.
struct Contents {
  u32 count;
  Extent images;
  Position nans;
};

// It lives in shared memory. If IS_RESIDENT, it only ever holds a whole row, whose places need no room.
class List {
public:
  union alignas(16) {
    Image images[CAPACITY];
    // A row is marked before its candidates' images are read.
    Marks<IS_RESIDENT ? 4 : 32, false> marks;
  };
  Position places[IS_RESIDENT ? 1 : CAPACITY];

  INLINE Position place(u32 at) const { return IS_RESIDENT ? at : places[at]; }

  // The first `count` items, as a function that calls `use(image, place)` in one thread for each.
  INLINE auto items(u32 count) const {
    return [this, count](auto use) {
      struct alignas(16) Quad {
        Image images[4];
      };
      NO_UNROLL
      for (u32 first = 4 * threadIdx.x; first + 4 <= count; first += 4 * THREADS) {
        const Quad quad = *reinterpret_cast<const Quad *>(images + first);
        UNROLL
        for (int i = 0; i < 4; i++)
          use(quad.images[i], place(first + i));
      }
      if (const u32 at = count / 4 * 4 + (THREADS - 1 - threadIdx.x); at < count)
        use(images[at], place(at));
    };
  }

  // Fills the list with the items of `row` at `place_of(at)`. Ends with the team's barrier, and the contents other than
  // the count are the team's.
  template <class Team, int BATCH, class PlaceOf>
  INLINE Contents read(const Order &order, const Row &row, u32 count, PlaceOf place_of) {
    Extent own;
    auto read_batch = [&](u32 first, auto is_item) {
      Key keys[BATCH];
      UNROLL
      for (int i = 0; i < BATCH; i++) {
        const Position place = place_of(is_item(first + i * THREADS) ? first + i * THREADS : first);
        keys[i] = row[place];
        if (!IS_RESIDENT && is_item(first + i * THREADS))
          places[first + i * THREADS] = place;
      }
      UNROLL
      for (int i = 0; i < BATCH; i++) {
        const Image image = image_of(order, keys[i]);
        own.add(image);
        if (is_item(first + i * THREADS))
          images[first + i * THREADS] = image;
      }
    };
    u32 first = threadIdx.x;
    NO_UNROLL
    for (; BATCH > 4 && (first | 31) + (BATCH - 1) * THREADS < count; first += BATCH * THREADS)
      read_batch(first, [](u32) { return true; });
    NO_UNROLL
    for (; first < count; first += BATCH * THREADS)
      read_batch(first, [&](u32 at) { return at < count; });
    extent.add(own);
    if constexpr (COUNTS_NANS) {
      u32 own_nans = 0;
      for (u32 at = threadIdx.x; own.greatest == LAST_IMAGE && at < count; at += THREADS)
        own_nans += images[at] == LAST_IMAGE;
      nans.add(own_nans);
    }
    Team::sync();
    return {count, extent.result<Team>(), COUNTS_NANS ? nans.result<Team>(0) : 0};
  }

  // The count of all the blocks' lists, of which each has the `listed` of its block. If there is `room`, the leader
  // appends the others' to its own. Its warps share them out, and ask for the first items together with the counts. In
  // a cluster it ends with a barrier.
  INLINE u32 join(const u32 &listed, u32 room) {
    static_assert(WARPS % CLUSTER == 0);
    if constexpr (CLUSTER == 1)
      return listed;
    const u32 rank = warp() % CLUSTER, first = warp() / CLUSTER * 32 + lane();
    const List &other = Cluster::of(rank, *this);
    const bool copies = Cluster::leads() && rank > 0;
    auto load = [&](u32 at) { return Tag{other.images[at], other.places[at]}; };
    const Tag early = copies ? load(first) : Tag{};
    const u32 of_lane = Cluster::of(lane() % CLUSTER, listed);
    const u32 start = warp_reduce<Sum>(lane() < rank ? of_lane : 0), count = __shfl_sync(ALL_LANES, of_lane, rank);
    const u32 total = warp_reduce<Sum>(lane() < CLUSTER ? of_lane : 0);
    if (copies && total <= room) {
      auto store = [&](u32 at, Tag tag) { images[start + at] = tag.image, places[start + at] = tag.place; };
      if (first < count)
        store(first, early);
      struct Item {
        u32 at;
        Tag tag;
      };
      for_each_in_batches<4>(
          first + THREADS / CLUSTER, count, THREADS / CLUSTER, [&](u32 at) { return Item{at, load(at)}; },
          [&](Item item) { store(item.at, item.tag); });
    }
    // Using it makes sure that the read is not still under way after the barrier.
    __syncthreads_or(early.image == early.place);
    return total;
  }

  // The wanted item of a window that holds few enough of `items`. Needs a barrier between two uses.
  template <class Items, class Weigh>
  INLINE Tag pick(const Window<typename Weigh::Amount> &window, Items items, Weigh weigh) {
    items([&](Image image, Position place) {
      if (window.has_image(image) && window.has_place(place))
        finalists[atomicInc(&finalist_count, ~0u) % MAX_FINALISTS] = {image, place};
    });
    __syncthreads();
    const u32 count = min(finalist_count, MAX_FINALISTS);
    const Tag own = lane() < count ? finalists[lane()] : Tag::last();
    typename Weigh::Amount before = 0;
    for (u32 at = 0; at < count; at++)
      before += finalists[at] < own ? weigh(finalists[at].image) : 0;
    const bool is_wanted = lane() < count && before <= window.target && window.target - before < weigh(own.image);
    return own.of_lane(lowest_bit(__ballot_sync(ALL_LANES, is_wanted) | 1u << 31));
  }

  // A barrier must come between this and `pick`.
  INLINE void clear_finalists() {
    if (threadIdx.x == 0)
      finalist_count = 0;
  }

  // Calls `use(rank, tag)` for each of the first `count` that `bound` admits. Includes a barrier.
  template <class Use> INLINE void for_each_admitted(u32 count, Bound bound, BlockScan<u32> &scan, Use use) const {
    const u32 own_len = divide_up(count, u32(THREADS)) * 32, start = warp() * own_len,
              end = min(start + own_len, count);
    u32 own = 0;
    UNROLL_BY(4)
    for (u32 at = start + lane(); at < end; at += 32)
      own += bound.admits(images[at], place(at));
    u32 rank = __shfl_sync(ALL_LANES, scan.sum(own).before, 0);
    UNROLL_BY(2)
    for (u32 first = start; first < end; first += 32) {
      const u32 at = min(first + lane(), end - 1);
      const Tag tag = {images[at], place(at)};
      const bool is_admitted = first + lane() < end && bound.admits(tag.image, tag.place);
      const u32 admitted = __ballot_sync(ALL_LANES, is_admitted);
      if (is_admitted)
        use(rank + __popc(admitted & lower_lanes()), tag);
      rank += __popc(admitted);
    }
  }

private:
  ExtentReduction extent;
  TeamReduction<Sum, u32> nans;
  Tag finalists[MAX_FINALISTS];
  u32 finalist_count;
};
