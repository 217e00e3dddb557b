// Takes many kths or quantiles from rows that have been sorted.
#include "select/selection.cuh"

struct Pick {
  Selection selection;
  const Position *origins; // The sort's indices, or null.
};

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) select_pick(const __grid_constant__ Pick pick) {
  const Selection &selection = pick.selection;
  await_previous_kernel();
  const u64 at = u64(blockIdx.x) * THREADS + threadIdx.x, number = at % selection.rows, target = at / selection.rows;
  if (target >= selection.count)
    return;
  const Row row = selection.source.row(number);
  Position numbers = row.len;
  if (COUNTS_NANS && is_nan(row[row.len - 1])) {
    for (Position low = 0; low < numbers;) {
      const Position middle = low + (numbers - low) / 2;
      if (is_nan(row[middle]))
        numbers = middle;
      else
        low = middle + 1;
    }
  }
  const Neighbours wanted = selection.neighbours(number, target, row.len, row.len - numbers);
  auto found = [&](Position position) {
    return Found{row[position], pick.origins == nullptr ? 0 : pick.origins[number * row.len + position]};
  };
  selection.finish(number, target, found(wanted.lower), found(wanted.upper), wanted.fraction);
}
