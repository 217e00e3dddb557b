// Merges the last level's buckets into groups that one block can finish, with one block for each segment and one
// thread for each bucket. Neighbouring buckets are neighbours in every tile too, so a group is still one run per tile.
#include "reduce.cuh"
#include "sort/sample_sort/level.cuh"

// Whether this thread's bucket starts a group, when each group ends at its `end` and the next starts there.
// Following that chain would be serial, so each round doubles the length of every jump.
INLINE bool starts_group(u32 end, u32 buckets) {
  __shared__ u16 jumps[THREADS];
  __shared__ bool reached[THREADS];
  u32 jump = end;
  jumps[threadIdx.x] = jump;
  reached[threadIdx.x] = threadIdx.x == 0;
  __syncthreads();
  for (u32 covered = 1; covered < buckets; covered *= 2) {
    bool is_reached = reached[threadIdx.x];
    u32 further = jumps[jump];
    __syncthreads();
    if (is_reached && jump < buckets)
      reached[jump] = true;
    jumps[threadIdx.x] = jump = further;
    __syncthreads();
  }
  return reached[threadIdx.x];
}

// Sums each bucket's starts over the segment's tiles, which gives its start within the segment. Ends with a barrier.
INLINE void find_edges(Position *edges, const Level &level, const Segment &segment) {
  constexpr int AT_ONCE = sizeof(uint4) / sizeof(u16), READERS = THREADS / AT_ONCE;
  edges[threadIdx.x] = threadIdx.x < segment.buckets ? 0 : segment.len;
  __syncthreads();
  u32 first = threadIdx.x % READERS * AT_ONCE;
  if (first < segment.buckets && segment.buckets > 1) {
    Position sums[AT_ONCE] = {};
    auto load = [&](u32 tile) {
      return *reinterpret_cast<const uint4 *>(&level.start(segment.first_tile + tile, first));
    };
    for_each_in_batches<10>(threadIdx.x / READERS, level.tiles(segment), AT_ONCE, load, [&](uint4 starts) {
      u32 pairs[] = {starts.x, starts.y, starts.z, starts.w};
      UNROLL
      for (int i = 0; i < AT_ONCE; i++)
        sums[i] += u16(pairs[i / 2] >> i % 2 * 16);
    });
    UNROLL
    for (int i = 0; i < AT_ONCE; i++)
      if (first + i < segment.buckets)
        atomicAdd(&edges[first + i], sums[i]);
  }
  __syncthreads();
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) sample_sort_group(const Step step) {
  __shared__ Position edges[THREADS];
  __shared__ u32 pieces_before[THREADS], first_piece;
  __shared__ u16 ends[THREADS];
  __shared__ Finish finishes[THREADS];
  __shared__ BlockScan<u32> scan;
  await_previous_kernel();

  const Level &level = step.parent;
  const Segment segment = level.segments[blockIdx.x];
  const u32 bucket = threadIdx.x, buckets = segment.buckets;
  if (segment.len == 0)
    return;
  bool is_constant = bucket < buckets && level.is_constant(segment, bucket, step.order);
  find_edges(edges, level, segment);

  // A bucket that is longer than a block's capacity is a group alone, and is copied in several pieces.
  u32 end =
      bucket < buckets ? last_at_most(edges, bucket + 1, buckets, Position(edges[bucket] + step.group_len)) : buckets;
  Position len = starts_group(end, buckets) ? edges[end] - edges[bucket] : 0;
  Position capacity = step.finish_capacity;
  Finish finish = len > capacity ? Finish::COPY_FOR_OVERFLOW : Finish::SORT;
  if (is_constant && len == edges[bucket + 1] - edges[bucket])
    finish = Finish::COPY;
  if (finish == Finish::COPY_FOR_OVERFLOW)
    step.overflows[atomicAdd(&step.tally->overflows, 1)] = {segment.start + edges[bucket], len};
  Prefix<u32> pieces = scan.sum(divide_up(len, capacity));
  pieces_before[bucket] = pieces.before;
  ends[bucket] = end;
  finishes[bucket] = finish;
  if (threadIdx.x == 0)
    first_piece = atomicAdd(&step.tally->groups, pieces.total);
  __syncthreads();

  u32 tiles = level.tiles(segment);
  for (u32 piece = threadIdx.x; piece < pieces.total; piece += THREADS) {
    u32 first = last_at_most(pieces_before, 0, buckets - 1, piece);
    Position skip = (piece - pieces_before[first]) * capacity;
    // A segment with one bucket fills its tiles, so a piece can go straight to its own.
    u32 tiles_passed = buckets == 1 ? skip / level.tile_len : 0;
    Position passed = Position(tiles_passed) * level.tile_len;
    Work work = {segment.start + edges[first] + skip, segment.start + passed, skip - passed};
    work.count = min(edges[ends[first]] - edges[first] - skip, capacity);
    work.first_tile = segment.first_tile + tiles_passed;
    work.tiles = buckets == 1 ? divide_up<u32>(work.skip + work.count, level.tile_len) : tiles;
    work.first_bucket = first;
    work.end_bucket = ends[first];
    work.finish = finishes[first];
    work.segment = blockIdx.x;
    work.width = segment.width;
    step.groups[first_piece + piece] = work;
  }
}
