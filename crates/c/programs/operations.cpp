// Each function and each option, on inputs whose answers can be seen by eye. The Rust suite tests the operations
// themselves, so these show that the header and the library agree.
#include "arena.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

using Floats = std::vector<float>;
using Doubles = std::vector<double>;
using Ints = std::vector<int32_t>;
using Longs = std::vector<int64_t>;
using Bools = std::vector<Bool>;

static void sorts(Arena &a) {
  DLTensor *keys = a.input(Floats{3, 1, 3, 0, 5, 4}, {2, 3}), *sorted = a.output<float>({2, 3}),
           *order = a.output<int64_t>({2, 3});
  a.call(ordina_sort, keys, -1, sorted, order, nullptr);
  CHECK(a.read<float>(sorted) == (Floats{1, 3, 3, 0, 4, 5}) && a.read<int64_t>(order) == (Longs{1, 0, 2, 0, 2, 1}));
  auto options = defaults<ordina_sort_options>();
  options.descending = true;
  a.call(ordina_sort, keys, 0, nullptr, order, &options);
  CHECK(a.read<int64_t>(order) == (Longs{0, 1, 1, 1, 0, 0}));
  DLTensor *flat = a.output<float>({6});
  a.call(ordina_sort, keys, ORDINA_FLATTEN, flat, nullptr, nullptr);
  CHECK(a.read<float>(flat) == (Floats{0, 1, 3, 3, 4, 5}));

  // Every other key, backwards from the last, in place.
  DLTensor view = *keys;
  view.ndim = 1, view.shape = a.keep({3}), view.strides = a.keep({-2}), view.byte_offset = 5 * sizeof(float);
  a.call(ordina_sort, &view, 0, &view, nullptr, nullptr);
  CHECK(a.read<float>(keys) == (Floats{3, 4, 3, 1, 5, 0}));

  struct Wide {
    int64_t first, second;
  };
  DLTensor *ids = a.input(Ints{0x21, 0x13, 0x12}), *values = a.input(std::vector<Wide>{{1, 2}, {3, 4}, {5, 6}});
  options = defaults<ordina_sort_options>();
  options.has_bits = true, options.begin_bit = 4, options.end_bit = 8;
  a.call(ordina_sort_pairs, ids, values, 0, ids, values, &options);
  CHECK(a.read<int32_t>(ids) == (Ints{0x13, 0x12, 0x21}) && a.read<Wide>(values)[2].second == 2);

  DLTensor empty = *a.output<float>({0});
  empty.data = nullptr;
  a.call(ordina_sort, &empty, 0, &empty, nullptr, nullptr);
}

static void segments_and_lexsort(Arena &a) {
  DLTensor *keys = a.input(Ints{9, 2, 1, 5, 4, 0}), *offsets = a.input(Longs{1, 3, 3, 5});
  DLTensor *sorted = a.output<int32_t>({6}), *order = a.output<int32_t>({6});
  a.call(ordina_segmented_sort, keys, offsets, sorted, order, nullptr);
  CHECK(a.read<int32_t>(sorted) == (Ints{9, 1, 2, 4, 5, 0}) && a.read<int32_t>(order) == (Ints{0, 2, 1, 4, 3, 5}));
  auto options = defaults<ordina_sort_options>();
  options.unchecked = true;
  a.call(ordina_segmented_sort_pairs, keys, keys, offsets, nullptr, order, &options);
  CHECK(a.read<int32_t>(order) == a.read<int32_t>(sorted));

  const DLTensor columns[] = {*keys, *a.input(Floats{1, 0, 1, 0, 1, 0})};
  const bool descending[] = {false, true};
  a.call(ordina_lexsort, columns, descending, 2, order);
  CHECK(a.read<int32_t>(order) == (Ints{2, 4, 0, 5, 1, 3}));
  a.call(ordina_lexsort, columns, nullptr, 2, order);
  CHECK(a.read<int32_t>(order) == (Ints{5, 1, 3, 2, 4, 0}));
}

static void top_k(Arena &a) {
  DLTensor *keys = a.input(Floats{3, 8, 3, 3, 8}), *values = a.output<float>({3}), *indices = a.output<int32_t>({3});
  auto indices_with = [&](auto change) {
    auto options = defaults<ordina_topk_options>();
    change(options);
    a.call(ordina_topk, keys, 3, 0, values, indices, &options);
    return a.read<int32_t>(indices);
  };
  const float fill = -7;
  CHECK(indices_with([](auto &) {}) == (Ints{1, 4, 0}));
  CHECK(indices_with([](auto &options) { options.smallest = true; }) == (Ints{0, 2, 3}));
  CHECK(indices_with([](auto &options) { options.unsorted = true; }) == (Ints{0, 1, 4}));
  CHECK(indices_with([&](auto &options) { options.lengths = a.input(Ints{2}, {}), options.fill_value = &fill; }) ==
        (Ints{1, 0, -1}));
  CHECK(a.read<float>(values) == (Floats{8, 3, -7}));

  values = a.output<float>({2, 2}), indices = a.output<int32_t>({2, 2});
  a.call(ordina_segmented_topk, keys, a.input(Ints{0, 1, 5}), 2, values, indices, nullptr);
  CHECK(a.read<float>(values) == (Floats{3, 0, 8, 8}) && a.read<int32_t>(indices) == (Ints{0, -1, 1, 4}));
}

static void top_p(Arena &a) {
  DLTensor *weights = a.input(Floats{1, 1, 1, 1}, {1, 4}), *mask = a.output<Bool>({1, 4});
  auto options = defaults<ordina_top_p_options>();
  a.call(ordina_top_p, weights, 0.5, mask, &options);
  CHECK(a.read<Bool>(mask) == (Bools{YES, YES, NO, NO}));
  options.k = 3;
  a.call(ordina_top_p, weights, 1, mask, &options);
  CHECK(a.read<Bool>(mask) == (Bools{YES, YES, YES, NO}));
  options.p_tensor = a.input(Floats{0.5}), options.k_tensor = a.input(Ints{2});
  a.call(ordina_top_p, weights, 1, mask, &options);
  CHECK(a.read<Bool>(mask) == (Bools{YES, NO, NO, NO}));
}

static void ranks_and_searches(Arena &a) {
  DLTensor *keys = a.input(Floats{4, 1, 2, 9, NAN, 7}, {2, 3}), *values = a.output<float>({2, 2}),
           *indices = a.output<int64_t>({2, 2});
  const size_t positions[] = {0, 1};
  a.call(ordina_kth, keys, positions, 2, 1, values, indices, nullptr);
  CHECK(a.read<float>(values) == (Floats{1, 7, 2, 9}) && a.read<int64_t>(indices) == (Longs{1, 2, 2, 0}));
  auto kth = defaults<ordina_kth_options>();
  kth.descending = true, kth.k_tensor = a.input(Ints{2, 1});
  a.call(ordina_kth, keys, nullptr, 0, 1, values, indices, &kth);
  CHECK(a.read<float>(values) == (Floats{1, 7, 2, 9}));

  const double q = 0.25;
  const int32_t axis = 1;
  auto options = defaults<ordina_quantile_options>();
  options.ignore_nan = true, options.axes = &axis, options.axis_count = 1;
  DLTensor *results = a.output<double>({2});
  const Doubles expected[] = {{1.5, 7.5}, {1, 7}, {2, 9}, {1, 7}, {1.5, 8}};
  for (const int method : {ORDINA_LINEAR, ORDINA_LOWER, ORDINA_HIGHER, ORDINA_NEAREST, ORDINA_MIDPOINT}) {
    options.method = method;
    a.call(ordina_quantile, keys, &q, 1, results, &options);
    CHECK(a.read<double>(results) == expected[method]);
  }
  options.q_tensor = a.input(Doubles{1});
  a.call(ordina_quantile, keys, nullptr, 0, results, &options);
  CHECK(a.read<double>(results) == (Doubles{4, 9}));
  DLTensor *median = a.output<float>({});
  a.call(ordina_median, a.input(Floats{4, 1, 2, 9}), median, nullptr);
  CHECK(a.read<float>(median)[0] == 3);

  DLTensor *found = a.output<uint32_t>({1}), *four = a.input(Ints{4});
  a.call(ordina_searchsorted, a.input(Ints{1, 4, 4, 9}), four, found, nullptr);
  CHECK(a.read<uint32_t>(found)[0] == 1);
  auto search = defaults<ordina_searchsorted_options>();
  search.right = search.descending = true;
  a.call(ordina_searchsorted, a.input(Ints{9, 9, 4, 4, 1}), four, found, &search);
  CHECK(a.read<uint32_t>(found)[0] == 4);
}

static void partitions(Arena &a) {
  DLTensor *items = a.input(Ints{5, 1, 9, 1, 5, 1, 9}), *values = a.output<int32_t>({7});
  DLTensor *counts = a.output<int64_t>({3}), *indices = a.output<int64_t>({7});
  const int32_t bound = 5;
  auto first = defaults<ordina_predicate>(), second = first;
  first.bound = &bound, second.tensor = a.input(Bools{NO, NO, NO, NO, NO, NO, YES});
  const std::pair<int, int64_t> passing[] = {{ORDINA_LESS_OR_EQUAL, 5},    {ORDINA_GREATER, 2},
                                             {ORDINA_GREATER_OR_EQUAL, 4}, {ORDINA_EQUAL, 2},
                                             {ORDINA_NOT_EQUAL, 5},        {ORDINA_LESS, 3}};
  for (const auto &[test, count] : passing) {
    first.test = test;
    a.call(ordina_partition3, items, &first, &second, values, counts, indices);
    CHECK(a.read<int64_t>(counts)[0] == count);
  }
  CHECK(a.read<int64_t>(indices) == (Longs{1, 3, 5, 6, 0, 2, 4}));
  first.bound = nullptr, first.tensor = a.input(Ints{9}, {});
  a.call(ordina_partition3, items, &first, &second, values, counts, nullptr);
  CHECK(a.read<int32_t>(values) == (Ints{5, 1, 1, 5, 1, 9, 9}) && a.read<int64_t>(counts) == (Longs{5, 1, 1}));

  struct Point {
    float x, y, z;
  };
  DLTensor *points = a.output<Point>({2});
  second.tensor = a.input(Bools{NO, YES});
  a.call(ordina_partition3, a.input(std::vector<Point>{{1, 2, 3}, {4, 5, 6}}), &second, &second, points, counts,
         nullptr);
  CHECK(a.read<Point>(points)[0].z == 6 && a.read<Point>(points)[1].x == 1);
}

static void uniques(Arena &a) {
  DLTensor *items = a.input(Floats{7, 2, 7, 2, 2, 3}), *values = a.output<float>({4}), *length = a.output<int32_t>({});
  const float fill = -1;
  auto options = defaults<ordina_unique_options>();
  options.fill_value = &fill, options.index = a.output<int32_t>({4}), options.inverse = a.output<int32_t>({6}),
  options.counts = a.output<int32_t>({4});
  a.call(ordina_unique, items, values, length, &options);
  CHECK(a.read<float>(values) == (Floats{2, 3, 7, -1}) && a.read<int32_t>(length)[0] == 3);
  CHECK(a.read<int32_t>(options.index) == (Ints{1, 5, 0, 0}) && a.read<int32_t>(options.counts) == (Ints{3, 1, 2, 0}));
  CHECK(a.read<int32_t>(options.inverse) == (Ints{2, 0, 2, 0, 0, 1}));
  options.unsorted = true;
  a.call(ordina_unique, items, values, length, &options);
  CHECK(a.read<float>(values) == (Floats{7, 2, 3, -1}));
  a.call(ordina_unique_consecutive, items, values, length, nullptr);
  CHECK(a.read<float>(values) == (Floats{7, 2, 7, 2}) && a.read<int32_t>(length)[0] == 5);

  options = defaults<ordina_unique_options>();
  options.distinct_nans = true;
  a.call(ordina_unique, a.input(Floats{NAN, NAN}), values, length, &options);
  CHECK(a.read<int32_t>(length)[0] == 2);
  options.has_axis = true, options.axis = 1, values = a.output<float>({2, 2});
  a.call(ordina_unique, a.input(Floats{7, 2, 7, 1, 5, 1}, {2, 3}), values, length, &options);
  CHECK(a.read<float>(values) == (Floats{2, 7, 5, 1}));
}

static void permutations(Arena &a) {
  // Python gives the same for these seeds, in every release.
  const Longs seeded = {7, 0, 8, 6, 3, 5, 2, 1, 9, 4}, lazy = {977, 668, 176, 963};
  DLTensor *order = a.output<int64_t>({10}), *part = a.output<int64_t>({4});
  a.call(ordina_randperm, 42, order, nullptr);
  CHECK(a.read<int64_t>(order) == seeded);
  auto options = defaults<ordina_random_options>();
  options.seed_tensor = a.input(Longs{42}, {});
  a.call(ordina_lazy_randperm, 1000, 5, 0, part, &options);
  CHECK(a.read<int64_t>(part) == lazy);

  Ints numbers(30);
  std::iota(numbers.begin(), numbers.end(), 0);
  DLTensor *rows = a.input(numbers, {10, 3});
  a.call(ordina_shuffle, rows, 42, rows, nullptr);
  for (int at = 0; at < 30; at++)
    CHECK(a.read<int32_t>(rows)[at] == seeded[at / 3] * 3 + at % 3);
}

void check_operations() {
  CHECK(std::string(ordina_version()) == ORDINA_PACKAGE_VERSION && std::string(ordina_last_error()).empty());
  CHECK(ordina_set_num_threads(3) == ORDINA_OK && ordina_get_num_threads() == 3);
  for (auto check :
       {sorts, segments_and_lexsort, top_k, top_p, ranks_and_searches, partitions, uniques, permutations}) {
    Arena arena(16 << 20);
    check(arena);
  }
}
