// Writes the inverse: for each key, the place of its group among the results. After a sort, it leaves a long
// one to `spread` and `arrange`.
#include "unique/unique.cuh"

template <class Load> INLINE void write_all(const Unique &unique, Load load) {
  for_each_in_grid(unique.len, load, [&](u64, const Ranked &item) {
    unique.results.store(unique.results.inverse, item.position, item.rank);
  });
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) invert(const Unique unique) {
  if (!unique.begin())
    return;
  const Method method = unique.state->method;
  const Image least = ~unique.state->inverted_least;
  const u32 last_slot = unique.state->slots - 1;
  auto slot = [&](Position at) { return min(u32(unique.image(at) - least), last_slot); };
  // Where the groups were reordered, their ranks have replaced their counts.
  const Position *ranks = unique.table.counts;
  if (method == Method::HASH)
    write_all(unique, [&](Position at) { return Ranked{at, ranks[__ldcs(unique.table.slot_of_key + at)]}; });
  else if (method == Method::DIRECT && unique.is_first_seen)
    write_all(unique, [&](Position at) { return Ranked{at, ranks[slot(at)]}; });
  else if (method == Method::DIRECT && unique.state->groups == unique.state->slots)
    write_all(unique, [&](Position at) { return Ranked{at, slot(at)}; });
  else if (method == Method::DIRECT)
    write_all(unique, [&](Position at) { return Ranked{at, unique.groups.around(slot(at))}; });
  else if (unique.windows.bits == 0)
    write_all(unique, [&](Position at) { return Ranked{unique.position(at), unique.rank_of_sorted(at)}; });
}
