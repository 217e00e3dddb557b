// How a team of blocks finds the item at a given position of a sorted row.
//
// A row that fits a block's list is read into it. Of a longer one, a random sample gives a bracket that almost surely
// holds the item, and few enough others. One read lists what is in the bracket, and counts what is before it, which
// proves whether it does. If not, histograms of the whole row give a bracket that is sure to. So chance decides the
// time, but never the result. Histograms of the list then find the item.
#pragma once
#include "select/list.cuh"

// A bracket is widened to whole packs, which can add this many items.
constexpr u32 MAX_WIDENING = 2 * PACK_LEN;

// The host's choices for a team.
struct Sampling {
  u32 room; // Of a list. Only a test has less than CAPACITY.
  u32 seed;
  u32 bits;     // The sample has 2^bits items, from equal stretches of the row. If that is 0, there is none.
  u32 run_bits; // It takes 2^run_bits neighbours at a time, which saves trips to memory.
  u32 margin;   // A bracket misses only if the sample is this many tenths of a standard deviation off.
  u32 prefetched_bytes;

  // `candidates` in Rust mirrors this.
  INLINE float spread(float rank, float size) const {
    const float deviations = margin * 0.1f, variance = fmaxf(rank * (1 - __fdividef(rank, size)), 0.01f);
    return deviations * rsqrtf(variance) * variance + deviations * deviations / 4 + 1;
  }

  INLINE Position place(u32 number, u32 salt, Position len) const {
    const u32 run = number >> run_bits;
    u32 noise = (run + salt) * 0x9e3779b1;
    noise = (noise ^ noise >> 15) * 0x85ebca6b;
    const u64 fraction = (u64(run) << 32 | (noise ^ noise >> 13)) << (32 - bits + run_bits);
    const Position start = sizeof(Position) == 4 ? __umulhi(fraction >> 32, len) : __umul64hi(fraction, len);
    return min((start >> run_bits << run_bits) + (number - (run << run_bits)), len - 1);
  }
};

// The list's part of a row's sorted order.
struct Candidates {
  Contents contents;
  Position below, nans;
  Tag successor; // The item after the list's last, if that is wanted too.
};

// It lives in shared memory.
template <class Weigh> struct Selector {
  List list;
  Histogram<Weigh> histogram;
  BlockScan<u32> scan;

  // A barrier must come between the block's work on one row and this, for the next.
  INLINE void start() { histogram.clear(), list.clear_finalists(); }

  INLINE Contents read_whole(const Order &order, const Row &row) {
    return list.read<Block, (KEY_BYTES == 8 ? 8 : 16)>(order, row, row.len, [](u32 at) { return at; });
  }

  // A bracket around the positions `wanted(nans)`, from a sample that the team shares. Ends with a barrier.
  template <class Team, bool HAS_LOW, class Wanted>
  INLINE Bracket sample(const Order &order, const Row &row, const Sampling &sampling, u32 salt, Wanted wanted) {
    const u32 size = 1 << sampling.bits, own_size = size / Team::SIZE;
    salt = (salt + sampling.seed) * 0xc2b2ae35;
    const Contents contents = list.read<Team, (Team::SIZE > 1 ? 8 : 4)>(
        order, row, own_size, [&](u32 at) { return sampling.place(Team::rank() * own_size + at, salt, row.len); });
    if constexpr (HAS_SHORTLISTS)
      allow_next_kernel();
    const Position nans = min(Position(__fdividef(contents.nans, size) * row.len), row.len);
    const float rank = fminf(__fdividef(float(wanted(nans).lower) + 1, row.len), 1) * size;
    const float spread = sampling.spread(rank, size);
    // A bound may overshoot by this much, which mostly saves a second round.
    const u32 slack = HAS_LOW ? spread / 8 + 2 : spread / 4 + 10;
    Bracket bracket = {Bound::none(), Bound::all()};
    NO_UNROLL
    for (int side = !HAS_LOW; side < 2; side++) {
      const float edge = side == 0 ? rank - spread : rank + spread;
      if (edge < 0 || edge >= size)
        continue;
      Window<Position> window = {contents.images, 0, row.len - 1, 0, size, Position(edge)};
      while (!window.is_narrowest() && (side == 0 ? window.target : window.count - window.target) > slack)
        histogram.template narrow<Team>(window, list.items(own_size));
      if (side == 0)
        bracket.low = window.start();
      else
        bracket.high = window.end();
    }
    __syncthreads();
    return bracket;
  }

  // Reads the row, and lists the items in `bracket` in the leader's list, if there is room. Ends with a barrier.
  template <bool HAS_LOW> INLINE Candidates collect(const Order &order, const Row &row, Bracket bracket, u32 room) {
    const Packs packs(row);
    const Span share = share_of<Cluster>(packs);
    Tally own = {};
    NO_UNROLL
    for (Span span = {share.start, share.start}; span.end < share.end;) {
      span = {span.end, min(span.end + list.marks.PACKS, share.end)};
      list.marks.template mark<HAS_LOW>(order, packs, span, bracket, own);
      const auto marked = list.marks.scan(span, scan);
      if (own.inside + marked.total <= room) {
        Position *places = list.places + own.inside;
        list.marks.for_each(marked, [&](u32 rank, u32 offset) { places[rank] = packs.place(span.start) + offset; });
      }
      own.inside += marked.total;
      __syncthreads();
    }
    if constexpr (HAS_LOW)
      below.add(own.below);
    if constexpr (COUNTS_NANS)
      nans.add(own.nans);
    if (threadIdx.x == 0)
      listed = min(own.inside, Position(room + 1));
    const u32 count = own.inside <= room ? own.inside : 0;
    Candidates candidates = {list.read<Cluster, 4>(order, row, count, [&](u32 at) { return list.places[at]; })};
    candidates.below = HAS_LOW ? below.result<Cluster>(0) : 0;
    candidates.nans = COUNTS_NANS ? nans.result<Cluster>(0) : 0;
    candidates.contents.count = list.join(listed, room);
    return candidates;
  }

  // The team's share of a row, as a function that calls `use(image, place)` in one thread for each item.
  static INLINE auto items_of(const Order &order, const Row &row) {
    return [&](auto use) {
      const Packs packs(row);
      packs.for_each_item(share_of<Cluster>(packs), order, use);
    };
  }

  // The first of `items` that `bound` does not admit. Ends with a barrier, and needs another between two uses.
  template <class Team, class Items> INLINE Tag first_after(Bound bound, Items items) {
    Tag first = Tag::last();
    items([&](Image image, Position place) {
      if (!bound.admits(image, place) && Tag{image, place} < first)
        first = {image, place};
    });
    first = first.first_of_warp();
    if (lane() == 0)
      firsts[warp()] = first;
    Team::sync();
    UNROLL
    for (int rank = 0; rank < Team::SIZE; rank++)
      if (const Tag other = Team::of(rank, firsts[lane() % WARPS]); other < first)
        first = other;
    Team::finish_reads();
    return first.first_of_warp();
  }

  // Leaves the items at the positions `wanted(nans)` in the leader's list, and unless HAS_LOW, all those before them.
  // It may stop once the row `is_settled(nans)`. The row's images lie within `images`. Ends with a barrier.
  template <bool HAS_LOW, class Wanted, class IsSettled>
  INLINE Candidates find_candidates(const Order &order, const Row &row, Extent images, const Sampling &sampling,
                                    Wanted wanted, IsSettled is_settled) {
    if (IS_RESIDENT || row.len <= sampling.room) {
      const Contents contents = Cluster::leads() ? read_whole(order, row) : Contents{};
      return {contents, 0, contents.nans};
    }
    Bracket bracket = {Bound::none(), Bound::none()};
    if (sampling.bits > 0) {
      const Packs packs(row);
      packs.prefetch(share_of<Cluster>(packs), sampling.prefetched_bytes);
      bracket = sample<Block, HAS_LOW>(order, row, sampling, Cluster::number(), wanted);
    } else {
      __syncthreads();
    }
    Candidates candidates = {};
    Tag successor = Tag::last();
    NO_UNROLL
    for (bool is_first = true;; is_first = false) {
      // Histograms give a sure bracket if they know of all the NaNs, which the first attempt takes to be none.
      const bool uses_histograms = !is_first || sampling.bits == 0;
      if (uses_histograms) {
        const Neighbours ranks = wanted(candidates.nans);
        Window<Position> window = {images, 0, row.len - 1, 0, row.len, ranks.lower};
        while (!window.is_narrowest() && (HAS_LOW ? 0 : window.before) + window.count > sampling.room - MAX_WIDENING)
          histogram.template narrow<Cluster>(window, items_of(order, row));
        if (TASK == QUANTILE && ranks.upper == window.before + window.count)
          successor = first_after<Cluster>(window.end(), items_of(order, row));
        bracket = {window.start(), window.end()};
      }
      candidates = collect<HAS_LOW>(order, row, bracket, sampling.room);
      candidates.successor = successor;
      const Neighbours ranks = wanted(candidates.nans);
      const bool fits = candidates.contents.count <= sampling.room;
      // Even a sure bracket can fail if another stream writes the keys.
      candidates.contents.count = fits ? candidates.contents.count : 0;
      const bool has_all =
          ranks.lower >= candidates.below && ranks.upper - candidates.below < candidates.contents.count;
      const bool is_sure = !is_first || (uses_histograms && candidates.nans == 0);
      if (is_sure || has_all || is_settled(candidates.nans))
        return candidates;
      __syncthreads(), Cluster::finish_reads();
    }
  }

  // Narrows a window of the list until `List::pick` can take it, or until it `is_enough`.
  template <class Items, class IsEnough>
  INLINE void narrow_list(Window<typename Weigh::Amount> &window, Items items, Weigh weigh, IsEnough is_enough) {
    while (window.count > MAX_FINALISTS && !window.is_narrowest() && !is_enough())
      histogram.template narrow<Block>(window, items, weigh);
  }

  // The window of all the candidates, for the item at `position` of the sorted row.
  static INLINE Window<Position> window_of(const Candidates &candidates, const Row &row, Position position) {
    return {candidates.contents.images, 0, row.len - 1, 0, candidates.contents.count, position - candidates.below};
  }

  // The cut after `position`. If it is IS_FOR_LIST, it may be wrong about items that are not listed.
  template <bool IS_FOR_LIST> INLINE Bound cut_after(const Candidates &candidates, const Row &row, Position position) {
    Window<Position> window = window_of(candidates, row, position);
    const auto items = list.items(candidates.contents.count);
    auto ends_there = [&] { return IS_FOR_LIST && window.target + 1 == window.count; };
    narrow_list(window, items, {}, ends_there);
    return ends_there() ? window.end() : Bound::after(list.pick(window, items, Weigh{}));
  }

private:
  TeamReduction<Sum, Position> below, nans;
  Tag firsts[WARPS];
  u32 listed;
};
