// Numbers the groups: counts the marks before each word of them, and lists where they are.
#include "unique/unique.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) number(const Unique unique) {
  __shared__ BlockScan<u32> scan;
  __shared__ u64 before_tile;
  if (!unique.begin())
    return;
  State &state = *unique.state;
  const Groups &groups = unique.groups;
  const u64 count = unique.mark_count(), words = divide_up<u64>(count, 32);
  const u32 tiles = divide_up<u64>(words, THREADS);
  if (blockIdx.x >= tiles)
    return;

  const u32 tile = unique.chain.claim_tile();
  const u64 word = u64(tile) * THREADS + threadIdx.x;
  const u32 marks = word < words ? groups.marks[word] : 0;
  const Prefix<u32> prefix = scan.sum(__popc(marks));
  if (warp() == 0) {
    u64 own[] = {prefix.total}, before[1];
    if (lane() == 0)
      unique.chain.announce(tile, own);
    unique.chain.sum_before(tile, own, before);
    if (lane() == 0)
      before_tile = before[0];
  }
  __syncthreads();

  const Position before = before_tile + prefix.before;
  if (word < words)
    groups.counted[word] = {marks, before};
  if (word == words - 1) {
    state.groups = before + __popc(marks);
    groups.list[before + __popc(marks)] = count;
  }
  if (unique.is_reordered(state.method) || state.is_rough)
    list_marks(marks, before, word * 32, groups.list);
  else if (const u32 owners = __ballot_sync(ALL_LANES, marks != 0); lane() == lowest_bit(owners))
    groups.list[before] = word * 32 + lowest_bit(marks);
}
