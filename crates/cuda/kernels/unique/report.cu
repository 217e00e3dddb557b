// Tells a waiting host how many groups there are, or what has been decided. Rust's `unique/report.rs` reads it.
#include "slices/groups.cuh"

struct Report {
  const State *state;
  u32 *mailbox;
  u32 is_of_length;
};

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) unique_report(const Report report) {
  await_previous_kernel();
  const State &state = *report.state;
  const u32 progress = u32(state.method) << 2 | (state.inversions != 0) << 1 | (state.keys_are_prefixes != 0);
  if (is_first_thread())
    *report.mailbox = report.is_of_length ? state.groups : progress;
}
