// Sorting slices: the rows of a matrix, or with IS_MIXED, those of a lexsort's columns.
//
// `measure` finds the bits that each column needs. Strung together they make one long number for each slice, of which
// `pack` takes the first 64 bits as a key to sort by. `compare` then looks at neighbours whose keys tie. If many are
// out of order, another round sorts by the tie's number and the next bits. Whatever is left, `untie` sorts by
// comparison.
#pragma once
#include "slices/groups.cuh"

struct ColumnRange {
  u64 inverted_least, greatest;
  u64 varying; // The bits in which any image differs from the first row's.
  // How the first round's keys hold it, if they hold whole slices.
  u64 mask;
  u32 constant_bits, lower_bits;
  u32 weight, radix; // Unless these are 0, it is a digit in a mixed radix instead.

  INLINE u64 image_in(u64 key) const {
    const u64 digit = radix != 0 ? u32(key) / weight % radix : key >> lower_bits & mask;
    return ~inverted_least + (digit << constant_bits);
  }
};

struct Column {
  const u8 *address;
  long long stride;
  u64 flip;
  u64 infinity; // It is 0 unless the items are floats.
  u32 bytes, is_bool;

  // The items' own bits.
  template <int COUNT> INLINE void load(Image (&items)[COUNT], const Position (&rows)[COUNT]) const {
    if (!IS_MIXED || bytes == 8)
      load_as<Key>(items, rows);
    else if (bytes == 4)
      load_as<u32>(items, rows);
    else if (bytes == 2)
      load_as<u16>(items, rows);
    else
      load_as<u8>(items, rows);
  }

  // `Order::image`, where the type may be known only now.
  INLINE Image image(Image bits) const {
    if constexpr (!IS_MIXED)
      return Order{flip}.whole().image(bits);
    const Image sign = Image(1) << (8 * bytes - 1), all = sign | (sign - 1);
    if (is_bool)
      bits = bits != 0;
    if (infinity != 0)
      bits = (bits & (sign - 1)) > infinity ? all : bits > sign ? ~bits : bits | sign;
    return (bits ^ flip) & all;
  }

private:
  template <class T, int COUNT> INLINE void load_as(Image (&items)[COUNT], const Position (&rows)[COUNT]) const {
    UNROLL
    for (int i = 0; i < COUNT; i++)
      items[i] = __ldg(reinterpret_cast<const T *>(address + (long long)rows[i] * stride));
  }
};

INLINE Column column_of(const GroupArgs &args, u64 index) {
  const Slices &slices = args.slices;
  if constexpr (IS_MIXED)
    return slices.columns[index];
  return {slices.address + (long long)index * slices.column_stride, slices.row_stride, slices.flip};
}
