// A shortcut to the candidates of a top-k of floats, for a small k. It needs no sample, so the row streams from the
// first instruction, and about half as many instructions follow the last load.
//
// The row's packs are dealt to 128 groups, and the one read keeps only the best key of each batch of loads. The k-th
// best of the groups' best keys is a threshold that at least k items pass, and mostly few more. Only the batches that
// pass it are read again. If ties let too many pass, the shortcut fails.
#pragma once
#include "select/list.cuh"

// It lives in shared memory.
class Maxima {
public:
  static constexpr u32 MAX_CANDIDATES = 256;

  // Leaves the candidates in the leader's list, in no order, and returns their number, or 0 if it fails. Ends with a
  // barrier.
  INLINE u32 find(List &list, const Order &order, const Row &row, u32 k) {
    const Packs packs(row);
    const Span whole = packs.whole(share_of<Cluster>(packs));
    Image *batches = list.images + MAX_CANDIDATES;
    if (threadIdx.x == 0)
      revisit_count = 0, listed = 0;
    // A group's threads are neighbours, and a warp still reads whole lines.
    const u32 slot = threadIdx.x % MEMBERS * GROUPS + threadIdx.x / MEMBERS;
    u32 own = ~0u, batch_count = 0;
    NO_UNROLL
    for (Position first = whole.start + slot; first < whole.end && batch_count < MAX_BATCHES;
         first += BATCH * THREADS) {
      const Image best = best_of_batch(order, packs, first, whole.end);
      batches[batch_count++ * THREADS + threadIdx.x] = best, own = min(own, u32(best));
    }

    const u32 threshold = kth_of_groups(own, k);
    for (u32 batch = 0; batch < batch_count; batch++)
      if (batches[batch * THREADS + threadIdx.x] <= threshold)
        if (const u32 at = atomicAdd(&revisit_count, 1); at < MAX_CANDIDATES)
          revisits[at] = batch * (BATCH * THREADS) + slot;
    __syncthreads();
    auto offer = [&](u32 at, Position place) {
      if (at < MAX_CANDIDATES)
        list.images[at] = order.image(row[place]), list.places[at] = place;
    };
    const Threshold test = Threshold::at(order, min(threshold, LAST_IMAGE), true);
    const bool is_complete =
        revisit_count <= MAX_CANDIDATES && whole.end <= whole.start + MAX_BATCHES * BATCH * THREADS;
    NO_UNROLL
    for (u32 at = threadIdx.x; is_complete && at < revisit_count * BATCH; at += THREADS) {
      const Position number = whole.start + revisits[at / BATCH] + at % BATCH * THREADS;
      u32 passed = number < whole.end ? test.test(order, packs.load(number)) : 0;
      u32 rank = passed != 0 ? atomicAdd(&listed, __popc(passed)) : 0;
      // In a row that is full of ties it has failed by now.
      if (rank > MAX_CANDIDATES)
        break;
      NO_UNROLL
      for (; passed != 0; passed &= passed - 1)
        offer(rank++, packs.place(number) + lowest_bit(passed));
    }
    if (Cluster::leads())
      packs.for_each_loose([&](Position place) {
        if (order.image(row[place]) <= threshold)
          offer(atomicAdd(&listed, 1), place);
      });
    if (!is_complete && threadIdx.x == 0)
      atomicAdd(&listed, MAX_CANDIDATES + 1);

    Cluster::sync();
    const u32 count = list.join(listed, MAX_CANDIDATES);
    return k <= count && count <= MAX_CANDIDATES ? count : 0;
  }

private:
  static constexpr u32 GROUPS = 128, MEMBERS = THREADS / GROUPS, BATCH = 8;
  static constexpr u32 MAX_BATCHES = (CAPACITY - MAX_CANDIDATES) / THREADS;
  static_assert(KEY_IS_FLOAT && KEY_BYTES <= 4 && MEMBERS > 0);

  alignas(16) u32 groups[GROUPS];
  u32 own_groups[GROUPS];
  Reduction<Greatest, u32> kth;
  u32 revisits[MAX_CANDIDATES];
  u32 revisit_count, listed;

  // Of two words of keys, key by key. A NaN is the greatest.
  static INLINE u32 better(u32 a, u32 b) {
#if KEY_BYTES == 4
#define FORMAT "f32"
#elif KEY_INFINITY == 0x7c00
#define FORMAT "f16x2"
#else
#define FORMAT "bf16x2"
#endif
    if constexpr (IS_DESCENDING)
      asm("max.NaN." FORMAT " %0, %0, %1;" : "+r"(a) : "r"(b));
    else
      asm("min." FORMAT " %0, %0, %1;" : "+r"(a) : "r"(b));
#undef FORMAT
    return a;
  }

  static INLINE Image best_of_batch(const Order &order, const Packs &packs, Position first, Position end) {
    Pack loaded[BATCH];
    UNROLL
    for (int i = 0; i < BATCH; i++)
      loaded[i] = packs.stream(first + i * THREADS < end ? first + i * THREADS : first);
    u32 best;
    UNROLL
    for (int i = 0; i < BATCH; i++) {
      const Image *words = loaded[i].words;
      const u32 of_pack = better(better(words[0], words[1]), better(words[2], words[3]));
      best = i == 0 ? of_pack : better(best, of_pack);
    }
    return order.image(KEY_BYTES == 2 ? better(best, best >> 16) : best);
  }

  template <class Op> static INLINE u32 across_members(u32 x) {
    UNROLL
    for (u32 distance = 1; distance < MEMBERS; distance *= 2)
      x = Op::combine(x, __shfl_xor_sync(ALL_LANES, x, distance));
    return x;
  }

  // The k-th least of the groups' images, given each thread's. Includes the team's barrier.
  INLINE u32 kth_of_groups(u32 own, u32 k) {
    const u32 group = threadIdx.x / MEMBERS, member = threadIdx.x % MEMBERS;
    own = across_members<Least>(own);
    if constexpr (CLUSTER > 1) {
      if (member == 0)
        own_groups[group] = own;
      Cluster::sync();
      UNROLL
      for (u32 first = 0; first < CLUSTER; first += MEMBERS)
        own = min(own, Cluster::of((first + member) % CLUSTER, own_groups[group]));
      own = across_members<Least>(own);
    }
    if (member == 0)
      groups[group] = own;
    __syncthreads();
    u32 before = 0;
    UNROLL_BY(8)
    for (u32 first = 0; first < GROUPS / 4; first += MEMBERS) {
      const uint4 others = reinterpret_cast<const uint4 *>(groups)[first + member];
      before += (others.x < own) + (others.y < own) + (others.z < own) + (others.w < own);
    }
    kth.add(across_members<Sum>(before) < k ? own : 0);
    __syncthreads();
    return kth.result();
  }
};
