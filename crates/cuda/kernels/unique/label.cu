// Gives each group what it is to be sorted by: where it first occurs, or its key in a hash table.
#include "unique/unique.cuh"

template <class Label> INLINE void label_all(const Unique &unique, Label label_of_mark) {
  using T = decltype(label_of_mark(0));
  for_each_in_grid(
      unique.state->groups, [&](u64 group) { return label_of_mark(unique.groups.list[group]); },
      [&](u64 group, T label) { static_cast<T *>(unique.reordering.labels)[group] = label; });
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) label(const Unique unique) {
  State &state = *unique.state;
  if (!unique.begin() || !unique.is_reordered(state.method))
    return;
  if (is_first_thread())
    state.reordering.open(state.groups);
  if (!unique.is_first_seen)
    label_all(unique, [&](Position slot) { return unique.table.images[slot]; });
  else if (state.has_table())
    label_all(unique, [&](Position slot) { return ~unique.table.inverted_firsts[slot]; });
  else
    label_all(unique, [&](Position start) { return unique.positions[start]; });
}
