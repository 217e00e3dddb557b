// TensorRT-LLM's warp top-k, which sorts. It is a part of that library's routing kernels, so the kernel here is ours.
#include "call.cuh"

#include <flashinfer/trtllm/fused_moe/RoutingKernelTopK.cuh>

namespace topk = moe::dev::routing::topk;

constexpr int LENGTH = 256, K = 8, LANES = 32, WARPS = 8;

// A warp for each row. The prefilter first drops the items that are under the Kth greatest of the lanes' maxima.
template <class T, bool PREFILTERS> __global__ void top_of_rows(const T *input, T *values, int *indices, int rows) {
  auto warp = cooperative_groups::tiled_partition<LANES>(cooperative_groups::this_thread_block());
  int lane = threadIdx.x % LANES, row = blockIdx.x * WARPS + threadIdx.x / LANES;
  if (row >= rows)
    return;
  T items[LENGTH / LANES], value, least = T(-INFINITY);
  int positions[LENGTH / LANES], index;
#pragma unroll
  for (int i = 0; i < LENGTH / LANES; i++) {
    positions[i] = i * LANES + lane;
    items[i] = input[row * LENGTH + positions[i]];
  }
  bool is_done = false;
  if constexpr (PREFILTERS) {
    __shared__ __align__(16) typename topk::TopKRedType<T>::TypeCmp candidates[WARPS][topk::PrefilterTopKMaxCandidates];
    is_done = topk::reduceTopKPrefilteredForLane(warp, value, index, items, positions, least, K,
                                                 candidates[threadIdx.x / LANES]);
  }
  if (!is_done)
    topk::reduceTopKForLane<K>(warp, value, index, items, positions, least, lane);
  if (lane < K) {
    values[row * K + lane] = value;
    indices[row * K + lane] = index;
  }
}

template <bool PREFILTERS> static cudaError_t launch(Call &call) {
  if (call.length != LENGTH || call.k != K)
    return cudaErrorNotSupported;
  if (answer_query(call))
    return cudaSuccess;
  return with_type(call, [&](auto item) {
    using T = decltype(item);
    top_of_rows<T, PREFILTERS><<<(call.rows - 1) / WARPS + 1, WARPS * LANES, 0, call.stream>>>(
        static_cast<T *>(call.input), static_cast<T *>(call.values), call.indices, call.rows);
    return cudaSuccess;
  });
}

EXPORT(run_warps, launch<false>)
EXPORT(run_prefiltered, launch<true>)
