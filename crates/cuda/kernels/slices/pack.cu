// Makes a round's keys. The first round's are a slice's leading bits, and a later one's its tie and its next bits.
#include "slices/slices.cuh"

// The part of a column that goes into a key.
struct Field {
  Column column;
  u64 least, mask, weight;
  u32 dropped_bits, radix;
};

struct Layout {
  Field fields[64];
  u32 count, end_bit, first_column;

  // Takes up to `room` bits from `first_bit` on, with a thread for each column. Ends with a barrier.
  INLINE void plan(const GroupArgs &args, u32 first_bit, u32 room) {
    __shared__ BlockScan<u32> scans[2];
    const Slices &slices = args.slices;
    ColumnRange &range = slices.ranges[threadIdx.x];
    const bool varies = threadIdx.x < slices.measured && range.varying != 0;
    const u64 least = varies ? ~range.inverted_least : 0;
    const u32 constant_bits = varies ? lowest_bit(range.varying) : 0;
    const u32 bits = varies ? bit_length((range.greatest - least) >> constant_bits) : 0;
    if (threadIdx.x == 0)
      first_column = slices.round == 0 && args.state->whole_columns > 0 ? args.state->whole_columns : slices.measured;
    const Prefix<u32> start = scans[0].sum(bits);
    const u32 end = min(start.total, first_bit + room), own_end = start.before + bits;
    const u32 from = max(start.before, first_bit), to = min(own_end, end);
    const Prefix<u32> number = scans[1].sum(from < to);
    if (from < to) {
      const u32 radix = ((range.greatest - least) >> constant_bits) + 1;
      const u64 mask = ~0ull >> (64 - (to - from));
      fields[number.before] = {column_of(args, threadIdx.x), least, mask, 1ull << (end - to),
                               constant_bits + own_end - to, radix};
      if (blockIdx.x == 0) {
        range.mask = mask;
        range.constant_bits = constant_bits;
        range.lower_bits = end - to;
      }
    }
    if (start.before <= end && end < own_end)
      first_column = threadIdx.x;
    if (threadIdx.x == 0) {
      count = number.total;
      end_bit = end;
    }
    __syncthreads();
    if (start.total < 32 && slices.measured == slices.width && from < to)
      close_gaps(number.before, range);
    __syncthreads();
  }

  // Short keys may get a direct table, which should have no slots for what lies between a range and its power of two.
  INLINE void close_gaps(u32 own, ColumnRange &range) {
    u32 weight = 1;
    for (u32 later = own + 1; later < count; later++)
      weight *= fields[later].radix;
    fields[own].weight = weight;
    if (blockIdx.x == 0) {
      range.weight = weight;
      range.radix = fields[own].radix;
    }
  }

  INLINE void add_fields(u64 (&keys)[ITEMS], const Position (&rows)[ITEMS]) const {
    UNROLL_BY(2)
    for (u32 index = 0; index < count; index++) {
      const Field &field = fields[index];
      Image items[ITEMS];
      field.column.load(items, rows);
      UNROLL
      for (int i = 0; i < ITEMS; i++)
        keys[i] +=
            ((field.column.image(items[i]) - Image(field.least)) >> field.dropped_bits & field.mask) * field.weight;
    }
  }
};

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) slices_pack(const GroupArgs args) {
  __shared__ Layout layout;
  State &state = *args.state;
  const Slices &slices = args.slices;
  const u32 round = slices.round;
  if (!args.begin() || (round > 0 && state.inversions <= slices.max_merged))
    return;
  const u32 first_bit = round == 0 ? 0 : state.bits_taken[round - 1];
  // One bit is kept for the tie's number even if there is only one, so that shifting it is defined.
  layout.plan(args, first_bit, round == 0 ? 64 : 64 - bit_length((state.groups - 1) | 1));
  if (round > 0 && layout.count == 0)
    return;
  if (is_first_thread()) {
    state.bits_taken[round] = layout.end_bit;
    state.first_column = layout.first_column;
    if (round == 0)
      state.keys_are_prefixes = layout.first_column < slices.width;
    else
      state.sorts[round].set(args.len);
  }

  NO_UNROLL
  for (u64 tile = u64(blockIdx.x) * CAPACITY; tile < args.len; tile += u64(gridDim.x) * CAPACITY) {
    Position rows[ITEMS];
    u64 keys[ITEMS] = {};
    UNROLL
    for (int i = 0; i < ITEMS; i++) {
      const u64 at = min(tile + threadIdx.x + i * THREADS, args.len - 1);
      rows[i] = at;
      if (round > 0) {
        // A slice that ties with none can take any bits, and the first slice's are at hand.
        const bool is_alone = (args.groups.counted[at / 32].marks >> at % 32 & 3) == 3;
        rows[i] = is_alone ? 0 : args.positions[at];
        keys[i] = u64(args.groups.around(at)) << (layout.end_bit - first_bit);
      }
    }
    layout.add_fields(keys, rows);
    UNROLL
    for (int i = 0; i < ITEMS; i++)
      if (const u64 at = tile + threadIdx.x + i * THREADS; at < args.len)
        static_cast<u64 *>(args.keys)[at] = keys[i];
  }
}
