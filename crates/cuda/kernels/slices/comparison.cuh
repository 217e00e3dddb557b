// Compares whole slices. Narrow ones take a thread each, and wide ones a warp.
#pragma once
#include "slices/slices.cuh"

enum class Verdict : u32 { EQUAL, EQUAL_WITH_NAN, LESS, GREATER };

template <int TEAM> struct Comparison {
  const GroupArgs &args;
  u64 first_column;

  // All the lanes of a team pass the same rows.
  INLINE Verdict operator()(Position left, Position right) const {
    // Columns of their own arrays cost a sector each, so those are read only as they are needed.
    constexpr int BATCH = IS_MIXED ? 1 : 4;
    const u64 width = args.slices.width;
    bool has_nan = false;
    NO_UNROLL
    for (u64 first = first_column; first < width; first += BATCH * TEAM) {
      Column columns[BATCH];
      Image items[BATCH][2];
      UNROLL
      for (int i = 0; i < BATCH; i++) {
        columns[i] = column_of(args, min(first + i * TEAM + lane() % TEAM, width - 1));
        columns[i].load(items[i], {left, right});
      }
      UNROLL
      for (int i = 0; i < BATCH; i++) {
        const Image ours = columns[i].image(items[i][0]), theirs = columns[i].image(items[i][1]);
        has_nan |= KEY_IS_FLOAT && is_nan(items[i][0]);
        if (const u32 differing = votes(ours != theirs); differing != 0)
          return votes(ours < theirs) >> lowest_bit(differing) & 1 ? Verdict::LESS : Verdict::GREATER;
      }
    }
    return votes(has_nan) != 0 ? Verdict::EQUAL_WITH_NAN : Verdict::EQUAL;
  }

private:
  static INLINE u32 votes(bool vote) { return TEAM == 1 ? vote : __ballot_sync(ALL_LANES, vote); }
};

// Returns `work(comparison, task)` in the lanes that have a task. The whole warp calls it.
template <class Task, class Work>
INLINE auto perform(const GroupArgs &args, u64 first_column, bool has_task, Task task, Work work) {
  decltype(work(Comparison<1>{args}, task)) result = {};
  if (!args.slices.compares_by_warp)
    return has_task ? work(Comparison<1>{args, first_column}, task) : result;
  for (u32 owners = __ballot_sync(ALL_LANES, has_task); owners != 0; owners &= owners - 1) {
    const u32 owner = lowest_bit(owners);
    Task theirs = task;
    UNROLL
    for (int i = 0; i < sizeof(Task) / sizeof(Position); i++)
      reinterpret_cast<Position *>(&theirs)[i] = __shfl_sync(ALL_LANES, reinterpret_cast<Position *>(&task)[i], owner);
    const auto outcome = work(Comparison<32>{args, first_column}, theirs);
    if (lane() == owner)
      result = outcome;
  }
  return result;
}
