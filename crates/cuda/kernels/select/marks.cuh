// The one read of a row. Each pack leaves a bit for each of its keys that lies in a bracket, with no branch and no
// barrier. A scan of those bits then lists the items in input order.
#pragma once
#include "select/selection.cuh"

// The marks of up to OWN_PACKS packs for each thread. It lives in shared memory.
template <int OWN_PACKS, bool STREAMS> class Marks {
public:
  static constexpr Position PACKS = OWN_PACKS * THREADS;

  // The thread's part of the marks.
  struct Share {
    u32 start, end;  // Its words.
    u32 rank, count; // Of its marked items.
    u32 total;
  };

  // Marks the items of `span` that are in `bracket`, and a few ties on either side. It adds what the thread saw to
  // `own`, except for `inside`. Unless HAS_LOW, the bracket starts at the first item.
  template <bool HAS_LOW>
  INLINE void mark(const Order &order, const Packs &packs, Span span, Bracket bracket, Tally &own) {
    const PackBound low(order, packs, bracket.low, false), high(order, packs, bracket.high, true);
    const Threshold numbers = Threshold::at(Order{}, LAST_IMAGE, false);
    packs.for_each<IS_STRIDED ? 2 : 8, STREAMS>(span, [&](const Pack &pack, Position number, u32 valid) {
      const u32 below = HAS_LOW ? low.test(order, pack, number) & valid : 0;
      own.below += __popc(below);
      if constexpr (COUNTS_NANS)
        own.nans += __popc(~numbers.test(order, pack) & valid);
      const u32 inside = high.test(order, pack, number) & ~below & valid;
      if (valid != 0)
        marks[u32(number - span.start)] = inside;
    });
    if (const u32 len = span.end - span.start; threadIdx.x < -len % WORD_PACKS)
      marks[len + threadIdx.x] = 0;
  }

  // The same for exactly the items that `bound` admits.
  INLINE void mark_exactly(const Order &order, const Packs &packs, Span span, Bound bound) {
    Tally unused = {};
    mark<false>(order, packs, span, {Bound::none(), bound}, unused);
    const Position number = (min(bound.ties_end, packs.row.len) + packs.skew) / PACK_LEN;
    if (number - span.start >= span.end - span.start)
      return;
    __syncthreads();
    if (warp() == 0) {
      const Position place = packs.place(number) + lane();
      const bool is_item = lane() < PACK_LEN && place < packs.row.len;
      const u32 bits = __ballot_sync(ALL_LANES, is_item && bound.admits(order.image(packs.row[place]), place));
      if (lane() == 0)
        marks[number - span.start] = bits;
    }
  }

  // Begins with a barrier.
  INLINE Share scan(Span span, BlockScan<u32> &scan) const {
    __syncthreads();
    const u32 len = divide_up(u32(span.end - span.start), WORD_PACKS), own_len = divide_up(len, u32(THREADS));
    Share share = {min(threadIdx.x * own_len, len), min((threadIdx.x + 1) * own_len, len)};
    for (u32 word = share.start; word < share.end; word++)
      share.count += __popc(words[word]);
    const Prefix<u32> prefix = scan.sum(share.count);
    share.rank = prefix.before, share.total = prefix.total;
    return share;
  }

  // Calls `use(rank, offset)` for each marked item of a share, where `offset` counts from the span's first slot.
  template <class Use> INLINE void for_each(Share share, Use use) const {
    if (share.count == 0)
      return;
    NO_UNROLL
    for (u32 word = share.start; word < share.end; word++) {
      NO_UNROLL
      for (u32 bits = without_gaps(words[word]); bits != 0; bits &= bits - 1)
        use(share.rank++, word * (WORD_PACKS * PACK_LEN) + lowest_bit(bits));
    }
  }

protected:
  using Mark = Unsigned<(PACK_LEN > 8) ? 2 : 1>;
  static constexpr u32 WORD_PACKS = sizeof(u32) / sizeof(Mark);

  union {
    Mark marks[PACKS];
    u32 words[PACKS / WORD_PACKS];
  };

  static INLINE u32 without_gaps(u32 word) {
    if constexpr (PACK_LEN >= 8)
      return word;
    const u32 pairs = (word | word >> (8 - PACK_LEN % 8)) & 0x00ff00ff & ((1 << 2 * PACK_LEN % 16) - 1) * 0x10001;
    return (pairs | pairs >> (16 - 2 * PACK_LEN % 16)) & ((1 << 4 * PACK_LEN % 32) - 1);
  }
};

// Copies marked items out of a row, so that neighbouring threads write neighbouring ones. It lives in shared memory.
template <int OWN_PACKS> struct Copier : Marks<OWN_PACKS, true> {
  using Base = Marks<OWN_PACKS, true>;
  using Share = typename Base::Share;
  static constexpr u32 LISTED = 16 * THREADS;
  static_assert(Base::PACKS * PACK_LEN <= 1 << 16, "offsets are listed in 16 bits");

  u16 offsets[LISTED];

  // Calls `put(rank, key, place)` for each. Ends with a barrier if there are any.
  template <class Put> INLINE void copy(const Packs &packs, Span span, Share share, Put put) {
    if (share.total > (span.end - span.start) * PACK_LEN / 8)
      copy_by_slots(packs, span, share, put);
    else
      copy_by_list(packs, span, share, put);
  }

private:
  struct Item {
    u32 rank;
    Position place;
    Key key;
  };

  // Where many are marked, each thread tests slots, and `offsets` has the rank of each word's first.
  template <class Put> INLINE void copy_by_slots(const Packs &packs, Span span, Share share, Put put) {
    constexpr u32 WORD_SLOTS = Base::WORD_PACKS * PACK_LEN, UNMARKED = ~0u;
    for (u32 word = share.start; word < share.end; share.rank += __popc(this->words[word++]))
      offsets[word] = share.rank, this->words[word] = Base::without_gaps(this->words[word]);
    __syncthreads();
    auto load = [&](u32 slot) {
      const u32 bits = this->words[slot / WORD_SLOTS] << (31 - slot % WORD_SLOTS);
      Item item = {int(bits) < 0 ? offsets[slot / WORD_SLOTS] + __popc(bits) - 1 : UNMARKED,
                   packs.place(span.start) + slot};
      if (item.rank != UNMARKED)
        item.key = packs.row[item.place];
      return item;
    };
    for_each_in_batches<8>(threadIdx.x, (span.end - span.start) * PACK_LEN, THREADS, load, [&](Item item) {
      if (item.rank != UNMARKED)
        put(item.rank, item.key, item.place);
    });
    __syncthreads();
  }

  // Where few are, their offsets are listed first.
  template <class Put> INLINE void copy_by_list(const Packs &packs, Span span, Share share, Put put) {
    NO_UNROLL
    for (u32 first = 0; first < share.total; first += LISTED) {
      if (share.rank < first + LISTED && first < share.rank + share.count)
        this->for_each(share, [&](u32 rank, u32 offset) {
          if (rank - first < LISTED)
            offsets[rank - first] = offset;
        });
      __syncthreads();
      auto load = [&](u32 at) {
        const Position place = packs.place(span.start) + offsets[at];
        return Item{first + at, place, packs.row[place]};
      };
      for_each_in_batches<4>(threadIdx.x, min(share.total - first, LISTED), THREADS, load,
                             [&](Item item) { put(item.rank, item.key, item.place); });
      __syncthreads();
    }
  }
};
