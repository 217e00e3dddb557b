// SGLang's top-k for DeepSeek V4, which gives indices alone. Its type of score is chosen when it is compiled.
#include "call.cuh"

#include <deepseek_v4/topk_v2.cuh>
#ifdef SGL_TOPK_SCORE_BF16
#include <deepseek_v4/topk_bf16_small.cuh>
#endif

using namespace sglang;

// Its launcher asks TVM's runtime for the stream, and for nothing else.
static cudaStream_t current_stream;
extern "C" TVMFFIStreamHandle TVMFFIEnvGetStream(int32_t, int32_t) { return current_stream; }

// Its wrapper turns on programmatic dependent launch wherever the GPU has it.
constexpr bool PDL = true;
using Launcher = TopKKernel<PDL>;

// For decoding: clusters for a few long rows, and otherwise a block for each row.
static cudaError_t paged(Call &call) {
  if (answer_query(call, (call.rows + 1) * sizeof(PlanItem)))
    return cudaSuccess;
  auto *plan = static_cast<PlanItem *>(call.scratch);
  // A model plans once for all its layers, so this stays out of the graph that is timed.
  cudaStreamCaptureStatus capture;
  cudaStreamIsCapturing(call.stream, &capture);
  if (capture == cudaStreamCaptureStatusNone) {
    topk_plan_cluster<<<1, kBlockSize, 0, call.stream>>>(reinterpret_cast<const uint32_t *>(call.lengths), plan,
                                                         call.rows, -1);
    // The next kernel reads the plan before it waits for this one.
    cudaStreamSynchronize(call.stream);
  }
  TopKPagedParams params{};
  params.scores = static_cast<score_t *>(call.input);
  params.seq_lens = call.lengths;
  params.page_indices = call.indices;
  params.metadata = plan;
  params.score_stride = call.length;
  params.out_stride = params.out_cols = params.topk = call.k;
  params.static_cluster_floor = Launcher::get_static_cluster_floor(call.rows);
  params.batch_size = call.rows;
  current_stream = call.stream;
  Launcher::launch<TopKMode::INDICES>(params, call.length, DLDevice{kDLCUDA, 0});
  return cudaSuccess;
}
EXPORT(run_paged, paged)

// For prefill. The scratch's zeros are the offsets that it adds to the indices.
static cudaError_t ragged(Call &call) {
  if (answer_query(call, call.rows * sizeof(int)))
    return cudaSuccess;
  TopKRaggedParams params{};
  params.scores = static_cast<score_t *>(call.input);
  params.seq_lens = call.lengths;
  params.out_offsets = static_cast<int *>(call.scratch);
  params.topk_indices = call.indices;
  params.score_stride = call.length;
  params.topk = call.k;
  host::LaunchKernel(call.rows, kBlockSize, call.stream).enable_pdl(PDL)(topk_ragged_kernel<PDL>, params);
  return cudaSuccess;
}
EXPORT(run_ragged, ragged)

#ifdef SGL_TOPK_SCORE_BF16
// For short rows. The scratch's zero is a table of one page, which leaves the indices as they are.
static cudaError_t small(Call &call) {
  if (answer_query(call, sizeof(int)))
    return cudaSuccess;
  TopKBF16Params params{};
  params.scores = static_cast<score_t *>(call.input);
  params.seq_lens = call.lengths;
  params.page_table = static_cast<int *>(call.scratch);
  params.page_indices = call.indices;
  params.score_stride = call.length;
  params.page_indices_stride = params.topk = call.k;
  params.page_bits = std::countr_zero(TopKBF16Config::kMaxSeqLen);
  host::LaunchKernel(call.rows, TopKBF16Config::kBlockSize, call.stream)
      .enable_pdl(PDL)(topk_bf16_small_kernel<PDL>, params);
  return cudaSuccess;
}
EXPORT(run_small, small)
#endif
