// Writes top-p's mask from each row's bound. A warp takes a piece of one row.
#include "select/selection.cuh"

struct Mask {
  Selection selection;
  const Bound *bounds;
  u64 pieces; // Of each row.
};

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) select_mask(const __grid_constant__ Mask mask) {
  const Selection &selection = mask.selection;
  const u64 piece = u64(blockIdx.x) * WARPS + warp(), number = piece / mask.pieces;
  await_previous_kernel();
  if (number >= selection.rows)
    return;
  const Row row = selection.source.row(number);
  const Position first = piece % mask.pieces * (32 * ITEMS) + lane();
  const Bound bound = mask.bounds[number];
  Key keys[ITEMS] = {};
  UNROLL
  for (int i = 0; i < ITEMS; i++)
    if (first + 32 * i < row.len)
      keys[i] = IS_STRIDED ? row[first + 32 * i] : (row.keys() + first)[32 * i];
  u8 *to = selection.to.values + number * row.len + first;
  UNROLL
  for (int i = 0; i < ITEMS; i++)
    if (first + 32 * i < row.len)
      to[32 * i] = bound.admits(image_of(selection.order, as_selected(keys[i])), first + 32 * i);
}
