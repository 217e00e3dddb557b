// Finds where each row's top-p ends, with a team of blocks. It is the radix selection of `histogram.cuh` on sums of
// weights. A sample would not do, since a few items can have most of the weight.
#include "select/selector.cuh"
#include "select/weights.cuh"

struct TopP {
  Selection selection; // Its targets are each row's p.
  Sampling sampling;
  Parameter k;
  const Bound *cuts; // The end of each row's top k, or null.
};

struct Shared {
  Selector<FixedPoint> selector;
  ExtentReduction extent;
};

// The result is the leader's.
INLINE Bound find_bound(Shared &shared, const TopP &top, u32 number) {
  Selector<FixedPoint> &selector = shared.selector;
  const Order order = top.selection.order.whole();
  const Row row = top.selection.source.row(number);
  const Bound cut = top.cuts == nullptr ? Bound::all() : top.cuts[number];
  const double p = top.selection.targets.clamped(number, 0, 1);
  if (p == 1)
    return cut;
  auto within_cut = [&](auto items) {
    return [=](auto use) {
      items([&](Image image, Position place) {
        if (cut.admits(image, place))
          use(image, place);
      });
    };
  };
  auto aim = [&](u64 total) { return max(FixedPoint::goal(p, total), u64(1)) - 1; };

  // If the cut fits the list, one read is enough. Otherwise one finds the largest weight, and another the sums.
  const u32 room = top.sampling.room;
  const bool is_whole = IS_RESIDENT || row.len <= room;
  const bool fits = is_whole || (top.cuts != nullptr && top.k.clamped(number, 1, row.len) + MAX_WIDENING <= room);
  Window<u64> window = {{}, 0, row.len - 1, 0, row.len};
  Bracket bracket = {Bound::none(), cut};
  Image first = 0;
  if (!fits) {
    Extent own;
    selector.items_of(order, row)([&](Image image, Position) { own.add(image); });
    shared.extent.add(own);
    Cluster::sync();
    window.images = shared.extent.result<Cluster>();
    first = window.images.least;
    if (first == IMAGE_OF_ZERO)
      return Bound::after({first, 0});
    NO_UNROLL
    for (bool is_aimed = false; window.count + MAX_WIDENING > room; is_aimed = true)
      selector.histogram.narrow<Cluster>(window, within_cut(selector.items_of(order, row)), FixedPoint(first, row.len),
                                         [&](u64 total) { return is_aimed ? window.target : aim(total); });
    bracket = {window.start(), cut.admits(window.images.greatest, window.last_place) ? window.end() : cut};
  }
  Contents contents = {};
  if (!is_whole)
    contents = selector.collect<true>(order, row, bracket, room).contents;
  else if (Cluster::leads())
    contents = selector.read_whole(order, row);
  if (!Cluster::leads() || contents.count > room)
    return cut;

  if (fits)
    window.images = contents.images, first = contents.images.least;
  if (first == IMAGE_OF_ZERO)
    return Bound::after({first, 0});
  const FixedPoint weigh(first, row.len);
  const auto items = within_cut(selector.list.items(contents.count));
  if (fits)
    selector.histogram.narrow<Block>(window, items, weigh, aim);
  selector.narrow_list(window, items, weigh, [] { return false; });
  return Bound::after(selector.list.pick(window, items, weigh));
}

TEAM_KERNEL select_top_p(const __grid_constant__ TopP top) {
  Shared &shared = shared_memory<Shared>();
  shared.selector.start();
  await_previous_kernel();
  allow_next_kernel();
  const Bound bound = find_bound(shared, top, Cluster::number());
  if (Cluster::leads() && threadIdx.x == 0)
    bound.store(top.selection.to.bounds[Cluster::number()]);
  Cluster::finish_reads();
}
