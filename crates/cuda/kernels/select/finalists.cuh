// Ranks a block's list of distinct tags, each by counting those before it.
//
// That is quadratic, so a long list is first scattered to buckets, between splitters that are taken from it.
#pragma once
#include "select/bound.cuh"

// In no order.
template <int ROOM> struct TagList {
  Image images[ROOM];
  u32 places[ROOM];

  INLINE Tag<u32> operator[](u32 at) const { return {images[at], places[at]}; }
  INLINE void set(u32 at, Tag<u32> tag) { images[at] = tag.image, places[at] = tag.place; }

  INLINE u32 count_before(Tag<u32> tag, u32 start, u32 end, u32 step = 1) const {
    u32 count = 0;
    UNROLL_BY(4)
    for (u32 at = start; at < end; at += step)
      count += goes_before(images[at], places[at], tag.image, tag.place);
    return count;
  }
};

// It lives in shared memory.
template <int ROOM> class Finalists {
public:
  TagList<ROOM> tags;

  // Calls `use(tag, rank)` for each of the first `count`.
  template <class Use> INLINE void for_each_rank(u32 count, Use use) {
    const bool is_scattered = count > MAX_UNSCATTERED;
    if (is_scattered)
      scatter(count);
    const TagList<ROOM> &list = is_scattered ? scattered : tags;
    for (u32 at = threadIdx.x; at < count; at += THREADS) {
      const u32 start = is_scattered ? starts[scattered_buckets[at]] : 0,
                end = is_scattered ? starts[scattered_buckets[at] + 1] : count;
      use(list[at], start + list.count_before(list[at], start, end));
    }
  }

private:
  static constexpr int MAX_UNSCATTERED = 128;
  // It balances ranking the splitters against ranking within the buckets.
  static constexpr int TAGS_PER_SPLITTER = 12, MAX_SPLITTERS = ROOM / TAGS_PER_SPLITTER;
  static_assert(MAX_SPLITTERS + 2 <= THREADS && MAX_SPLITTERS < 256);

  TagList<ROOM> scattered;
  TagList<MAX_SPLITTERS> splitters;
  u32 starts[MAX_SPLITTERS + 2];
  BlockScan<u32> scan;
  u16 offsets[ROOM];
  u8 buckets[ROOM], scattered_buckets[ROOM];

  // Ends with a barrier.
  INLINE void scatter(u32 count) {
    const u32 splitter_count = count / TAGS_PER_SPLITTER;
    const bool has_start = threadIdx.x < splitter_count + 2;
    if (threadIdx.x < splitter_count) {
      const Tag<u32> own = tags[threadIdx.x * TAGS_PER_SPLITTER];
      splitters.set(tags.count_before(own, 0, splitter_count * TAGS_PER_SPLITTER, TAGS_PER_SPLITTER), own);
    }
    if (has_start)
      starts[threadIdx.x] = 0;
    __syncthreads();

    for (u32 at = threadIdx.x; at < count; at += THREADS) {
      const Tag<u32> own = tags[at];
      u32 bucket = 0;
      for (u32 step = 1 << highest_bit(splitter_count); step > 0; step /= 2)
        if (bucket + step <= splitter_count && !splitters[bucket + step - 1].admits(own.image, own.place))
          bucket += step;
      buckets[at] = bucket, offsets[at] = atomicAdd(&starts[bucket], 1);
    }
    __syncthreads();
    const u32 start = scan.sum(has_start ? starts[threadIdx.x] : 0).before;
    if (has_start)
      starts[threadIdx.x] = start;
    __syncthreads();

    for (u32 at = threadIdx.x; at < count; at += THREADS) {
      const u32 to = starts[buckets[at]] + offsets[at];
      scattered.set(to, tags[at]), scattered_buckets[to] = buckets[at];
    }
    __syncthreads();
  }
};
