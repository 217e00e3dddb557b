// Sorts the buckets that an unlucky sample left too long for a block's shared memory. `finish` has put their items in
// place, unsorted. One block takes each through radix passes, from the result to scratch and back.
#include "rank.cuh"
#include "sort/sample_sort/level.cuh"

static_assert(THREADS == RADIX, "one thread keeps each digit's cursor");

// A stable pass on the digit that `digit_of` takes from a key.
template <class DigitOf>
INLINE void radix_pass(const Columns &result, const Columns &scratch, Range range, DigitOf digit_of) {
  __shared__ Position cursors[RADIX];
  __shared__ StartPair start_pairs[RADIX / 2];
  __shared__ Ranker ranker;
  __shared__ BlockScan<u32> scan;
  __shared__ BlockScan<Position> cursor_scan;
  const u16 *starts = reinterpret_cast<const u16 *>(start_pairs);
  const Position end = range.start + range.len;

  cursors[threadIdx.x] = 0;
  __syncthreads();
  for (Position at = range.start + threadIdx.x; at < end; at += THREADS)
    atomicAdd(&cursors[digit_of(result.keys[at])], Position(1));
  __syncthreads();
  cursors[threadIdx.x] = range.start + cursor_scan.sum(cursors[threadIdx.x]).before;

  for (Position first = range.start; first < end; first += CAPACITY) {
    u32 count = min(end - first, Position(CAPACITY)), ranks[ITEMS];
    Key keys[ITEMS];
    UNROLL
    for (int row = 0; row < ITEMS; row++) {
      keys[row] = place(row) < count ? result.keys[first + place(row)] : 0;
      ranks[row] = place(row) < count ? digit_of(keys[row]) : PADDING_DIGIT;
    }
    StartPair pair = ranker.rank_stably(ranks, count, scan);
    if (threadIdx.x < RADIX / 2)
      start_pairs[threadIdx.x] = pair;
    __syncthreads();
    UNROLL
    for (int row = 0; row < ITEMS; row++) {
      if (place(row) < count) {
        u32 digit = digit_of(keys[row]);
        Position to = cursors[digit] + ranks[row] - starts[digit];
        // Ranges overlap, and so keys change, only if another stream wrote the offsets of a segmented sort.
        to = min(to, end - 1);
        scratch.keys[to] = keys[row];
        if constexpr (HAS_PAYLOAD)
          scratch.values[to] = result.sorted_values()[first + place(row)];
      }
    }
    __syncthreads();
    cursors[threadIdx.x] += (threadIdx.x + 1 < RADIX ? starts[threadIdx.x + 1] : count) - starts[threadIdx.x];
  }

  for (Position at = range.start + threadIdx.x; at < end; at += THREADS) {
    result.keys[at] = scratch.keys[at];
    if constexpr (HAS_PAYLOAD)
      result.sorted_values()[at] = scratch.values[at];
  }
  __syncthreads();
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) sample_sort_overflow(const Step step) {
  __shared__ Reduction<AnyBit, Image> varying;
  await_previous_kernel();
  for (u32 index = blockIdx.x; index < step.tally->overflows; index += gridDim.x) {
    const Range range = step.overflows[index];
    const Key *keys = step.to.keys + range.start;
    Image first = step.order.image(keys[0]), bits = 0;
    for (Position at = threadIdx.x; at < range.len; at += THREADS)
      bits |= step.order.image(keys[at]) ^ first;
    varying.add(bits);
    __syncthreads();
    for_each_varying_digit(varying.result(), [&](int shift) {
      radix_pass(step.to, step.from, range, [&](Key key) { return u32(step.order.image(key) >> shift) % RADIX; });
    });
    if constexpr (TRUNCATES) {
      const Range kept = step.kept_part(range);
      for (Position at = threadIdx.x; at < kept.len; at += THREADS) {
        step.kept.keys[kept.start + at] = keys[at];
        step.kept.sorted_values()[kept.start + at] = step.to.sorted_values()[range.start + at];
      }
    }
    __syncthreads();
  }
}
