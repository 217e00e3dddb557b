// The team of blocks that shares a row.
#pragma once
#include "cluster.cuh"
#include "select/bound.cuh"

// The block's share of a row.
template <class Team> INLINE Span share_of(const Packs &packs) {
  return packs.span(Team::rank(), divide_up(packs.count(), Position(Team::SIZE)));
}

// A row as the whole team sees it. If another stream writes the lengths or the offsets, threads could otherwise read
// different ones, and meet at different barriers. In a block, it needs a barrier between two uses.
INLINE Row agreed_row(const Source &source, u64 number) {
  Row row = source.row(number);
  if constexpr (HAS_LENGTHS || HAS_SEGMENTS) {
    __shared__ u64 origin, len;
    if (threadIdx.x == 0)
      origin = row.origin, len = row.len;
    Cluster::sync();
    const u64 start = Cluster::of(0, origin);
    row.first += (long long)(start - row.origin) * row.steps.item, row.origin = start, row.len = Cluster::of(0, len);
    Cluster::finish_reads();
  }
  return row;
}

// The least and the greatest of some images.
struct Extent {
  Image least = ~Image(0), greatest = 0;

  INLINE void add(Image image) { least = min(least, image), greatest = max(greatest, image); }
};

// A reduction over a team, split at its barrier so that several can share one. It lives in shared memory.
template <class Op, class T> struct TeamReduction : Reduction<Op, T> {
  template <class Team> INLINE T result(T identity) const {
    constexpr int COUNT = Team::SIZE * WARPS;
    T own = identity;
    UNROLL
    for (int first = 0; first < COUNT; first += 32) {
      const u32 at = first + lane();
      const T other = Team::of(at / WARPS % Team::SIZE, this->partial[at % WARPS]);
      own = Op::combine(own, COUNT >= 32 || at < COUNT ? other : identity);
    }
    return warp_reduce<Op>(own);
  }
};

struct ExtentReduction {
  TeamReduction<Least, Image> least;
  TeamReduction<Greatest, Image> greatest;

  INLINE void add(Extent own) { least.add(own.least), greatest.add(own.greatest); }
  template <class Team> INLINE Extent result() const {
    return {least.result<Team>(~Image(0)), greatest.result<Team>(0)};
  }
};
