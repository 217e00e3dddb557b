// Each team finds the bracket of one shortlist. `shortlist.cuh` explains it.
#include "select/teams.cuh"

TEAM_KERNEL select_bracket(const __grid_constant__ Teams teams) {
  Selector<Counting> &selector = shared_memory<Selector<Counting>>();
  const Selection &selection = teams.selection;
  selector.start();
  await_previous_kernel();
  const u32 team = Cluster::number(), number = team / selection.per_row(), target = team % selection.per_row();
  // This saves the filter a launch to clear its memory.
  for (u64 at = Cluster::rank() * THREADS + threadIdx.x; at < teams.shortlists.strips.per_row; at += CLUSTER * THREADS)
    (*teams.shortlists.strips.chain(team).statuses)[at] = 0;
  if (blockIdx.x == 0 && threadIdx.x == 0)
    *teams.shortlists.strips.look_back.tickets = 0;
  const Row row = agreed_row(selection.source, number);
  auto wanted = [&](Position nans) { return selection.neighbours(number, target, row.len, nans); };
  Bracket bracket = {Bound::none(), Bound::all()};
  if (row.len > teams.shortlists.room)
    bracket = selector.sample<Cluster, TASK != TOP_K>(selection.order.whole(), row, teams.sampling, team, wanted);
  if (Cluster::leads() && threadIdx.x == 0)
    teams.shortlists.brackets[team] = bracket, teams.shortlists.tallies[team] = {};
  Cluster::finish_reads();
}
