// Writes each group's slice to the values: unpacked from its key if that can be, and else copied from the input.
#include "slices/slices.cuh"

struct Gather {
  GroupArgs args;
  u8 *values;
  u64 trailing;    // The items behind the axis.
  u32 has_vectors; // Those are contiguous, and whole aligned vectors in the input and in the values.
};

// Writes `piece_of(source, column)` for each piece of the values. Dividing narrow indices takes a fraction of the time.
template <class Piece, class Index, class PieceOf> INLINE void write_pieces(const Gather &gather, PieceOf piece_of) {
  struct Loaded {
    Piece piece;
    bool is_wanted;
  };
  constexpr u32 PIECE_LEN = sizeof(Piece) / sizeof(Key);
  const Results &results = gather.args.results;
  const u64 groups = gather.args.state->groups;
  const Index size = results.size, line_len = gather.trailing / PIECE_LEN;
  Key fills[PIECE_LEN];
  UNROLL
  for (Key &item : fills)
    item = results.fill;
  Piece fill;
  memcpy(&fill, fills, sizeof(fill));

  auto load = [&](Index index) -> Loaded {
    const Index line = index / line_len, leading = line / size, rank = line - leading * size;
    if (rank >= groups)
      return {fill, results.pads != 0};
    return {piece_of(results.sources[rank], u64(leading * line_len + (index - line * line_len)) * PIECE_LEN), true};
  };
  for_each_in_grid(gather.args.slices.width / PIECE_LEN * size, load, [&](u64 index, const Loaded &loaded) {
    if (loaded.is_wanted)
      reinterpret_cast<Piece *>(gather.values)[index] = loaded.piece;
  });
}

template <class Piece, class Index> INLINE void copy_pieces(const Gather &gather) {
  write_pieces<Piece, Index>(gather, [&](long long row, u64 index) {
    const Column column = column_of(gather.args, index);
    return *reinterpret_cast<const Piece *>(column.address + row * column.stride);
  });
}

template <class Index> INLINE void write_values(const Gather &gather) {
  const Slices &slices = gather.args.slices;
  if (!KEY_IS_FLOAT && gather.args.unpacks()) {
    write_pieces<Key, Index>(
        gather, [&](u64 key, u64 column) { return Key(slices.ranges[column].image_in(key) ^ slices.flip); });
  } else if (gather.has_vectors) {
    copy_pieces<uint4, Index>(gather);
  } else {
    copy_pieces<Key, Index>(gather);
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) slices_gather(const __grid_constant__ Gather gather) {
  if (!gather.args.begin() || (gather.args.unpacks() && gather.args.results.unpacked != nullptr))
    return;
  if (gather.args.slices.width * gather.args.results.size >> 32 == 0)
    write_values<u32>(gather);
  else
    write_values<u64>(gather);
}
