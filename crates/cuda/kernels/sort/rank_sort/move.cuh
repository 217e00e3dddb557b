// The argument of the kernels that sort short inputs.
#pragma once
#include "columns.cuh"

// A column whose destination is null is left out.
struct Move {
  Order order;
  Columns from, to;
  u32 len;
  u32 kept; // The first of the sorted items, which are all that a top-k writes.
};
