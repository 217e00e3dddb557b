// What the kernels of a counting sort share.
//
// Keys of one or two bytes with nothing beside them need not move: count each bit pattern, then write that many. Only
// patterns that tie with each other, such as the two zeros, have an order to keep, and only those are copied.
#pragma once
#include "columns.cuh"

constexpr u32 PATTERNS = 1 << 8 * KEY_BYTES;
// A block counts the patterns of one slice, in shared memory, so each chunk of keys is read by one block per slice.
constexpr u32 SLICE_PATTERNS = PATTERNS / SLICES;
// The sets of patterns that tie: a float's zeros and its NaNs, or a bool's true bytes.
constexpr int TIES = 2;
constexpr int NO_TIE = TIES;
constexpr bool HAS_TIES = KEY_IS_FLOAT || KEY_IS_BOOL;

INLINE int tie_of(Key key) {
  if constexpr (KEY_IS_FLOAT)
    return (key & (SIGN_BIT - 1)) == 0 ? 0 : is_nan(key) ? 1 : NO_TIE;
  return KEY_IS_BOOL && key != 0 ? 0 : NO_TIE;
}

struct TieCounts {
  Position of[TIES];
};

struct CountingArgs {
  const Key *keys;
  Key *sorted;
  Key *tied;              // The keys of tie 0 in input order at the front, and those of tie 1 at the back.
  Position *counts;       // By pattern. Zero at the start.
  u32 *has_non_canonical; // Zero at the start. While it stays so, each tie has only its plain pattern.
  TieCounts *tie_counts;  // By chunk, then slice.
  // The patterns that occur, in sorted order, and where each one's keys end in the result. Past them, ends are `len`.
  Key *present;
  Position *ends;
  Position *tie_offsets; // Added to a position in the result, these give the position in `tied`.
  u64 len;
  u64 chunk_len;
  u32 chunks;
  u32 sign_flip; // The sign bit of a signed key.
  u32 descending;

  // The patterns in sorted order. Those that tie are neighbours.
  INLINE Key pattern(u32 rank) const {
    Key ascending = descending ? ~rank : rank;
    if constexpr (!KEY_IS_FLOAT)
      return ascending ^ sign_flip;
    // Flipping a float's bits would put the negative NaNs first. This rotates them to the end.
    Key flipped = ascending + (SIGN_BIT - 1 - KEY_INFINITY);
    return flipped & SIGN_BIT ? flipped ^ SIGN_BIT : ~flipped;
  }
};
