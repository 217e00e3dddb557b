// Times a process's first sort through ordina.hpp, once it has a CUDA context, and then a query and a later sort.
//
//   ordina-precompile kernels --arch 90 --operation sort_pairs --dtype uint32 --value-bytes 4 --contiguous
//   ORDINA_CACHE_DIR=kernels ORDINA_NVRTC=/absent first_call 1000000
#include <ordina.hpp>

#include <chrono>
#include <cstdio>
#include <cstdlib>

template <class Call> double milliseconds(Call call) {
  const auto start = std::chrono::steady_clock::now();
  if (call() != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess)
    std::fprintf(stderr, "failed: %s\n", ordina_last_error()), std::exit(1);
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

int main(int count, char **arguments) {
  const size_t len = count > 1 ? std::strtoull(arguments[1], nullptr, 10) : 1 << 20;
  uint32_t *arrays = nullptr;
  void *scratch = nullptr;
  size_t bytes = 0;
  milliseconds([&] { return cudaMalloc(&arrays, 4 * len * sizeof *arrays); });
  milliseconds([&] { return cudaMemset(arrays, 0, 4 * len * sizeof *arrays); });
  auto sort = [&] {
    return ordina::DeviceRadixSort::SortPairs(scratch, bytes, arrays, arrays + len, arrays + 2 * len, arrays + 3 * len,
                                              len);
  };

  const double first_query = milliseconds(sort), later_query = milliseconds(sort);
  milliseconds([&] { return cudaMalloc(&scratch, bytes); });
  const double first_sort = milliseconds(sort), later_sort = milliseconds(sort);
  std::printf("%zu pairs: the first query and sort take %.2f and %.2f ms, and later ones %.3f and %.3f\n", len,
              first_query, first_sort, later_query, later_sort);
}
