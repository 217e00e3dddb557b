// Eight threads, each with its own stream on a GPU, agree with the standard library.
#include "arena.hpp"

#include <algorithm>
#include <numeric>
#include <random>
#include <thread>

using Ints = std::vector<int32_t>;

static void sort_and_select(unsigned seed) {
  std::mt19937 random(seed);
  Arena a(64 << 20);
  for (int round = 0; round < 20; round++, a.clear()) {
    const int64_t len = 1 + random() % (1 << (round + seed) % 20), k = 1 + random() % std::min<int64_t>(len, 100);
    const unsigned spread = 2u << random() % 30;
    Ints keys(len), order(len), sorted;
    std::generate(keys.begin(), keys.end(), [&] { return int(random() % spread) - 5; });
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](int left, int right) { return keys[left] > keys[right]; });
    std::transform(order.begin(), order.end(), std::back_inserter(sorted), [&](int at) { return keys[at]; });

    DLTensor *input = a.input(keys), *values = a.output<int32_t>({len}), *indices = a.output<int32_t>({len});
    auto options = defaults<ordina_sort_options>();
    options.descending = true;
    a.call(ordina_sort, input, 0, values, indices, &options);
    CHECK(a.read<int32_t>(values) == sorted && a.read<int32_t>(indices) == order);

    // These two take their scratch from the pool, which the threads share.
    const ordina_execution pooled = a.execution();
    DLTensor *top = a.output<int32_t>({k}), *length = a.output<int32_t>({});
    CHECK(a.call_with(&pooled, ordina_topk, input, k, 0, a.output<int32_t>({k}), top, nullptr) == ORDINA_OK);
    CHECK(a.read<int32_t>(top) == Ints(order.begin(), order.begin() + k));
    CHECK(a.call_with(&pooled, ordina_unique, input, values, length, nullptr) == ORDINA_OK);
    Ints distinct(sorted.rbegin(), sorted.rend()), found = a.read<int32_t>(values);
    distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
    found.resize(a.read<int32_t>(length)[0]);
    CHECK(found == distinct);
  }
}

void check_threads() {
  std::vector<std::thread> threads;
  for (unsigned seed = 0; seed < 8; seed++)
    threads.emplace_back(sort_and_select, seed);
  for (std::thread &thread : threads)
    thread.join();
}
