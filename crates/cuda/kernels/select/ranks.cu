// A kth or a quantile, by a team of blocks for each row and target. `selector.cuh` explains it.
#include "select/teams.cuh"

INLINE void select_rank(Selector<Counting> &selector, const Teams &teams) {
  const Selection &selection = teams.selection;
  const Shortlists &lists = teams.shortlists;
  const Order order = selection.order.whole();
  const u32 team = Cluster::number(), number = team / u32(selection.count), target = team % u32(selection.count);
  const bool writes = Cluster::leads() && threadIdx.x == 0;
  Row row = agreed_row(selection.source, number);
  const Position len = row.len;

  Extent images = {0, LAST_IMAGE};
  Tally tally = HAS_SHORTLISTS ? lists.tallies[team] : Tally{};
  if (len == 0 || (HAS_SHORTLISTS && selection.is_settled(len, tally.nans))) {
    if (writes && TASK == QUANTILE)
      selection.finish_with_nan(number, target);
    else if (writes)
      Bound::none().store(selection.to.bounds[number]);
    return;
  } else if (HAS_SHORTLISTS && lists.has(team, selection.neighbours(number, target, len, tally.nans))) {
    row = lists.row(team), images = {lists.brackets[team].low.image, lists.brackets[team].high.image};
  } else {
    tally.below = 0;
  }

  auto wanted = [&](Position nans) {
    Neighbours wanted = selection.neighbours(number, target, len, HAS_SHORTLISTS ? tally.nans : nans);
    wanted.lower -= tally.below, wanted.upper -= tally.below;
    return wanted;
  };
  auto is_settled = [&](Position nans) { return !HAS_SHORTLISTS && selection.is_settled(len, nans); };
  const Candidates candidates = selector.find_candidates<true>(order, row, images, teams.sampling, wanted, is_settled);
  if (!Cluster::leads())
    return;
  if (is_settled(candidates.nans)) {
    if (writes)
      selection.finish_with_nan(number, target);
    return;
  }

  const Neighbours positions = wanted(candidates.nans);
  Window<Position> window = selector.window_of(candidates, row, positions.lower);
  const auto items = selector.list.items(candidates.contents.count);
  selector.narrow_list(window, items, {}, [] { return false; });
  const Tag lower = selector.list.pick(window, items, Counting{});
  Tag upper = lower;
  if (TASK == QUANTILE && positions.upper != positions.lower) {
    const bool is_listed = positions.upper - candidates.below < candidates.contents.count;
    upper = is_listed ? selector.first_after<Block>(Bound::after(lower), items) : candidates.successor;
  }
  auto found = [&](Tag tag) { return Found{row.key(order, tag.image, tag.place), row.index(tag.place)}; };
  if (writes && TASK == KTH && selection.to.bounds != nullptr)
    Bound::after({lower.image, Position(row.index(lower.place))}).store(selection.to.bounds[number]);
  else if (writes)
    selection.finish(number, target, found(lower), found(upper), positions.fraction);
}

TEAM_KERNEL select_ranks(const __grid_constant__ Teams teams) {
  Selector<Counting> &selector = shared_memory<Selector<Counting>>();
  selector.start();
  await_previous_kernel();
  allow_next_kernel();
  select_rank(selector, teams);
  Cluster::finish_reads();
}
