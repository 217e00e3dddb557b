// How lines are cut into runs, which the network sorts and one kernel then merges.
//
// The merge's work grows with the square of a line's length. But for a few tens of thousands of items, these two
// launches take less time than a sample sort's five.
#pragma once
#include "lines.cuh"

// A line of up to this length is not cut or sorted first. Every run is longer, so each holds a multiple of it.
constexpr u32 MAX_COUNTED_LEN = 128;

// Runs of one length, but for the last, which is a little shorter.
struct Runs {
  Range line;
  u32 count, len;

  INLINE Runs(Range line, u32 longest)
      : line(line), count(divide_up<u32>(line.len, longest)), len(divide_up<u32>(line.len, count)) {}

  INLINE u32 index_of(Position position) const { return u32(position - line.start) / len; }
  INLINE Range operator[](u32 index) const { return {line.start + index * len, min(len, u32(line.len) - index * len)}; }
};
