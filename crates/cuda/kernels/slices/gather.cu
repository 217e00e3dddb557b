// Copies each group's first slice to the values, in the widest pieces that the layouts allow.
#include "unique/unique.cuh"

// The values are `leading` by `size` by `trailing` pieces.
struct Gather {
  const u8 *address;
  long long row_stride, leading_stride, trailing_stride;
  u8 *values;
  const Position *firsts;
  const u64 *groups;
  u64 leading, size, trailing;
  u64 fill; // Repeated to this width.
  u32 pads, piece_bytes;
};

// Dividing narrow indices takes a fraction of the time.
template <class Piece, class Index> INLINE void copy_pieces(const Gather &gather) {
  struct Loaded {
    Piece piece;
    bool is_wanted;
  };
  const u64 groups = *gather.groups, fills[] = {gather.fill, gather.fill};
  Piece fill;
  memcpy(&fill, fills, sizeof(fill));
  auto load = [&](Index index) -> Loaded {
    const Index line = index / Index(gather.trailing), leading = line / Index(gather.size);
    const Index trailing = index - line * Index(gather.trailing), rank = line - leading * Index(gather.size);
    if (rank >= groups)
      return {fill, gather.pads != 0};
    const long long offset = (long long)gather.firsts[rank] * gather.row_stride +
                             (long long)leading * gather.leading_stride + (long long)trailing * gather.trailing_stride;
    return {*reinterpret_cast<const Piece *>(gather.address + offset), true};
  };
  for_each_in_grid(gather.leading * gather.size * gather.trailing, load, [&](u64 index, const Loaded &loaded) {
    if (loaded.is_wanted)
      reinterpret_cast<Piece *>(gather.values)[index] = loaded.piece;
  });
}

template <class Index> INLINE void copy_all(const Gather &gather) {
  switch (gather.piece_bytes) {
  case 1:
    return copy_pieces<u8, Index>(gather);
  case 2:
    return copy_pieces<u16, Index>(gather);
  case 4:
    return copy_pieces<u32, Index>(gather);
  case 8:
    return copy_pieces<u64, Index>(gather);
  default:
    return copy_pieces<uint4, Index>(gather);
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) gather(const Gather gather) {
  await_previous_kernel();
  if (gather.leading * gather.size * gather.trailing >> 32 == 0)
    copy_all<u32>(gather);
  else
    copy_all<u64>(gather);
}
