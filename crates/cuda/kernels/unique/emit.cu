// Writes the results that have an entry for each group, but for the values of slices.
#include "unique/unique.cuh"

struct Entry {
  Key key;
  Position first, count;
  Position *rank; // Where the inverse will look it up.
};

INLINE Entry from_table(const Unique &unique, Position group, Method method, Image least) {
  const Table &table = unique.table;
  const Position slot = unique.groups.list[group];
  Entry entry = {0, 0, table.counts[slot], &table.counts[slot]};
  if (table.inverted_firsts != nullptr)
    entry.first = ~table.inverted_firsts[slot];
  if (unique.results.values == nullptr)
    return entry;
  // Keys that tie may differ in their bits, and the result has those of the first.
  if constexpr (KEY_IS_FLOAT || KEY_IS_BOOL)
    entry.key = static_cast<const Key *>(unique.keys)[entry.first];
  else
    entry.key = unique.order.key(method == Method::HASH ? table.images[slot] : least + slot);
  return entry;
}

INLINE Entry from_run(const Unique &unique, Position group) {
  const Results &results = unique.results;
  const Position start = unique.groups.list[group];
  const bool needs_first = results.index != nullptr || results.firsts != nullptr;
  return {results.values == nullptr ? Key(0) : unique.sorted_key(start), needs_first ? unique.position(start) : 0,
          unique.groups.list[group + 1] - start, unique.reordering.rank_of_group + group};
}

INLINE void write(const Results &results, u64 rank, const Entry &entry) {
  if (results.values != nullptr)
    reinterpret_cast<Key *>(results.values)[rank] = entry.key;
  if (results.index != nullptr)
    results.store(results.index, rank, entry.first);
  if (results.counts != nullptr)
    results.store(results.counts, rank, entry.count);
}

template <class EntryOf> INLINE void emit_all(const Unique &unique, bool is_reordered, EntryOf entry_of_group) {
  const Results &results = unique.results;
  const bool keeps_ranks = is_reordered && results.inverse != nullptr;
  const u64 groups = unique.state->groups;
  // The last load of a short tile is repeated, and may see a rank in place of a count. That copy is not used.
  auto load = [&](u64 rank) { return entry_of_group(is_reordered ? unique.reordering.group_of_rank[rank] : rank); };
  for_each_in_grid(keeps_ranks ? groups : min(groups, results.size), load, [&](u64 rank, const Entry &entry) {
    if (keeps_ranks)
      *entry.rank = rank;
    if (rank < results.size) {
      write(results, rank, entry);
      if (results.firsts != nullptr)
        results.firsts[rank] = entry.first;
    }
  });
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) emit(const Unique unique) {
  if (!unique.begin())
    return;
  const State &state = *unique.state;
  const Results &results = unique.results;
  const Method method = state.method;
  const Image least = ~state.inverted_least;
  const u64 groups = state.groups;
  if (is_first_thread() && results.length != nullptr)
    results.store(results.length, 0, groups);
  if (state.has_table())
    emit_all(unique, unique.is_reordered(method),
             [&](Position group) { return from_table(unique, group, method, least); });
  else
    emit_all(unique, unique.is_first_seen, [&](Position group) { return from_run(unique, group); });
  if (results.pads)
    for (u64 rank = groups + blockIdx.x * THREADS + threadIdx.x; rank < results.size; rank += gridDim.x * THREADS)
      write(results, rank, {Key(results.fill)});
}
