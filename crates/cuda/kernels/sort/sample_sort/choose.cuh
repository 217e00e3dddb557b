// Chooses from a sample how to split a segment: in the cheapest way that spreads the sample as well as chance allows.
#pragma once
#include "block_sort.cuh"
#include "sort/sample_sort/level.cuh"

// It lives in shared memory.
union Chooser {
  struct {
    u32 even_counts[RADIX], curved_counts[RADIX], part_counts[Curve::MAX_PIECES];
    Curve curve;
  } trial;
  SortedPlaces sorted;

  // `keys` are those of the thread's places in `sample`, which has `count`. The segment comes with the buckets for an
  // even split, and the other ways make `uneven_buckets`. Other threads may still be using this memory.
  INLINE void choose(Segment &segment, const Key (&keys)[ITEMS], const Key *sample, u32 count, u32 uneven_buckets,
                     const Step &step) {
    __shared__ BlockSort block_sort;
    Image images[ITEMS];
    UNROLL
    for (int row = 0; row < ITEMS; row++)
      images[row] = step.order.image(keys[row]);
    Ruler &ruler = segment.ruler = measure(images, count, step.order);
    u32 marks[ITEMS];
    ruler.mark(marks, keys, step.order);
    ruler.divide(segment.buckets);
    if (is_spread(trial.even_counts, segment.buckets, count, [&](int row) { return ruler.part(marks[row]); }))
      return;

    // A straight piece cannot spread so steep a peak.
    const bool has_peak = any_exceeds(trial.even_counts, segment.buckets, count / 3 + count / segment.buckets);
    segment.buckets = uneven_buckets;
    segment.split = Split::CURVED;
    Image *table = step.level.splitters(segment);
    if (!has_peak && try_curve(table, segment, marks, count))
      return;

    segment.split = Split::SPLITTERS;
    block_sort.sort(sorted, images, sample, count, step.order);
    take_quantiles(table, segment.buckets, sample, count, step.order);
  }

private:
  // It also clears the counts. Ends with a barrier.
  INLINE Ruler measure(const Image (&images)[ITEMS], u32 count, const Order &order) {
    __shared__ Reduction<Least, Image> least;
    __shared__ Reduction<Greatest, Image> greatest;
    Image low = ~Image(0), high = 0;
    UNROLL
    for (int row = 0; row < ITEMS; row++) {
      if (place(row) < count) {
        low = min(low, images[row]);
        high = max(high, images[row]);
      }
    }
    least.add(low);
    greatest.add(high);
    __syncthreads();
    for (u32 word = threadIdx.x; word < sizeof(trial) / sizeof(u32); word += THREADS)
      reinterpret_cast<u32 *>(&trial)[word] = 0;
    const Ruler ruler = Ruler::between(least.result(), greatest.result(), order);
    __syncthreads();
    return ruler;
  }

  // Ends with a barrier.
  template <class BucketOfRow>
  static INLINE bool is_spread(u32 *counts, u32 buckets, u32 count, BucketOfRow bucket_of) {
    // A fair bucket's count is Poisson, and passes this limit about once in 20,000 times.
    const float mean = float(count) / buckets;
    const u32 limit = min(mean + 4.5f * sqrtf(mean), count * 0.9f);
    // Atomics that return nothing stay fast when many lanes have one bucket.
    UNROLL
    for (int row = 0; row < ITEMS; row++)
      if (place(row) < count)
        atomicAdd(&counts[bucket_of(row)], 1);
    __syncthreads();
    return !any_exceeds(counts, buckets, limit);
  }

  // Ends with a barrier.
  static INLINE bool any_exceeds(const u32 *counts, u32 buckets, u32 limit) {
    bool exceeds = false;
    for (u32 bucket = threadIdx.x; bucket < buckets; bucket += THREADS)
      exceeds |= counts[bucket] > limit;
    return __syncthreads_or(exceeds);
  }

  // Writes the curve to `table` if it spreads the sample. Includes barriers.
  INLINE bool try_curve(Image *table, Segment &segment, const u32 (&marks)[ITEMS], u32 count) {
    const u32 pieces = Curve::piece_count(segment.buckets);
    segment.ruler.divide(pieces);
    const u32 piece = fit_curve(segment.ruler, marks, count, segment.buckets);
    auto bucket_of = [&](int row) { return trial.curve.bucket(marks[row], segment.ruler); };
    const bool spreads = is_spread(trial.curved_counts, segment.buckets, count, bucket_of);
    if (spreads && threadIdx.x < pieces)
      table[threadIdx.x] = piece;
    return spreads;
  }

  // Returns the thread's own piece. Ends with a barrier.
  INLINE u32 fit_curve(const Ruler &ruler, const u32 (&marks)[ITEMS], u32 count, u32 buckets) {
    __shared__ BlockScan<u32> scan;
    UNROLL
    for (int row = 0; row < ITEMS; row++)
      if (place(row) < count)
        atomicAdd(&trial.part_counts[ruler.part(marks[row])], 1);
    __syncthreads();
    const bool has_piece = threadIdx.x < Curve::MAX_PIECES;
    const u32 own = has_piece ? trial.part_counts[threadIdx.x] : 0, before = scan.sum(own).before;
    const u32 piece = Curve::piece(before, before + own, count, buckets);
    if (has_piece)
      trial.curve.pieces[threadIdx.x] = piece;
    __syncthreads();
    return piece;
  }

  // Where a key is so common that it repeats among the quantiles, the repeats become the next image up, which gives
  // that key a bucket to itself. Such a bucket may be of any length: it needs no sorting.
  INLINE void take_quantiles(Image *splitters, u32 buckets, const Key *sample, u32 count, const Order &order) const {
    auto quantile = [&](u32 index) { return order.image(sample[sorted[(index + 1) * count / buckets]]); };
    for (u32 index = threadIdx.x; index + 1 < buckets; index += THREADS) {
      Image image = quantile(index);
      splitters[index] = image + (index > 0 && image == quantile(index - 1) && image != Image(order.mask));
    }
  }
};
