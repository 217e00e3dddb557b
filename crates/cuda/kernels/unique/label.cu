// Gives each group what it is to be sorted by: where it first occurs, or its key in a hash table.
#include "slices/groups.cuh"

template <class Label> INLINE void label_all(const GroupArgs &args, Label label_of_mark) {
  using T = decltype(label_of_mark(0));
  for_each_in_grid(
      args.state->groups, [&](u64 group) { return label_of_mark(args.groups.list[group]); },
      [&](u64 group, T label) { static_cast<T *>(args.reordering.labels)[group] = label; });
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) unique_label(const GroupArgs args) {
  State &state = *args.state;
  if (!args.begin() || !args.is_reordered(state.method))
    return;
  if (is_first_thread())
    state.reordering.set(state.groups);
  if (!args.is_first_seen)
    label_all(args, [&](Position slot) { return args.table.images[slot]; });
  else if (state.has_table())
    label_all(args, [&](Position slot) { return ~args.table.inverted_firsts[slot]; });
  else
    label_all(args, [&](Position start) { return args.positions[start]; });
}
