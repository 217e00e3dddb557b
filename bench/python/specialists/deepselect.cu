// DeepSelect, with the tunings that SGLang gives it on Hopper. As there, it gives indices alone unless it sorts.
#include "call.cuh"

#include <cuda_kernels/v3/topk_select.cuh>
#include <cuda_kernels/v3_cluster/topk_select.cuh>
#include <cuda_kernels/v3_fp32/topk_select.cuh>

// A thread takes 16 items a round. `OCCUPANCY` is blocks per SM, and `DEPTH` the rounds that are loaded ahead.
template <class T, bool SORTS, int MAX_K, int THREADS, int OCCUPANCY, int DEPTH, int THRESHOLD = 4096, int CLUSTER = 1>
static cudaError_t launch(Call &call) {
  using Config = TopkSelectConfig<T, int32_t, SORTS, false, SORTS, MAX_K, THREADS, OCCUPANCY, 16 * THREADS, THRESHOLD,
                                  DEPTH, 512, CLUSTER>;
  if (answer_query(call))
    return cudaSuccess;
  TopkSelectArgs args{};
  args.batch_size = call.rows;
  args.stride_input_batch = args.vocab_size = call.length;
  args.topk = call.k;
  args.input = call.input;
  args.output_value = call.values;
  args.output_index = call.indices;
  args.stride_output_value_batch = args.stride_output_index_batch = call.output_stride;
  args.sorted_value = args.return_value = SORTS;
  args.shared_memory_size_per_sm = device_attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor);
  args.stream = call.stream;
  if constexpr (CLUSTER > 1)
    topk_select_bf16_cluster::run_topk_select_kernel<Config>(args);
  else if constexpr (std::is_same_v<T, float>)
    topk_select_fp32::run_topk_select_kernel<Config>(args);
  else
    topk_select_bf16_normal::run_topk_select_kernel<Config>(args);
  return cudaSuccess;
}

// It has a third tuning, for k from 513 to 1024, which no row needs.
template <bool SORTS> static cudaError_t blocks_of_f32(Call &call) {
  return call.k <= 512 ? launch<float, SORTS, 512, 512, 1, 3>(call) : launch<float, SORTS, 4096, 256, 1, 3>(call);
}

static cudaError_t blocks_of_bf16(Call &call) {
  int sms = device_attribute(cudaDevAttrMultiProcessorCount);
  auto waves = [&](int occupancy) { return (call.rows - 1) / (sms * occupancy) + 1; };
  if (call.k > 512)
    return launch<nv_bfloat16, false, 4096, 512, 1, 3>(call);
  if (waves(1) == 1)
    return launch<nv_bfloat16, false, 512, 512, 1, 5>(call);
  if (waves(3) == waves(2))
    return launch<nv_bfloat16, false, 512, 256, 2, 4>(call);
  return launch<nv_bfloat16, false, 512, 256, 3, 2, 2048>(call);
}

static cudaError_t blocks(Call &call) { return call.is_bf16 ? blocks_of_bf16(call) : blocks_of_f32<false>(call); }

// SGLang takes the widest clusters that run in one wave. An H100 holds 7 of 16 blocks, and 66 of two.
static cudaError_t clusters(Call &call) {
  return call.rows <= 7 ? launch<nv_bfloat16, false, 1024, 512, 1, 5, 4096, 16>(call)
                        : launch<nv_bfloat16, false, 1024, 512, 1, 5, 4096, 2>(call);
}

EXPORT(run_blocks, blocks)
EXPORT(run_clusters, clusters)
EXPORT(run_sorted, blocks_of_f32<true>)
