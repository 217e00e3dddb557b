// The blocks that share a row: one, or from sm_90 on a cluster, whose blocks can read each other's shared memory.
#pragma once
#include "select/bound.cuh"

#ifndef CLUSTER
#define CLUSTER 1
#endif

#if CLUSTER > 1
#define TEAM_KERNEL extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) __cluster_dims__(CLUSTER)
#else
#define TEAM_KERNEL extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
#endif

template <int BLOCK_COUNT> struct Team {
  static constexpr int SIZE = BLOCK_COUNT;

  static INLINE u32 number() { return blockIdx.x / SIZE; }
  static INLINE u32 rank() { return blockIdx.x % SIZE; }
  static INLINE bool leads() { return rank() == 0; }

  // The block's share of a row.
  static INLINE Span share(const Packs &packs) { return packs.span(rank(), divide_up(packs.count(), Position(SIZE))); }

  // A barrier, after which each block sees what the others wrote to shared memory. It does not wait for reads.
  static INLINE void sync() {
    if constexpr (SIZE == 1)
      __syncthreads();
    // The barrier's own fence would wait for global memory too.
    else if constexpr (__CUDACC_VER_MAJOR__ >= 13)
      asm volatile(
          "fence.release.sync_restrict::shared::cta.cluster; barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::
              : "memory");
    else
      finish_reads();
  }

  // Waits until the others have read this block's memory. It must come before the block changes that, or ends.
  static INLINE void finish_reads() {
    if constexpr (SIZE > 1)
      asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
  }

  // The same in two halves and without the fence, for a block that has already used all that it read.
  static INLINE void begin_finishing() {
    if constexpr (SIZE > 1)
      asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
  }
  static INLINE void end_finishing() {
    if constexpr (SIZE > 1)
      asm volatile("barrier.cluster.wait;" ::: "memory");
  }

  // The copy that block `rank` has of a variable in shared memory.
  template <class T> static INLINE const T &of(u32 rank, const T &own) {
    const T *other = &own;
    if constexpr (SIZE > 1)
      asm("mapa.u64 %0, %1, %2;" : "=l"(other) : "l"(&own), "r"(rank));
    return *other;
  }
};

using Block = Team<1>;
using Cluster = Team<CLUSTER>;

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
