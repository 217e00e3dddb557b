// Marks the slots that are in use, or the sorted keys that differ from the one before.
#include "unique/unique.cuh"

template <class IsMarked> INLINE void mark_all(const Unique &unique, u64 count, IsMarked is_marked) {
  auto load = [&](u64 index) { return is_marked(min(index, count - 1)); };
  for_each_in_grid(divide_up<u64>(count, 32) * 32, load, [&](u64 index, bool is_set) {
    const u32 marks = __ballot_sync(ALL_LANES, is_set && index < count);
    if (lane() == 0)
      unique.groups.marks[index / 32] = marks;
  });
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) mark(const Unique unique) {
  if (!unique.begin())
    return;
  State &state = *unique.state;
  if (state.has_table())
    return mark_all(unique, state.slots, [&](u64 slot) { return unique.table.counts[slot] != 0; });
  if (is_first_thread())
    state.inversions = 0;
  const Order order = unique.order.whole();
  mark_all(unique, unique.len, [&](u64 at) -> bool {
    const Key key = unique.sorted_key(at), before = unique.sorted_key(at - (at > 0));
    return (at == 0) | (order.image(key) != order.image(before)) |
           (KEY_IS_FLOAT && unique.separates_nans && is_nan(key));
  });
}
