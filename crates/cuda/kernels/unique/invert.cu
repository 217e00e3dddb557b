// Writes the inverse: for each key, the place of its group among the results. After a sort, it leaves a long
// one to `spread` and `arrange`.
#include "slices/groups.cuh"

template <class Load> INLINE void write_all(const GroupArgs &args, Load load) {
  for_each_in_grid(args.len, load, [&](u64, const Ranked &item) {
    args.results.store(args.results.inverse, item.position, item.rank);
  });
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) unique_invert(const GroupArgs args) {
  if (!args.begin())
    return;
  const Method method = args.state->method;
  const Image least = ~args.state->inverted_least;
  const u32 last_slot = args.state->slots - 1;
  auto slot = [&](Position at) { return min(u32(args.image(at) - least), last_slot); };
  // Where the groups were reordered, their ranks have replaced their counts.
  const Position *ranks = args.table.counts;
  if (method == Method::HASH)
    write_all(args, [&](Position at) { return Ranked{at, ranks[__ldcs(args.table.slot_of_key + at)]}; });
  else if (method == Method::DIRECT && args.is_first_seen)
    write_all(args, [&](Position at) { return Ranked{at, ranks[slot(at)]}; });
  else if (method == Method::DIRECT && args.state->groups == args.state->slots)
    write_all(args, [&](Position at) { return Ranked{at, slot(at)}; });
  else if (method == Method::DIRECT)
    write_all(args, [&](Position at) { return Ranked{at, args.groups.around(slot(at))}; });
  else if (args.windows.bits == 0)
    write_all(args, [&](Position at) { return Ranked{args.position(at), args.rank_of_sorted(at)}; });
}
