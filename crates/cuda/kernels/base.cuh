// A block's tile, and the loops over it.
//
// Macros in capitals that no header defines, such as THREADS and KEY_BYTES, come from Rust's `launch/kernel.rs` or
// from the operation's own module.
#pragma once
#include "intrinsics.cuh"

// The most items that a block holds at once.
constexpr int CAPACITY = THREADS * ITEMS;

// On Hopper a kernel may start before the one ahead of it has ended, so each must call this before it touches memory.
INLINE void await_previous_kernel() {
  if constexpr (FEATURE_LEVEL >= 90)
    asm volatile("griddepcontrol.wait;" ::: "memory");
}

// Lets the next kernel's blocks start and wait, which hides more of its launch than this one's end alone would.
INLINE void allow_next_kernel() {
  if constexpr (FEATURE_LEVEL >= 90)
    asm volatile("griddepcontrol.launch_dependents;");
}

// The block that is likely to take this one's place when it ends.
INLINE u32 successor() { return blockIdx.x + multiprocessors() * BLOCKS; }

// Each warp holds ITEMS consecutive rows of 32 items. This is the place in the tile of a thread's item in `row`.
INLINE u32 place(int row) { return threadIdx.x + warp() * (32 * ITEMS - 32) + row * 32; }
INLINE bool warp_has_items(u32 count) { return warp() * (32 * ITEMS) < count; }

// A warp that has any items works on all its rows, which keeps the loops free of tests. This sets the rows past the
// tile's end to `padding(row)`, and only the one warp that has such rows pays for it.
template <class T, class Padding> INLINE void pad(T (&items)[ITEMS], u32 count, Padding padding) {
  int left = count - place(0);
  if (left <= 32 * (ITEMS - 1)) {
    UNROLL
    for (int row = 0; row < ITEMS; row++)
      if (left <= 32 * row)
        items[row] = padding(row);
  }
}

// Sets each row to `load(place)`, where the padding repeats the tile's last place.
template <class T, class Load> INLINE void load_rows(T (&items)[ITEMS], u32 count, Load load) {
  if ((warp() + 1) * (32 * ITEMS) <= count) {
    UNROLL
    for (int row = 0; row < ITEMS; row++)
      items[row] = load(u64(place(0)) + row * 32);
  } else {
    UNROLL
    for (int row = 0; row < ITEMS; row++)
      items[row] = load(min(place(row), count - 1));
  }
}

INLINE u32 highest_bit(u32 x) {
  u32 bit;
  asm("bfind.u32 %0, %1;" : "=r"(bit) : "r"(x));
  return bit;
}
INLINE int bit_length(u32 x) { return 32 - __clz(x); }
INLINE int bit_length(u64 x) { return 64 - __clzll(x); }
INLINE int lowest_bit(u32 x) { return __ffs(x) - 1; }
INLINE int lowest_bit(u64 x) { return __ffsll(x) - 1; }

INLINE void order_pair(u32 &low, u32 &high) {
  u32 least = min(low, high);
  high = max(low, high);
  low = least;
}

template <class T> INLINE T divide_up(T dividend, T divisor) { return dividend / divisor + (dividend % divisor != 0); }

// The last index in `low..=high` whose entry is at most `limit`. The entry at `low` is taken to be.
template <class T> INLINE u32 last_at_most(const T *ascending, u32 low, u32 high, T limit) {
  while (low < high) {
    u32 middle = (low + high + 1) / 2;
    if (ascending[middle] <= limit)
      low = middle;
    else
      high = middle - 1;
  }
  return low;
}

// Calls `use(load(index))` for `index` from `first` up to `end` in steps of `stride`, with BATCH loads in flight.
template <int BATCH, class Load, class Use>
INLINE void for_each_in_batches(u32 first, u32 end, u32 stride, Load load, Use use) {
  NO_UNROLL
  for (; first < end; first += BATCH * stride) {
    decltype(load(first)) loaded[BATCH];
    UNROLL
    for (int i = 0; i < BATCH; i++)
      loaded[i] = load(first + i * stride < end ? first + i * stride : first);
    UNROLL
    for (int i = 0; i < BATCH; i++)
      if (first + i * stride < end)
        use(loaded[i]);
  }
}

// The block's dynamic shared memory. The assertion keeps Rust's size for it and the kernel's layout in step.
template <class Layout> INLINE Layout &shared_memory() {
  static_assert(sizeof(Layout) <= SHARED_BYTES, "the tuning table gives this kernel too little shared memory");
  extern __shared__ __align__(128) u8 dynamic_shared[];
  return *reinterpret_cast<Layout *>(dynamic_shared);
}
