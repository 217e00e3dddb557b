// FlashInfer's top-k by radix selection or by filtering, its top-k on clusters, and its top-p renormalisation.
#include "call.cuh"

#include <flashinfer/air_top_p.cuh>
#include <flashinfer/fast_topk_clusters_exact.cuh>
#include <flashinfer/math.cuh>
#include <flashinfer/topk.cuh>

using namespace flashinfer::sampling;

// Its wrapper has the GPU sort only in the deterministic mode, but the other mode can too, and may be faster.
template <bool SORTS, bool IS_DETERMINISTIC> static cudaError_t radix(Call &call) {
  if (answer_query(call, 1 << 20))
    return cudaSuccess;
  return with_type(call, [&](auto item) {
    using T = decltype(item);
    return TopKDispatch<T, int>(static_cast<T *>(call.input), call.indices, static_cast<T *>(call.values), call.rows,
                                call.k, call.length, static_cast<RadixRowState *>(call.scratch), SORTS,
                                IS_DETERMINISTIC, TopKTieBreak::None, call.stream);
  });
}

// The sizes are those of its wrapper, which by default asks for indices alone, without a dependent launch.
static cudaError_t clusters(Call &call) {
  int blocks = call.length < 8192 || call.rows >= 256 ? 1 : call.rows >= 128 ? 2 : call.rows > 32 ? 4 : 8;
  if (answer_query(call, size_t{16} * call.rows * call.length))
    return cudaSuccess;
  // Two blocks share an SM. What their indices and histograms leave caches candidates, at 16 bytes each.
  int spare_bytes = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) / 2 - 4 * call.k - 4148;
  return with_type(call, [&](auto item) {
    using T = decltype(item);
    launch_fast_topk_clusters_exact<T, int>(static_cast<T *>(call.input), call.indices, nullptr, call.length, nullptr,
                                            static_cast<int *>(call.scratch), call.length / blocks, call.rows,
                                            call.length, call.k, spare_bytes / 16, blocks, false, call.k, call.stream);
    return cudaSuccess;
  });
}

// `values` gets the weights of the nucleus, scaled to sum to 1, and zeros.
static cudaError_t top_p(Call &call) {
  // Ample for a row's counter, its two histograms, and two buffers for a 32nd of its items.
  if (answer_query(call, size_t(call.rows) * (call.length + 16 * air_top_p::NUM_BUCKETS)))
    return cudaSuccess;
  return air_top_p::AirTopPRenormProb<false, float>(static_cast<float *>(call.input), static_cast<float *>(call.values),
                                                    nullptr, call.rows, call.p, call.length, call.scratch, call.stream);
}

EXPORT(run_radix, (radix<false, false>))
EXPORT(run_sorted, (radix<true, false>))
EXPORT(run_deterministic, (radix<true, true>))
EXPORT(run_clusters, clusters)
EXPORT(run_top_p, top_p)
