// The argument of the kernels that sort short inputs. Rust's `sort/enumerate.rs` mirrors the layout.
#pragma once
#include "columns.cuh"

// A column whose destination is null is left out.
struct Move {
  Order order;
  Columns from, to;
  u32 len;
};
