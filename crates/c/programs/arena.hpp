// Memory for the tensors of a test, on the CPU or, with WITH_CUDA, on a GPU. It is all one block, so a test can see
// every byte that a call has written.
#pragma once

#include <ordina.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <string>
#include <type_traits>
#include <vector>

#ifdef WITH_CUDA
#include <cuda_runtime_api.h>
#endif

#define CHECK(condition)                                                                                               \
  do {                                                                                                                 \
    if (!(condition)) {                                                                                                \
      std::fprintf(stderr, "%s:%d: not %s; the last error is \"%s\"\n", __FILE__, __LINE__, #condition,                \
                   ordina_last_error());                                                                               \
      std::_Exit(1);                                                                                                   \
    }                                                                                                                  \
  } while (false)

using Bytes = std::vector<unsigned char>;
using Shape = std::vector<int64_t>;

// A std::vector<bool> has no bytes to copy.
enum Bool : unsigned char { NO, YES };

template <class T> constexpr DLDataType dtype_of() {
  const int code = std::is_same_v<T, Bool>       ? kDLBool
                   : std::is_floating_point_v<T> ? kDLFloat
                   : std::is_signed_v<T>         ? kDLInt
                   : std::is_unsigned_v<T>       ? kDLUInt
                                                 : kDLOpaqueHandle;
  return code == kDLOpaqueHandle ? DLDataType{uint8_t(code), 8, uint16_t(sizeof(T))}
                                 : DLDataType{uint8_t(code), uint8_t(8 * sizeof(T)), 1};
}

// One of the header's structs, with its size and every default.
template <class T> T defaults() {
  T value = {};
  value.size = sizeof value;
  return value;
}

class Arena {
public:
#ifdef WITH_CUDA
  static constexpr DLDevice DEVICE = {kDLCUDA, 0};

  explicit Arena(size_t size) : bytes(size, 0xa5) {
    CHECK(cudaMalloc(reinterpret_cast<void **>(&base), size) == cudaSuccess);
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
  }
  ~Arena() { cudaFree(base), cudaStreamDestroy(stream); }

  void upload() {
    CHECK(cudaMemcpyAsync(base, bytes.data(), bytes.size(), cudaMemcpyHostToDevice, stream) == cudaSuccess);
  }
  void download() {
    CHECK(cudaMemcpyAsync(bytes.data(), base, bytes.size(), cudaMemcpyDeviceToHost, stream) == cudaSuccess);
    CHECK(cudaStreamSynchronize(stream) == cudaSuccess);
  }

  cudaStream_t stream = nullptr;
#else
  static constexpr DLDevice DEVICE = {kDLCPU, 0};

  explicit Arena(size_t size) : bytes(size, 0xa5), base(bytes.data()) {}

  void upload() {}
  void download() {}

  void *stream = nullptr;
#endif

  Arena(const Arena &) = delete;

  // As the host sees them, between calls.
  Bytes bytes;
  // Where the calls see them.
  unsigned char *base = nullptr;

  // With a gap after it, to catch a write past its end.
  unsigned char *take(size_t size) {
    const size_t start = used;
    used += (size + 127) / 64 * 64;
    CHECK(used <= bytes.size());
    return base + start;
  }

  void clear() { used = 0, tensors.clear(), shapes.clear(); }

  int64_t *keep(Shape numbers) { return shapes.emplace_back(std::move(numbers)).data(); }

  DLTensor *tensor(DLDataType dtype, const Shape &shape) {
    DLTensor tensor = {nullptr, DEVICE, int32_t(shape.size()), dtype, keep(shape), nullptr, 0};
    tensor.data = take(len(&tensor) * dtype.bits * dtype.lanes / 8);
    return &tensors.emplace_back(tensor);
  }

  template <class T> DLTensor *output(const Shape &shape) { return tensor(dtype_of<T>(), shape); }

  template <class T> DLTensor *input(const std::vector<T> &items) { return input(items, {int64_t(items.size())}); }

  template <class T> DLTensor *input(const std::vector<T> &items, const Shape &shape) {
    DLTensor *tensor = output<T>(shape);
    if (!items.empty())
      std::memcpy(on_host(tensor), items.data(), items.size() * sizeof(T));
    return tensor;
  }

  template <class T> std::vector<T> read(const DLTensor *tensor) {
    const T *first = reinterpret_cast<const T *>(on_host(tensor));
    return {first, first + len(tensor)};
  }

  ordina_execution execution() const {
    auto execution = defaults<ordina_execution>();
    execution.stream = stream;
    return execution;
  }

  template <class Function, class... Arguments>
  ordina_status call_with(const ordina_execution *execution, Function function, Arguments... arguments) {
    upload();
    const ordina_status status = function(arguments..., execution);
    download();
    return status;
  }

  // Asks for the size of the scratch, and then calls with just that much, at an odd address.
  template <class Function, class... Arguments> void call(Function function, Arguments... arguments) {
    ordina_execution query = execution(), real = execution();
    query.scratch_query = &real.scratch_bytes;
    CHECK(function(arguments..., &query) == ORDINA_OK);
    real.scratch = take(real.scratch_bytes + 1) + 1;
    CHECK(call_with(&real, function, arguments...) == ORDINA_OK);
  }

private:
  size_t used = 0;
  std::deque<DLTensor> tensors;
  std::deque<Shape> shapes;

  unsigned char *on_host(const DLTensor *tensor) {
    return bytes.data() + (static_cast<unsigned char *>(tensor->data) - base);
  }

  static size_t len(const DLTensor *tensor) {
    size_t len = 1;
    for (int axis = 0; axis < tensor->ndim; axis++)
      len *= tensor->shape[axis];
    return len;
  }
};

void check_operations();
void check_refusals();
void check_threads();
void check_fuzz();
