// How a level's tiles hold 64-bit integers. Ids, counts and offsets seldom span more than 32 bits, and then only their
// low words travel. Those fill the first half of the tile's own memory, so that a sort in place still works.
// With indices, that gains 1.15× on 2^26 keys.
#pragma once
#include "columns.cuh"

constexpr bool NARROWS_KEYS = KEY_BYTES == 8 && !KEY_IS_FLOAT;

enum class Width : u8 {
  WHOLE,
  LOW,   // Every key is less than 2^32 above a base.
  SPLIT, // So is the sample. What it missed is in the first and last bucket, whose high words follow all the low ones.
};

INLINE u32 high_word(u32 low, u64 base) { return u32(base >> 32) + (low < u32(base)); }
INLINE Key joined(u32 high, u32 low) { return u64(high) << 32 | low; }
INLINE Key widened(u32 low, u64 base) { return joined(high_word(low, base), low); }

// The keys' words, in consecutive tiles that are not WHOLE.
struct Words {
  const Key *keys;
  Position first; // Where one of the tiles starts, at or before any that is read.
  u32 tile_len;
  u64 tile_reciprocal;

  INLINE u32 low(Position at) const { return *address(at); }
  // The last tile stops at `end`.
  INLINE u32 high(Position at, Position end) const {
    return address(at)[min(end - tile_start(at), Position(tile_len))];
  }

private:
  INLINE Position tile_start(Position at) const {
    return first + Position(__umul64hi(at - first, tile_reciprocal)) * tile_len;
  }
  INLINE const u32 *address(Position at) const { return reinterpret_cast<const u32 *>(keys) + tile_start(at) + at; }
};
