// Sorts rows of 16-bit keys in one trip through memory. A row stays in the shared memory of a cluster, each block of
// which holds CAPACITY consecutive items, and takes both its radix passes there.
//
// An item has 34 bits: its key's image, and its column. It fits a word all the same, because items that are in the
// order of their low bytes need not store the two highest bits of those. Their places tell them.
#include "cluster.cuh"
#include "columns.cuh"
#include "rank.cuh"

struct Resident {
  Order order;
  const Key *keys;
  Columns to; // Keys that were declined are null.
  u32 len;
  u32 kept; // A top-k writes only the first items of each row.
};

constexpr int COLUMN_BITS = 18;
constexpr u32 COLUMN_MASK = (1 << COLUMN_BITS) - 1;
static_assert(KEY_BYTES == 2 && DIGIT_BITS == 8 && CLUSTER * CAPACITY <= 1 << COLUMN_BITS);

struct Shared {
  u32 items[CAPACITY];
  u16 sorted_places[CAPACITY];
  Ranker ranker;
};

// Where the second, third and fourth quarter of the digits start.
struct Quarters {
  u32 starts[3];

  INLINE u32 of(u32 position) const {
    return 3 - ((position - starts[0]) >> 31) - ((position - starts[1]) >> 31) - ((position - starts[2]) >> 31);
  }
};

// One radix pass. It lives in shared memory.
struct Pass {
  alignas(4) u16 starts[RADIX + 2]; // Of each digit among this block's items.
  u32 offsets[RADIX];               // Added to the slot of an item with this digit, this gives its position in the row.

  // Ranks items of 16 bits by their low bytes, and puts each one's slot in its high half. Includes barriers.
  INLINE void rank(u32 (&items)[ITEMS], Ranker &ranker) {
    __shared__ BlockScan<u32> scan;
    const StartPair pair = ranker.count_stably<RADIX - 1>(items, CAPACITY, scan);
    if (threadIdx.x <= RADIX / 2)
      reinterpret_cast<StartPair *>(starts)[threadIdx.x] = pair;
    UNROLL
    for (int row = 0; row < ITEMS; row++) {
      u32 &item = items[row];
      item += u32(ranker.by_warp[warp()][__byte_perm(item, 0, 0x4440)]) << 16;
    }
  }

  // Every block must have ranked its items. Ends with a barrier.
  INLINE void find_offsets() {
    if (const u32 digit = threadIdx.x; digit < RADIX) {
      u32 position = 0;
      UNROLL
      for (int block = 0; block < CLUSTER; block++)
        position += Cluster::of(block, starts[digit + (block < Cluster::rank())]);
      offsets[digit] = position - starts[digit];
    }
    __syncthreads();
  }

  // In the whole row, less the position of this block's first item. It needs the whole warp.
  INLINE Quarters quarters_of_row() const {
    Quarters quarters;
    UNROLL
    for (int quarter = 0; quarter < 3; quarter++) {
      const u32 start = lane() < CLUSTER ? Cluster::of(lane(), starts[RADIX / 4 * (quarter + 1)]) : 0;
      quarters.starts[quarter] = max(int(warp_reduce<Sum>(start) - Cluster::rank() * CAPACITY), 0);
    }
    return quarters;
  }
};

// Sends each item to the block that holds its place in the order of the low bytes: as six bits of its low byte, then
// its high one, then its column. Returns the quarters of the low bytes.
INLINE Quarters sort_low_bytes(Shared &shared, const Key *keys, u32 len, const Order &order) {
  __shared__ Pass pass;
  const u32 first = Cluster::rank() * CAPACITY;
  u32 items[ITEMS];
  load_rows(items, len - first, [own = keys + first](u64 at) { return own[at]; });
  UNROLL
  for (int row = 0; row < ITEMS; row++)
    items[row] = order.image(items[row]);
  // The padding ties with the last keys, and follows them by its columns.
  pad(items, len - first, [](int) { return 0xffff; });
  pass.rank(items, shared.ranker);
  UNROLL
  for (int row = 0; row < ITEMS; row++)
    shared.items[items[row] >> 16] = __byte_perm(items[row], place(row), 0x0154);
  __syncthreads();
  UNROLL
  for (int i = 0; i < ITEMS; i++)
    items[i] = shared.items[i * THREADS + threadIdx.x];
  Cluster::fence();

  const Quarters quarters = pass.quarters_of_row();
  pass.find_offsets();
  UNROLL
  for (int i = 0; i < ITEMS; i++) {
    const u32 item = items[i], position = pass.offsets[item >> 24] + i * THREADS + threadIdx.x;
    // This moves the high half up by two bits.
    Cluster::store(position / CAPACITY, shared.items[position % CAPACITY], item + 3 * (item & 0xffff0000) + first);
  }
  Cluster::fence();
  return quarters;
}

// Sets `sorted_places`, and the offsets of the high bytes. Ends with a barrier.
INLINE void sort_high_bytes(Shared &shared, Pass &pass) {
  u32 items[ITEMS];
  UNROLL
  for (int row = 0; row < ITEMS; row++)
    items[row] = shared.items[place(row)] >> COLUMN_BITS;
  pass.rank(items, shared.ranker);
  UNROLL
  for (int row = 0; row < ITEMS; row++)
    shared.sorted_places[items[row] >> 16] = place(row);
  Cluster::sync();
  pass.find_offsets();
}

// Keeps the compiler from finding an address anew for each access.
template <class T> INLINE T *held(T *address) {
  asm("" : "+l"(address));
  __builtin_assume(__isGlobal(address));
  return address;
}

TEAM_KERNEL resident_sort(const Resident sort) {
  __shared__ Pass pass;
  // Every warp then has items, and the branches around the ranking go.
  __builtin_assume(threadIdx.x < THREADS);
  await_previous_kernel();
  Shared &shared = shared_memory<Shared>();
  const Order order = sort.order.whole();
  const Key *keys = sort.keys + u64(Cluster::number()) * sort.len;
  const Quarters quarters = sort_low_bytes(shared, keys, sort.len, order);
  sort_high_bytes(shared, pass);
  Cluster::begin_finishing();

  const u64 start = u64(Cluster::number()) * sort.kept;
  Key *sorted_keys = held(sort.to.keys + start);
  SortedValue *indices = held(sort.to.sorted_values() + start);
  const u32 kept_keys = sort.to.keys == nullptr ? 0 : sort.kept;
  constexpr int BATCH = ITEMS % 8 == 0 ? 8 : 2;
  NO_UNROLL
  for (u32 first = threadIdx.x; first < CAPACITY; first += BATCH * THREADS) {
    Key found[BATCH];
    u32 columns[BATCH], positions[BATCH];
    bool are_invertible = true;
    UNROLL
    for (int i = 0; i < BATCH; i++) {
      const u32 slot = first + i * THREADS, place = shared.sorted_places[slot], item = shared.items[place];
      const u32 high = (item >> COLUMN_BITS) % RADIX,
                image = high * RADIX + quarters.of(place) * (RADIX / 4) + (item >> 26);
      found[i] = order.key(image);
      are_invertible &= order.is_invertible(image, image);
      columns[i] = item & COLUMN_MASK;
      positions[i] = pass.offsets[high] + slot;
    }
    if (!are_invertible) {
      UNROLL
      for (int i = 0; i < BATCH; i++)
        found[i] = keys[min(columns[i], sort.len - 1)];
    }
    UNROLL
    for (int i = 0; i < BATCH; i++) {
      if (positions[i] < kept_keys)
        sorted_keys[positions[i]] = found[i];
#if INDEX_BYTES != 0
      if (positions[i] < sort.kept)
        indices[positions[i]] = columns[i];
#endif
    }
  }
  Cluster::end_finishing();
}
