// Writes the results that have an entry for each group. It leaves the values of slices to `gather`, unless they are
// narrow and can be unpacked from their keys.
#include "slices/slices.cuh"

struct Entry {
  Key key;
  Position first, count;
};

struct Emitter {
  const GroupArgs &args;
  const Results &results;
  Method method;
  Image least;
  bool has_table, unpacks;

  INLINE Emitter(const GroupArgs &args)
      : args(args), results(args.results), method(args.state->method), least(~args.state->inverted_least),
        has_table(args.state->has_table()), unpacks(args.unpacks()) {}

  // Keys that tie may differ in their bits, and the result has those of the first.
  INLINE Key key_of(Image image) const {
    const int kind = shared_image_of(image);
    return kind < 0 ? args.order.key(image)
                    : static_cast<const Key *>(args.keys)[args.clamped(~args.state->inverted_first_sharers[kind])];
  }

  // The group at `mark`, before the one at `next`. Sorted hash tables have their images in order elsewhere, by `rank`.
  INLINE Entry read(Position mark, Position next, u64 rank) const {
    const bool needs_key = results.values != nullptr || unpacks;
    const bool needs_first = results.index != nullptr || (results.sources != nullptr && !unpacks);
    if (!has_table)
      return {needs_key ? args.sorted_key(mark) : Key(0), needs_first ? args.position(mark) : 0, next - mark};
    const Table &table = args.table;
    const Image *hashed =
        args.is_first_seen ? table.images + mark : static_cast<const Image *>(args.reordering.labels) + rank;
    return {key_of(method == Method::HASH ? *hashed : least + mark), needs_first ? ~table.inverted_firsts[mark] : 0,
            results.counts != nullptr ? table.counts[mark] : 0};
  }

  INLINE void write(u64 rank, const Entry &entry) const {
    if (results.values != nullptr)
      reinterpret_cast<Key *>(results.values)[rank] = entry.key;
    if (results.index != nullptr)
      results.store(results.index, rank, entry.first);
    if (results.counts != nullptr)
      results.store(results.counts, rank, entry.count);
  }

  INLINE void unpack(u64 rank, u64 key) const {
    const u32 bytes = results.item_bytes, trailing = results.trailing;
    u8 *item = results.unpacked + rank * trailing * bytes;
    NO_UNROLL
    for (u32 column = 0, left = trailing; column < args.slices.width; column++, item += bytes) {
      const u64 bits = args.slices.ranges[column].image_in(key) ^ args.slices.flip;
      if (bytes == 8)
        *reinterpret_cast<u64 *>(item) = bits;
      else if (bytes == 4)
        *reinterpret_cast<u32 *>(item) = bits;
      else if (bytes == 2)
        *reinterpret_cast<u16 *>(item) = bits;
      else
        *item = bits;
      if (--left == 0) {
        item += (results.size - 1) * trailing * bytes;
        left = trailing;
      }
    }
  }

  INLINE void write_group(u64 rank, const Entry &entry) const {
    if (rank >= results.size)
      return;
    write(rank, entry);
    if (KEY_BYTES == 8 && !KEY_IS_FLOAT && unpacks && results.unpacked != nullptr)
      unpack(rank, entry.key);
    else if (results.sources != nullptr)
      results.sources[rank] = unpacks ? u64(entry.key) : entry.first;
  }

  // Goes through the results, and leaves each group's rank where the inverse will look for it.
  INLINE void emit_reordered(u64 groups) const {
    struct Loaded {
      Entry entry;
      Position *rank;
    };
    const Reordering &reordering = args.reordering;
    // The last load of a short tile is repeated, and may see a rank in place of a count. That copy is not used.
    auto load = [&](u64 rank) {
      const Position group = reordering.group_of_rank[rank], mark = args.groups.list[group];
      const Entry entry = read(mark, has_table ? 0 : args.groups.list[group + 1], rank);
      return Loaded{entry, has_table ? &args.table.counts[mark] : &reordering.rank_of_group[group]};
    };
    for_each_in_grid(groups, load, [&](u64 rank, const Loaded &loaded) {
      if (results.inverse != nullptr)
        *loaded.rank = rank;
      write_group(rank, loaded.entry);
    });
  }

  // Goes through the marks, which each block lists in shared memory, a word for each of `words_per_block` threads.
  INLINE void emit_in_order(u32 words_per_block) const {
    __shared__ u16 places[32 * THREADS];
    const u64 words = divide_up<u64>(args.mark_count(), 32);
    const CountedMarks *counted = args.groups.counted;
    NO_UNROLL
    for (u64 first = u64(blockIdx.x) * words_per_block; first < words; first += u64(gridDim.x) * words_per_block) {
      const u64 end = min(first + words_per_block, words);
      const CountedMarks own = first + threadIdx.x < end ? counted[first + threadIdx.x] : CountedMarks{};
      const Position before = counted[first].before, after = counted[end - 1].before + __popc(counted[end - 1].marks);
      const u32 count = after - before;
      if (count == 0 || before >= results.size)
        continue;
      const Position origin = first * 32, following = args.groups.list[after];
      __syncthreads();
      list_marks(own.marks, own.before - before, threadIdx.x * 32, places);
      __syncthreads();
      struct Loaded {
        Entry entry;
        u32 index;
      };
      auto load = [&](u32 index) {
        return Loaded{read(origin + places[index], index + 1 < count ? origin + places[index + 1] : following, 0),
                      index};
      };
      for_each_in_batches<ITEMS>(threadIdx.x, count, THREADS, load,
                                 [&](const Loaded &loaded) { write_group(u64(before) + loaded.index, loaded.entry); });
    }
  }
};

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) unique_emit(const __grid_constant__ GroupArgs args) {
  if (!args.begin())
    return;
  const Emitter emitter(args);
  const Results &results = args.results;
  const u64 groups = args.state->groups;
  if (!args.numbering_emits || emitter.has_table) {
    if (is_first_thread())
      results.store_length(groups);
    if (args.is_reordered(emitter.method))
      emitter.emit_reordered(results.inverse != nullptr ? groups : min(groups, results.size));
    else
      emitter.emit_in_order(args.mark_count() >= u64(gridDim.x) * THREADS * 32 ? THREADS : 32);
  }
  if (results.pads)
    for (u64 rank = groups + blockIdx.x * THREADS + threadIdx.x; rank < results.size; rank += gridDim.x * THREADS)
      emitter.write(rank, {Key(results.fill)});
}
