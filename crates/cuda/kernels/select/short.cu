// Selects from rows of up to a few hundred items. A group of LANES lanes sorts a row's images in registers, with a
// network, which takes the same time on any keys. The images carry no places: the wanted item's is found afterwards, by
// counting the items that go before it or tie with it.
#include "select/selection.cuh"

constexpr int SPAN = LANES * ITEMS, WARP_ROWS = 32 / LANES;
static_assert(SPAN <= 256 && ITEMS <= 32 && (LANES == 1 || (ITEMS & (ITEMS - 1)) == 0));

using Images = Image[ITEMS];

// The lane's rank in its group. It holds the items at that place and at every LANES after it.
INLINE u32 member() { return lane() % LANES; }

INLINE u32 sum_of_group(u32 x) {
  UNROLL
  for (int distance = 1; distance < LANES; distance *= 2)
    x += __shfl_xor_sync(ALL_LANES, x, distance);
  return x;
}

// A bit for each of the lane's items that lies before the place `end`.
INLINE u32 own_before(u32 end) { return __funnelshift_lc(~0u, 0, (end + LANES - 1 - member()) / LANES); }

INLINE void order_images(Image &low, Image &high) {
  const Image least = min(low, high);
  high = max(low, high), low = least;
}

// Afterwards each lane has ITEMS consecutive positions.
INLINE void sort_group(Images &images) {
  // Batcher's odd-even merge sort within a lane.
  UNROLL
  for (int level = 0; level < 5; level++) {
    UNROLL
    for (int bit = 4; bit >= 0; bit--) {
      UNROLL
      for (int low = 0; low < ITEMS; low++) {
        const int high = low + (1 << bit);
        if (1 << level < ITEMS && bit <= level && high < ITEMS && (low >> bit & 1) == (bit < level) &&
            (low ^ high) >> (level + 1) == 0)
          order_images(images[low], images[high % ITEMS]);
      }
    }
  }
  // Bitonic merges between lanes. The first step of each compares with the other run reversed.
  auto keep = [](Image own, Image other, bool is_high) { return is_high ? max(own, other) : min(own, other); };
  NO_UNROLL
  for (int run = 1; run < LANES; run *= 2) {
    UNROLL
    for (int i = 0; i < ITEMS / 2; i++) {
      Image &low = images[i], &high = images[ITEMS - 1 - i];
      const Image for_low = __shfl_xor_sync(ALL_LANES, high, 2 * run - 1),
                  for_high = __shfl_xor_sync(ALL_LANES, low, 2 * run - 1);
      low = keep(low, for_low, lane() & run), high = keep(high, for_high, lane() & run);
    }
    NO_UNROLL
    for (int distance = run / 2; distance > 0; distance /= 2) {
      UNROLL
      for (Image &image : images)
        image = keep(image, __shfl_xor_sync(ALL_LANES, image, distance), lane() & distance);
    }
    UNROLL
    for (int bit = 4; bit >= 0; bit--) {
      UNROLL
      for (int low = 0; low < ITEMS; low++)
        if (1 << bit < ITEMS && (low >> bit & 1) == 0)
          order_images(images[low], images[(low | 1 << bit) % ITEMS]);
    }
  }
}

// Registers cannot be indexed, so this is a tree of selections.
template <int FIRST, int LEN> INLINE Image choose(const Images &images, u32 index) {
  if constexpr (LEN == 1)
    return images[FIRST];
  else if constexpr (FIRST + LEN / 2 >= ITEMS)
    return choose<FIRST, LEN / 2>(images, index);
  else {
    const Image low = choose<FIRST, LEN / 2>(images, index), high = choose<FIRST + LEN / 2, LEN / 2>(images, index);
    return index & LEN / 2 ? high : low;
  }
}

// One row. All the lanes of a warp call each function together.
struct Group {
  Images images, sorted;
  u32 valid; // A bit for each of the lane's items. The other slots have a key that sorts last.

  INLINE Group(const Order &order, const Row &row) : valid(own_before(row.len)) {
    Key keys[ITEMS];
    const long long step = IS_STRIDED ? row.steps.item : KEY_BYTES;
    const u8 *address = row.first + member() * step;
    UNROLL
    for (int i = 0; i < ITEMS; i++, address += LANES * step) {
      keys[i] = order.last_key();
      // Left to itself, the compiler multiplies out every address, and keeps them all.
      if constexpr (IS_STRIDED)
        asm volatile("" : "+l"(address));
      __builtin_assume(__isGlobal(address));
      if (int(row.len - member()) > i * LANES)
        keys[i] = *reinterpret_cast<const Key *>(address);
    }
    UNROLL
    for (int i = 0; i < ITEMS; i++)
      sorted[i] = images[i] = order.image(keys[i]);
    sort_group(sorted);
  }

  INLINE Image image_at(u32 position) const {
    const Image own = choose<0, 32>(sorted, LANES == 1 ? position : position % ITEMS);
    return LANES == 1 ? own : __shfl_sync(ALL_LANES, own, position / ITEMS, LANES);
  }

  template <class Test> INLINE u32 those(Test test) const {
    u32 bits = 0;
    UNROLL
    for (int i = 0; i < ITEMS; i++)
      if (test(images[i]))
        bits |= 1u << i;
    return bits & valid;
  }

  // The place of the item at `position`, whose image is `pivot`. `admitted` gets a bit for that and each before it.
  INLINE u32 place_at(u32 position, Image pivot, u32 &admitted) const {
    const u32 less = those([&](Image image) { return image < pivot; });
    const u32 ties = those([&](Image image) { return image == pivot; });
    u32 place = 0;
    UNROLL
    for (u32 step = 128; step > 0; step /= 2)
      if (step < SPAN)
        place += sum_of_group(__popc(less | (ties & own_before(place + step)))) <= position ? step : 0;
    admitted = less | (ties & own_before(place + 1));
    return place;
  }
};

INLINE void take_ranks(const Selection &selection, const Group &group, const Row &row, u64 number, bool writes) {
  const Order order = selection.order.whole();
  u32 nans = 0;
  if (COUNTS_NANS && __any_sync(ALL_LANES, group.image_at(max(u32(row.len), 1) - 1) == LAST_IMAGE))
    nans = sum_of_group(__popc(group.those([](Image image) { return image == LAST_IMAGE; })));
  auto find = [&](u32 position) {
    const Image image = group.image_at(position);
    u32 place = 0, unused;
    const bool needs_place = selection.to.indices != nullptr || KEY_IS_BOOL || !order.is_invertible(image, image);
    if (__any_sync(ALL_LANES, needs_place))
      place = group.place_at(position, image, unused);
    return Found{row.key(order, image, place), place};
  };
  NO_UNROLL
  for (u64 target = 0; target < selection.count; target++) {
    const Neighbours wanted = selection.neighbours(number, target, max(row.len, Position(1)), nans);
    const Found lower = find(wanted.lower);
    const Found upper =
        TASK == QUANTILE && __any_sync(ALL_LANES, wanted.upper != wanted.lower) ? find(wanted.upper) : lower;
    if (writes && row.len == 0)
      selection.finish_with_nan(number, target);
    else if (writes)
      selection.finish(number, target, lower, upper, wanted.fraction);
  }
}

// A warp's results pass through shared memory, so that neighbouring lanes write neighbouring ones.
struct Stage {
  static constexpr int PITCH = SPAN | 1;
  Image images[WARP_ROWS][PITCH];
  u8 places[WARP_ROWS][SPAN + 4];
  struct {
    u64 number, origin;
    u32 count;
  } rows[WARP_ROWS];
};

INLINE void take_top_k(const Selection &selection, const Group &group, const Row &row, u64 number, u32 rows) {
  __shared__ Stage stages[TASK == TOP_K ? WARPS : 1];
  Stage &stage = stages[warp()];
  const Order order = selection.order.whole();
  const u64 k = selection.count;
  const u32 count = min(k, u64(row.len)), last = max(count, 1) - 1, own_row = lane() / LANES;
  u32 admitted, rank = 0;
  group.place_at(last, group.image_at(last), admitted);
  const u32 members = ((1ull << LANES) - 1) << own_row * LANES;
  UNROLL
  for (int i = 0; i < ITEMS; i++) {
    const u32 takers = LANES == 1 ? admitted >> i & 1 : __ballot_sync(ALL_LANES, admitted >> i & 1) & members;
    if (const u32 at = rank + (LANES == 1 ? 0 : __popc(takers & lower_lanes())); admitted >> i & 1)
      stage.images[own_row][at] = group.images[i], stage.places[own_row][at] = i * LANES + member();
    rank += LANES == 1 ? takers : __popc(takers);
  }
  if (member() == 0)
    stage.rows[own_row] = {number, row.origin, count};
  __syncwarp();

  // A row's winners, and its padding up to the same width, take a power of two of lanes.
  const u32 columns = min(k, u64(SPAN)), width_bits = min(bit_length(columns - 1), 5), width = 1 << width_bits;
  NO_UNROLL
  for (u32 other = lane() >> width_bits; other < rows; other += 32 >> width_bits) {
    const auto [other_number, origin, winners] = stage.rows[other];
    const Results to = selection.to.from(other_number * k);
    NO_UNROLL
    for (u32 column = lane() % width; column < columns; column += width) {
      const Image image = stage.images[other][column];
      const u32 place = stage.places[other][column];
      u32 at = column;
      if (selection.sorts && column < winners) {
        at = 0;
        UNROLL_BY(4)
        for (u32 rival = 0; rival < winners; rival++)
          at += goes_before(stage.images[other][rival], rival, image, column);
      }
      Key key = column < winners ? order.key(image) : Key(to.fill);
      if (column < winners && (KEY_IS_BOOL || !order.is_invertible(image, image)))
        key = selection.source.row(other_number).key_at(place);
      to.put(at, key, column < winners ? origin + place : NO_INDEX);
    }
    if (HAS_SEGMENTS && k > SPAN)
      to.pad(SPAN + lane() % width, k, width);
  }
  __syncwarp();
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
    select_short(const __grid_constant__ Selection selection) {
  await_previous_kernel();
  const u64 rows = selection.row_count();
  NO_UNROLL
  for (u64 first = (u64(blockIdx.x) * WARPS + warp()) * WARP_ROWS; first < rows;
       first += u64(gridDim.x) * WARPS * WARP_ROWS) {
    const u64 turn = first + lane() / LANES, number = selection.row_number(min(turn, rows - 1));
    Row row = selection.source.row(number);
    // A later kernel takes a segment that is too long.
    row.len = row.len <= SPAN ? row.len : 0;
    const Group group(selection.order.whole(), row);
    if constexpr (TASK == TOP_K)
      take_top_k(selection, group, row, number, min(rows - first, u64(WARP_ROWS)));
    else
      take_ranks(selection, group, row, number, turn < rows && member() == 0);
    if (!selection.is_listed())
      break;
  }
}
