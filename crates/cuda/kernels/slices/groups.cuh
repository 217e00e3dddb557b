// What the kernels of a unique or a lexsort pass to each other.
//
// Every method ends in a row of *marks* with one set for each group of equal keys: the first of its run among sorted
// keys, or its slot in a table. Counting the marks numbers the groups. Slices are packed into keys beforehand.
//
// Another stream may write the input between two reads. Then a key may lie outside the range that was found, and a
// sort may leave gaps among the positions. So slots and positions are clamped before they address anything.
#pragma once
#include "columns.cuh"
#include "look_back.cuh"

enum class Method : u32 { SORT, DIRECT, HASH, SORT_AFTER_HASH };

// The length of a sort that the device decides on, as that sort's list of ranges in both widths of position.
struct alignas(16) DeviceLen {
  u64 start, len;
  u32 narrow_start, narrow_len;

  INLINE void set(u64 items) { narrow_len = len = items; }
};

constexpr int MAX_ROUNDS = 12;
constexpr int SKETCH_BITS = 9, SKETCH_LEN = 1 << SKETCH_BITS;
constexpr u32 PAGES = 512, SCATTERED_TILE_LEN = 8192;

// A least value is held inverted, so that it too grows from zero.
struct KeyRange {
  u64 inverted_least, greatest;

  INLINE u64 extent() const { return greatest - ~inverted_least; }
};

// The kernels that find a part of the keys' range, in the order of their launches.
enum Reader { EARLY_SKETCH, SCATTER, LATE_SKETCH, READERS };

// It starts as zeros.
struct State {
  DeviceLen sorts[MAX_ROUNDS]; // Of the keys, then of the slices' further bits.
  DeviceLen reordering;
  u64 before_page[PAGES]; // The scattered keys of all earlier pages.
  u64 groups;
  KeyRange ranges[READERS];
  u64 inverted_least;    // What the first slot of a table stands for.
  u64 keys_are_prefixes; // The first round's keys hold only a prefix of each slice.
  u64 inversions;        // Neighbours whose keys tie, and whose slices are out of order.
  u64 max_tie_len;
  u64 inverted_first_sharers[2]; // Where the keys of each `shared_image_of` first occur, if there is a table.
  Method method;
  u32 slots;
  u32 is_scattered;  // `count` fills the table's counts, from the scattered keys or from their scattered slots.
  u32 whole_columns; // Unless it is 0, only so many leading columns have ranges: those of their types.
  u32 bits_taken[MAX_ROUNDS];
  u32 first_column; // Slices whose keys tie are equal before it.
  u32 merge_tickets, merges_done;
  u32 early_sketch[SKETCH_LEN], late_sketch[SKETCH_LEN]; // Of the first `Table::early_len` keys, and of the rest.

  INLINE bool has_table() const { return method == Method::DIRECT || method == Method::HASH; }
};

// A direct table's slot is a key's distance from the least. A hash table's last slot is for the image 0, which
// elsewhere means that a slot is free.
struct Table {
  Image *images;
  Position *counts;
  Position *inverted_firsts;    // Null unless something needs them.
  u32 *slot_of_key;             // Where hashed keys went, for the inverse or to be scattered.
  u16 *scattered, *page_starts; // What `scatter` writes. Null if it is not launched.
  u64 multiplier;               // It is odd, and drawn anew for each call.
  u32 max_direct, max_cached, max_hashed, max_slots;
  u32 early_len, max_early; // A table is used at the speed of L2 if a stretch this long has at most so many distinct.
  u32 only_presence;        // A slot's count is just 0 or 1.
  u32 collides;             // For tests: a slot is chosen by the image's top bits.
  u32 page_bits;
  u32 sketches_rest, scatters_slots; // What this launch of `sketch` or of `scatter` is for.

  INLINE u32 page_len() const { return 1 << page_bits; }

  INLINE bool can_scatter(KeyRange range) const {
    const u64 pages = (range.greatest >> page_bits) - (~range.inverted_least >> page_bits);
    return scattered != nullptr && pages < PAGES && range.extent() < max_direct;
  }

  INLINE u32 hash(Image image) const {
    u32 bits = image * multiplier >> 32;
    bits = (bits ^ bits >> 16) * 0x7feb352d;
    bits = (bits ^ bits >> 15) * 0x846ca68b;
    return bits ^ bits >> 16;
  }
};

struct alignas(2 * sizeof(Position)) CountedMarks {
  u32 marks;
  Position before;
};

struct Groups {
  u32 *marks; // Only `compare` writes them here.
  CountedMarks *counted;
  // Where each mark is, and then where the row ends. Unless groups are reordered or refined, it may have only the first
  // mark of every 32 words.
  Position *list;

  INLINE Position around(u64 index) const {
    const CountedMarks word = counted[index / 32];
    return word.before + __popc(word.marks << (31 - index % 32)) - 1;
  }
};

// Groups are numbered by their marks. That is not the results' order in a hash table, or by first appearance.
struct Reordering {
  void *labels;
  Position *group_of_rank, *rank_of_group;
};

struct Results {
  u8 *values, *index, *counts, *length, *inverse;
  u64 *sources; // What each slice is made from: its key if that can be unpacked, and otherwise its index.
  u8 *unpacked; // The values of slices, if `emit` is to write those that it can unpack.
  u64 size, fill;
  u32 pads, number_bytes;
  u32 item_bytes, trailing; // Of `unpacked`, which has `trailing` items behind its axis.

  INLINE void store(u8 *numbers, u64 at, u64 number) const {
    if (number_bytes == 4)
      reinterpret_cast<u32 *>(numbers)[at] = number;
    else
      reinterpret_cast<u64 *>(numbers)[at] = number;
  }

  // One thread of a call does this.
  INLINE void store_length(u64 groups) const {
    if (length != nullptr)
      store(length, 0, groups);
  }
};

struct alignas(2 * sizeof(Position)) Ranked {
  Position position, rank;
};

// Scattered writes to parts of sectors are ten times slower than whole lines, even in L2. So a long inverse is
// scattered out to windows, in a few steps, and each window is put in order in shared memory.
struct Windows {
  const Ranked *from; // Null in the first step.
  Ranked *to;
  Position *filled; // Of each window.
  u32 bits;
};

struct Column;
struct ColumnRange;

struct Slices {
  const u8 *address; // A matrix,
  long long row_stride, column_stride;
  u64 flip;
  Column *columns; // or with IS_MIXED, these.
  ColumnRange *ranges;
  u32 *inverted, *unsorted_ties; // A bit for each position, and for each group.
  Position *spare_order;
  u64 width;
  u64 max_merged; // More inversions than this are worth another round.
  u32 measured;   // The columns that have ranges.
  u32 round;
  u32 columns_per_block, rows_per_warp;
  u32 compares_by_warp, separates_nans;
  u32 has_integers; // Keys that hold whole slices can then be unpacked.
};

// The one argument of nearly every kernel.
struct GroupArgs {
  Order order;
  State *state;
  const u64 *run_if; // If it points to a zero, the kernel has nothing to do.
  u64 len;
  void *keys, *sorted_keys;
  Position *positions; // Of the sorted keys. Null if nothing needs them, or if only neighbours merge.
  Table table;
  Groups groups;
  LookBack<1> chain;
  Reordering reordering;
  Results results;
  Windows windows;
  Slices slices;
  u32 separates_nans, is_first_seen, are_marks_set;
  u32 numbering_emits; // Only values are wanted, so unless there is a table, `number` writes them and the length.

  // Every kernel starts with this.
  INLINE bool begin() const {
    await_previous_kernel();
    return run_if == nullptr || *run_if != 0;
  }

  INLINE Image image(u64 position) const {
    return order.whole().image(__ldcs(static_cast<const Key *>(keys) + position));
  }
  INLINE Key sorted_key(u64 at) const { return static_cast<const Key *>(sorted_keys)[at]; }
  INLINE Position clamped(Position position) const { return min(position, Position(len - 1)); }
  INLINE Position position(u64 at) const { return positions == nullptr ? at : clamped(positions[at]); }
  INLINE bool is_reordered(Method method) const { return is_first_seen || method == Method::HASH; }
  // One block numbers all the keys, and nothing was filled with zeros for it.
  INLINE bool is_lone() const { return chain.tickets == nullptr; }
  INLINE bool unpacks() const { return slices.has_integers && !state->keys_are_prefixes; }
  INLINE u64 mark_count() const { return state->has_table() ? state->slots : len; }

  // The place among the results of a sorted key's group.
  INLINE Position rank_of_sorted(u64 at) const {
    return is_first_seen ? reordering.rank_of_group[groups.around(at)] : groups.around(at);
  }
};

// A table holds only images. The zeros share one, as do the NaNs, and the true booleans. This numbers those images 0
// or 1, and gives -1 for the rest.
INLINE int shared_image_of(Image image) {
  if constexpr (KEY_IS_FLOAT)
    return image == SIGN_BIT ? 0 : image == (SIGN_BIT | (SIGN_BIT - 1)) ? 1 : -1;
  return KEY_IS_BOOL && image != 0 ? 0 : -1;
}

INLINE bool is_first_thread() { return blockIdx.x == 0 && threadIdx.x == 0; }

// Calls `use(index, load(index))` for each index below `count`, over the whole grid and with ITEMS loads in flight. A
// warp has 32 neighbours at a time.
template <class Load, class Use> INLINE void for_each_in_grid(u64 count, Load load, Use use) {
  NO_UNROLL
  for (u64 tile = u64(blockIdx.x) * CAPACITY; tile < count; tile += u64(gridDim.x) * CAPACITY) {
    const u32 last = min(count - tile, u64(CAPACITY)) - 1;
    decltype(load(tile)) loaded[ITEMS];
    UNROLL
    for (int i = 0; i < ITEMS; i++)
      loaded[i] = load(tile + min(threadIdx.x + i * THREADS, last));
    UNROLL
    for (int i = 0; i < ITEMS; i++)
      if (threadIdx.x + i * THREADS <= last)
        use(tile + (threadIdx.x + i * THREADS), loaded[i]);
  }
}

// Lists where the marks of each lane's word are, from `list[before]` on. Its first is at `origin`. The lanes take one
// word together, so that their writes are neighbours.
template <class T> INLINE void list_marks(u32 marks, Position before, Position origin, T *list) {
  for (u32 owners = __ballot_sync(ALL_LANES, marks != 0); owners != 0; owners &= owners - 1) {
    const u32 owner = lowest_bit(owners), theirs = __shfl_sync(ALL_LANES, marks, owner);
    const Position first = __shfl_sync(ALL_LANES, before, owner);
    if (theirs >> lane() & 1)
      list[first + __popc(theirs & lower_lanes())] = origin + (Position(owner) - lane()) * 32 + lane();
  }
}
