// Which rows a block sorts, and where their items are.
//
// A block's slots are cut into spans of a power of two, each of which holds one row and then padding.
#pragma once
#include "reduce.cuh"
#include "sort/merge/runs.cuh"
#include "sort/network/grid.cuh"
#include "sort/survey.cuh"

// The rows are a matrix's, or ranges of a contiguous array: listed segments, or the runs of a merge.
#define HAS_RANGES (IS_LISTED || MAKES_RUNS)

// Strides are in bytes. Ranges need none.
struct Matrix {
  u8 *address;
  long long row_stride, item_stride;
};

struct Batch {
  Order order;
  Matrix keys, values, sorted_keys, sorted_values; // Sorted keys that were declined are null.
  u64 rows;
  u32 len, span_bits;
  u32 dropped;   // The last items of each sorted row, which a top-k does not write.
  u32 is_across; // A warp's lanes take neighbouring rows rather than neighbouring columns.
  const Survey *survey;
  const Range *list;
  Lines lines;
  Matrix images; // Of the sorted runs.
};

// A thread moves its share of the items between global and shared memory in strips. Each runs along a row or down a
// column, so that its addresses are a constant step apart.
constexpr int STRIP_BITS = 3, STRIP_LEN = 1 << STRIP_BITS, STRIPS = ITEMS / STRIP_LEN;

// The blocks of a round, some of which are spare. See `find_segments`.
constexpr u32 ROUND_BLOCKS = 128;

struct Strip {
  u32 first_slot, slot_step;
#if HAS_RANGES
  Range rows[STRIP_LEN];
  u32 column_mask;

  INLINE bool is_item(int i) const { return (slot(i) & column_mask) < rows[i].len; }
  INLINE Position first_index(int i) const { return rows[i].start; }
  template <class T> INLINE T *address(const Matrix &matrix, int i) const {
    return reinterpret_cast<T *>(matrix.address) + (rows[i].start + (slot(i) & column_mask));
  }
#else
  long long row;
  u32 column, row_step, column_step;
  int items;

  INLINE bool is_item(int i) const { return i < items; }
  INLINE Position first_index(int) const { return 0; }
  template <class T> INLINE T *address(const Matrix &matrix, int i) const {
    const long long step = row_step * matrix.row_stride + column_step * matrix.item_stride;
    u8 *first = matrix.address + row * matrix.row_stride + column * matrix.item_stride, *address;
    // Left to itself, the compiler repeats all this arithmetic behind a branch for each item.
    asm volatile("mad.lo.s64 %0, %1, %2, %3;" : "=l"(address) : "l"(step), "l"(u64(i)), "l"(first));
    __builtin_assume(__isGlobal(address));
    return reinterpret_cast<T *>(address);
  }
#endif

  INLINE u32 slot(int i) const { return first_slot + i * slot_step; }
};

class Tile {
public:
  u32 span_bits, rows;

  INLINE Tile(const Batch &batch) {
    if constexpr (MAKES_RUNS) {
      find_run(batch.lines);
    } else if constexpr (IS_LISTED) {
      find_segments(batch);
    } else {
      // Blocks of several warps are launched only for rows that need all their slots.
      span_bits = WARPS > 1 ? SLOT_BITS : batch.span_bits;
      is_across = WARPS == 1 && batch.is_across;
      len = batch.len;
      take_rows(blockIdx.x, batch.rows);
    }
  }

  INLINE u32 column_mask() const { return (1 << span_bits) - 1; }

  // The slot of the item that has this column in the same row as `slot`. Higher bits of `column` are ignored.
  INLINE u32 slot_in_row_of(u32 slot, u32 column) const { return (slot & ~column_mask()) | (column & column_mask()); }

  // A bit for each of the thread's own slots that holds an item.
  INLINE u32 own_items() const {
    u32 items = 0;
    NO_UNROLL
    for (u32 i = 0; i < ITEMS; i += HAS_RANGES ? ITEMS : 1 << span_bits) {
      const int left = len_of(own_slot(i) >> span_bits) - (own_slot(i) & column_mask());
      items |= __funnelshift_lc(~0u, 0, max(left, 0)) << i;
    }
    return items;
  }

  // Number a warp's slots in the order of memory. Its lanes take the low five bits of that number, a strip takes three
  // that lie all in the row or all in the column, and `index` takes the two that are left. The last `dropped` of
  // a row do not count as items.
  INLINE Strip strip(u32 index, u32 dropped = 0) const {
    const u32 rotation = is_across ? span_bits : 0;
    const u32 fast_bits = rotation > 0 ? WARP_SLOT_BITS - span_bits : span_bits;
    const u32 strip_bit = fast_bits == 6 || fast_bits == 7 ? fast_bits : 5, below = (1 << strip_bit) - 1;
    auto slot_of = [&](u32 number) {
      return (number << rotation | number >> (WARP_SLOT_BITS - rotation)) % (1 << WARP_SLOT_BITS);
    };
    const u32 number = index * 32 + lane();
    Strip strip = {warp() << WARP_SLOT_BITS | slot_of((number & ~below) << STRIP_BITS | (number & below)),
                   slot_of(1 << strip_bit)};
#if HAS_RANGES
    strip.column_mask = column_mask();
    UNROLL
    for (int i = 0; i < STRIP_LEN; i++)
      strip.rows[i] = range_of(strip.slot(i) >> span_bits);
#else
    const int row = strip.first_slot >> span_bits, column = strip.first_slot & column_mask();
    strip.row = first_row + row;
    strip.column = column;
    strip.row_step = strip.slot_step >> span_bits;
    strip.column_step = strip.slot_step & column_mask();
    const u32 columns = len - dropped;
    const int step = strip.row_step | strip.column_step, left = strip.row_step != 0 ? rows - row : columns - column;
    strip.items = row < rows && column < columns ? (left + step - 1) >> highest_bit(u32(step)) : 0;
#endif
    return strip;
  }

private:
  u32 len, is_across = false;
  u64 first_row;
  Range run;

  // A class's span has at least ITEMS slots.
  static INLINE Range *segments() {
    __shared__ Range ranges[IS_LISTED ? THREADS : 1];
    return ranges;
  }

  INLINE Range range_of(u32 row) const {
    return IS_LISTED ? segments()[row] : Range{run.start, row == 0 ? run.len : 0};
  }
  INLINE u32 len_of(u32 row) const { return HAS_RANGES ? range_of(row).len : row < rows ? len : 0; }

  INLINE void take_rows(u32 number, u64 all_rows) {
    const u32 row_bits = SLOT_BITS - span_bits;
    first_row = u64(number) << row_bits;
    rows = first_row < all_rows ? min(all_rows - first_row, u64(1) << row_bits) : 0;
  }

  // There is a block for each multiple of MAX_COUNTED_LEN, and the first within a run takes it.
  INLINE void find_run(const Lines &lines) {
    const Position position = blockIdx.x * MAX_COUNTED_LEN;
    // Another stream may be writing the offsets, and the threads must still agree on their run.
    __shared__ Range line;
    if (const Range found = lines.around(position); threadIdx.x == 0)
      line = found;
    __syncthreads();
    const Runs runs(line, CAPACITY);
    run = runs[runs.index_of(position)];
    rows = runs.line.len > MAX_COUNTED_LEN && position - run.start < MAX_COUNTED_LEN;
    span_bits = bit_length(u32(run.len - 1));
  }

  // Neighbouring segments share sectors but not classes. So each round of blocks takes the same share of every class,
  // and finds those sectors still in L2.
  INLINE void find_segments(const Batch &batch) {
    const u64 listed = lane() < CLASSES ? batch.survey->listed[lane()] : 0;
    const u64 counted = lane() < CLASSES ? batch.survey->counted[lane()] : 0;
    const u32 bits = SLOT_BITS - min(lane(), SLOT_BITS);
    const u64 tiles = lane() == LONG_CLASS ? 0 : (listed + (1 << bits) - 1) >> bits;
    const u32 rounds = warp_reduce<Sum>(u32(tiles)) / (ROUND_BLOCKS - CLASSES) + 1;
    const u32 round = blockIdx.x / ROUND_BLOCKS, number = blockIdx.x % ROUND_BLOCKS;
    const u32 first_tile = tiles * round / rounds, share = tiles * (round + 1) / rounds - first_tile;
    // Within a round the slowest class goes first.
    const u32 so_far = warp_inclusive_sum(share), in_share = number - (__shfl_sync(ALL_LANES, so_far, 31) - so_far);
    const u32 owners = __ballot_sync(ALL_LANES, in_share < share && round < rounds);
    span_bits = highest_bit(owners | 1);
    auto of_class = [&](u64 value) { return __shfl_sync(ALL_LANES, value, span_bits); };
    take_rows(of_class(first_tile + in_share), owners == 0 ? 0 : of_class(listed));
    if (rows == 0)
      return;
    const Range *list = batch.list + of_class(warp_inclusive_sum(counted) - counted) + first_row;
    segments()[threadIdx.x] = threadIdx.x < rows ? list[threadIdx.x] : Range{};
    __syncthreads();
  }
};
