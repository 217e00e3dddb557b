// Each kind of bad argument gives its status and a message that names it, and nothing is written.
#include "arena.hpp"

#include <thread>

namespace {

struct Refusals {
  Arena arena{4 << 20};
  ordina_execution execution = arena.execution();

  template <class Function, class... Arguments>
  void expect(ordina_status status, const char *words, Function function, Arguments... arguments) {
    const Bytes before = arena.bytes;
    std::printf("expecting %s\n", words), std::fflush(stdout);
    CHECK(arena.call_with(&execution, function, arguments...) == status);
    CHECK(std::strstr(ordina_last_error(), words) != nullptr);
    CHECK(arena.bytes == before);
  }
};

} // namespace

void check_refusals() {
  constexpr ordina_status BAD = ORDINA_INVALID_ARGUMENT, TYPE = ORDINA_INVALID_TYPE;
  constexpr int64_t LEN = 50000;
  Refusals r;
  Arena &a = r.arena;
  DLTensor *keys = a.input(std::vector<float>(LEN, 1)), *sorted = a.output<float>({LEN}),
           *order = a.output<int32_t>({LEN});
  DLTensor *wide = a.output<int64_t>({LEN}), *length = a.output<int32_t>({}), *counts = a.output<int32_t>({3});
  auto sort_into = [&](ordina_status status, const char *words, auto change) {
    DLTensor changed = *sorted;
    change(changed);
    r.expect(status, words, ordina_sort, keys, 0, &changed, order, nullptr);
  };

  r.expect(BAD, "`keys` is NULL", ordina_sort, nullptr, 0, sorted, order, nullptr);
  r.expect(BAD, "`sorted_keys` is NULL", ordina_sort, keys, 0, nullptr, nullptr, nullptr);
  r.expect(BAD, "`offsets` is NULL", ordina_segmented_sort, keys, nullptr, sorted, order, nullptr);
  r.expect(BAD, "`keys` is NULL", ordina_lexsort, nullptr, nullptr, 2, order);
  r.expect(BAD, "`q` is NULL", ordina_quantile, keys, nullptr, 1, sorted, nullptr);
  r.expect(BAD, "`first` is incomplete", ordina_partition3, keys, nullptr, nullptr, sorted, counts, nullptr);
  sort_into(BAD, "data is NULL", [](DLTensor &it) { it.data = nullptr; });
  sort_into(BAD, "no shape", [](DLTensor &it) { it.shape = nullptr; });
  sort_into(BAD, "length -1", [&](DLTensor &it) { it.shape = a.keep({-1}); });
  sort_into(BAD, "`sorted_keys` has 7 items", [&](DLTensor &it) { it.shape = a.keep({7}); });
  sort_into(BAD, "not a multiple of 4", [](DLTensor &it) { it.byte_offset = 1; });
  sort_into(BAD, "`sorted_keys` is on GPU 9", [](DLTensor &it) { it.device = {kDLCUDA, 9}; });

  sort_into(TYPE, "`sorted_keys` has the wrong type", [](DLTensor &it) { it.dtype.code = kDLInt; });
  sort_into(TYPE, "whole number of bytes", [](DLTensor &it) { it.dtype.bits = 4; });
  r.expect(TYPE, "`indices` has the wrong type", ordina_sort, order, 0, nullptr, sorted, nullptr);
  r.expect(TYPE, "`keys` has the wrong type", ordina_sort, a.tensor({kDLFloat, 32, 2}, {LEN}), 0, nullptr, order,
           nullptr);
  r.expect(TYPE, "`mask` has the wrong type", ordina_top_p, keys, 0.5, a.output<int8_t>({LEN}), nullptr);
  r.expect(TYPE, "`values` has the wrong type", ordina_searchsorted, order, wide, wide, nullptr);

  sort_into(BAD, "`sorted_keys` overlaps `keys`", [&](DLTensor &it) { it.data = keys->data, it.byte_offset = 4; });
  sort_into(BAD, "`indices` overlaps `sorted_keys`", [&](DLTensor &it) { it.data = order->data; });
  sort_into(BAD, "lets its items overlap", [&](DLTensor &it) { it.strides = a.keep({0}); });
  DLTensor top = *keys;
  top.shape = counts->shape;
  r.expect(BAD, "`values` overlaps", ordina_topk, keys, 3, 0, &top, counts, nullptr);
  r.expect(BAD, "`values` overlaps", ordina_unique, keys, keys, length, nullptr);
  r.expect(BAD, "`axis` is 1", ordina_sort, keys, 1, sorted, order, nullptr);
  r.expect(BAD, "`offsets[1]` is 50001", ordina_segmented_sort, keys, a.input(std::vector<int>{0, LEN + 1}), sorted,
           order, nullptr);

  for (const size_t size : {size_t(0), sizeof(size_t), sizeof(ordina_sort_options) + 8}) {
    auto options = defaults<ordina_sort_options>();
    options.size = size;
    r.expect(BAD, "`options` is of size", ordina_sort, keys, 0, sorted, order, &options);
  }
  r.execution.size += 8;
  r.expect(BAD, "`execution` is of size", ordina_sort, keys, 0, sorted, order, nullptr);
  r.execution = a.execution(), r.execution.scratch_bytes = 100;
  r.expect(BAD, "`scratch` is NULL", ordina_sort, keys, 0, sorted, order, nullptr);
  r.execution.scratch = sorted->data;
  r.expect(BAD, "`scratch` overlaps `sorted_keys`", ordina_sort, keys, 0, sorted, order, nullptr);
#ifdef WITH_CUDA
  r.execution.scratch = a.take(100);
  r.expect(BAD, "`scratch` has 100 bytes", ordina_sort, keys, 0, sorted, order, nullptr);
  r.expect(BAD, "`scratch` has 100 bytes", ordina_unique, keys, sorted, length, nullptr);

  // A refused wait leaves the capture whole.
  const DLTensor *offsets = a.input(std::vector<int>{0, LEN});
  cudaGraph_t graph;
  r.execution = a.execution();
  CHECK(cudaStreamBeginCapture(a.stream, cudaStreamCaptureModeGlobal) == cudaSuccess);
  CHECK(ordina_segmented_sort(keys, offsets, sorted, order, nullptr, &r.execution) == ORDINA_CAPTURING);
  CHECK(cudaStreamEndCapture(a.stream, &graph) == cudaSuccess);
#endif
  r.execution = a.execution();
  DLTensor absent = *keys;
  absent.device = {kDLCUDA, 99};
  r.expect(ORDINA_NO_DEVICE, "CUDA driver", ordina_sort, &absent, 0, &absent, nullptr, nullptr);

  CHECK(ordina_set_num_threads(0) == BAD);
  std::thread([] { CHECK(*ordina_last_error() == 0 && ordina_randperm(0, nullptr, nullptr, nullptr) == BAD); }).join();
  CHECK(std::strstr(ordina_last_error(), "`count` is 0") != nullptr);
}
