// A team is the blocks that share some work: one, or from sm_90 on a cluster, whose blocks can reach each other's
// shared memory.
#pragma once
#include "intrinsics.cuh"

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

  // A barrier that waits for all reads and writes.
  static INLINE void fence() { SIZE > 1 ? finish_reads() : __syncthreads(); }

  // `finish_reads` in two halves and without the fence, for a block that has already used all that it read.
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

  // Writes that copy of a word. Its block sees the word after `fence`.
  static INLINE void store(u32 rank, u32 &own, u32 word) {
    if constexpr (SIZE > 1)
      asm volatile(
          "{ .reg .u32 other; mapa.shared::cluster.u32 other, %0, %1; st.shared::cluster.u32 [other], %2; }" ::"r"(
              shared_address(&own)),
          "r"(rank), "r"(word));
    else
      own = word;
  }
};

using Block = Team<1>;
using Cluster = Team<CLUSTER>;
