// CUB's top-k of one array, and of rows. Neither sorts, and they may take any of the items that tie.
#include "call.cuh"

#include <cub/device/device_batched_topk.cuh>
#include <cub/device/device_topk.cuh>
#include <cuda/argument>
#include <cuda/iterator>

static auto environment(const Call &call) {
  using namespace cuda::execution;
  return cuda::std::execution::env{
      require(determinism::not_guaranteed, tie_break::unspecified, output_ordering::unsorted),
      cuda::stream_ref{call.stream}};
}

static cudaError_t whole(Call &call) {
  return with_type(call, [&](auto item) {
    using T = decltype(item);
    return cub::DeviceTopK::MaxPairs(call.scratch, call.scratch_bytes, static_cast<const T *>(call.input),
                                     static_cast<T *>(call.values), cuda::counting_iterator<int>(0), call.indices,
                                     call.length, call.k, environment(call));
  });
}

template <class T> static auto rows_of(T *first, int64_t stride) {
  return cuda::make_strided_iterator(cuda::make_counting_iterator(first), stride);
}

// CUB chooses its kernel by a bound that it knows when it is compiled.
template <int64_t MAX_LENGTH> static cudaError_t bounded(Call &call) {
  auto within_bound = [](int64_t count) {
    return cuda::args::immediate{count, cuda::args::bounds<int64_t{1}, MAX_LENGTH>()};
  };
  return with_type(call, [&](auto item) {
    using T = decltype(item);
    return cub::DeviceBatchedTopK::MaxPairs(
        call.scratch, call.scratch_bytes, rows_of(static_cast<const T *>(call.input), call.length),
        rows_of(static_cast<T *>(call.values), call.k), cuda::make_constant_iterator(cuda::counting_iterator<int>(0)),
        rows_of(call.indices, call.k), within_bound(call.length), within_bound(call.k),
        cuda::args::immediate{int64_t{call.rows}}, environment(call));
  });
}

static cudaError_t batched(Call &call) { return call.length <= 256 ? bounded<256>(call) : bounded<1 << 21>(call); }

EXPORT(run_whole, whole)
EXPORT(run_batched, batched)
