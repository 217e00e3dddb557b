// Top-k by a team of blocks for each row. `selector.cuh` explains it. The candidates are listed in input order, so the
// results come out in that order without a sort.
#include "select/teams.cuh"
#include "select/winners.cuh"
#if BY_MAXIMA
#include "select/maxima.cuh"
#endif

struct Shared {
  union {
    Selector<Counting> selector;
#if EXCEEDS_LIST
    Copier<8> copier;
#endif
  };
  BlockScan<u32> scan;
  union {
#if BY_MAXIMA
    Maxima maxima;
#endif
    Winners<MAX_WINNERS> winners;
  };
};

// Where one row's results go.
struct Output {
  const Results to;
  const Order order;
  const Row &row;

  INLINE void operator()(u32 rank, Tag tag) const {
    to.put(rank, row.key(order, tag.image, tag.place), row.index(tag.place));
  }
};

// Returns whether it has written the `count` best.
INLINE bool try_maxima(Shared &shared, const Output &output, u32 count, bool sorts) {
#if BY_MAXIMA
  List &list = shared.selector.list;
  const u32 candidates = shared.maxima.find(list, output.order, output.row, count);
  if (candidates > 0 && Cluster::leads()) {
    Cluster::begin_finishing();
    // The other blocks may still be reading the maxima, whose memory the other winners share.
    Tag *winners = reinterpret_cast<Tag *>(list.images + Maxima::MAX_CANDIDATES);
    rank_by_counting(
        candidates, [&](u32 at) { return Tag{list.images[at], list.places[at]}; }, [](Tag a, Tag b) { return a < b; },
        [&](u32 rank, Tag tag) {
          if (rank < count && sorts)
            output(rank, tag);
          else if (rank < count)
            winners[rank] = tag;
        });
    if (!sorts) {
      __syncthreads();
      rank_by_counting(
          count, [&](u32 at) { return winners[at]; }, [](Tag a, Tag b) { return a.place < b.place; }, output);
    }
    Cluster::end_finishing();
  } else {
    Cluster::finish_reads();
  }
  return candidates > 0;
#else
  return false;
#endif
}

// Writes the `count` best of a row.
INLINE void select_row(Shared &shared, const Teams &teams, const Output &output, Position count) {
  const Row &row = output.row;
  auto wanted = [&](Position) { return Neighbours::at(count - 1); };
  shared.selector.start();
  const Candidates candidates = shared.selector.find_candidates<EXCEEDS_LIST>(
      output.order, row, {0, LAST_IMAGE}, teams.sampling, wanted, [](Position) { return false; });
  if (!Cluster::leads())
    return;
  const Bound bound = shared.selector.cut_after<!EXCEEDS_LIST>(candidates, row, count - 1);
#if EXCEEDS_LIST
  // Only segments come here. For rows, `filter.cu` makes this second read with the whole device.
  const Packs packs(row);
  Position written = 0;
  NO_UNROLL
  for (Position strip = 0; strip * shared.copier.PACKS < packs.count(); strip++) {
    const Span span = packs.span(strip, shared.copier.PACKS);
    __syncthreads();
    shared.copier.mark_exactly(output.order, packs, span, bound);
    const auto marked = shared.copier.scan(span, shared.scan);
    shared.copier.copy(packs, span, marked, [&](u32 rank, Key key, Position place) {
      if (written + rank < count)
        output.to.put(written + rank, key, row.index(place));
    });
    written += marked.total;
  }
#else
  auto for_each_winner = [&](auto use) {
    shared.selector.list.for_each_admitted(candidates.contents.count, bound, shared.scan, [&](u32 rank, Tag tag) {
      if (rank < count)
        use(rank, tag);
    });
  };
  if (!teams.selection.sorts)
    return for_each_winner(output);
  for_each_winner([&](u32 rank, Tag tag) { shared.winners.tags[rank] = tag; });
  shared.winners.for_each_in_order(count, output);
#endif
}

TEAM_KERNEL select_top_k(const __grid_constant__ Teams teams) {
  Shared &shared = shared_memory<Shared>();
  const Selection &selection = teams.selection;
  // A hint cannot see stale data, so it need not wait.
  if (BY_MAXIMA && !HAS_LENGTHS && !HAS_SEGMENTS && !HAS_SHORTLISTS) {
    const Row row = selection.source.row(Cluster::number());
    Packs(row).prefetch(share_of<Cluster>(Packs(row)), teams.sampling.prefetched_bytes);
  }
  await_previous_kernel();
  allow_next_kernel();
  NO_UNROLL
  for (u64 turn = Cluster::number(); !HAS_SEGMENTS || turn < selection.row_count(); turn += gridDim.x / CLUSTER) {
    const u64 number = selection.row_number(turn);
    Row row = agreed_row(selection.source, number);
    // A segment may have grown since it was listed.
    row.len = IS_RESIDENT ? min(row.len, Position(CAPACITY)) : row.len;
    const Position count = min(selection.count, u64(row.len));
    if (HAS_SHORTLISTS && teams.shortlists.has(number, Neighbours::at(count - 1)))
      row = teams.shortlists.row(number);
    const Output output = {selection.to.from(number * selection.count), selection.order.whole(), row};
    if (count > 0 && !try_maxima(shared, output, count, selection.sorts)) {
      select_row(shared, teams, output, count);
      Cluster::finish_reads();
    }
    if ((HAS_LENGTHS || HAS_SEGMENTS) && Cluster::leads())
      output.to.pad(count + threadIdx.x, selection.count, THREADS);
    if (!HAS_SEGMENTS)
      break;
    __syncthreads();
  }
}
