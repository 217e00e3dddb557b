// A program written for CUB. Built against CUB and against Ordina, it must write the same bytes to the file that it is
// given. Each call runs once on a stream, and then in a captured graph on new data.
#ifdef WITH_CUB
#include <cub/cub.cuh>
#else
#include <ordina.hpp>
namespace cub = ordina;
#endif

#include <algorithm>
#include <cstdint>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <random>
#include <vector>

#include "gpu.hpp"

#define CHECK(call)                                                                                                    \
  if (const cudaError_t error = (call); error != cudaSuccess)                                                          \
  std::fprintf(stderr, "line %d: %s\n", __LINE__, cudaGetErrorString(error)), std::exit(1)

static std::FILE *results;
static cudaStream_t stream;
static std::mt19937_64 draw;

template <class T> struct Array {
  T *data = nullptr;
  size_t len;

  explicit Array(size_t len) : len(len) {
    CHECK(cudaMalloc(&data, (len + 1) * sizeof(T)));
    CHECK(cudaMemsetAsync(data, 0x5a, (len + 1) * sizeof(T), stream));
  }
  explicit Array(const std::vector<T> &items) : Array(items.size()) { upload(items); }
  Array(const Array &) = delete;
  ~Array() { cudaFree(data); }

  void upload(const std::vector<T> &items) {
    CHECK(cudaMemcpyAsync(data, items.data(), len * sizeof(T), cudaMemcpyHostToDevice, stream));
  }

  // With many ties, and zeros of both signs. CUB orders NaNs by their bits, so there are none.
  void fill() {
    std::vector<T> items(len);
    for (T &item : items) {
      if constexpr (std::is_integral_v<T>)
        item = T(draw() % 3 == 0 ? draw() % 5 : draw());
      else
        item = T((draw() % 2 == 0 ? 0.37f : -0.37f) * float(draw() % 2000));
    }
    upload(items);
  }

  // With the item past its end.
  void save(const T *from = nullptr) const {
    std::vector<T> items(len + 1);
    CHECK(cudaMemcpyAsync(items.data(), from != nullptr ? from : data, items.size() * sizeof(T), cudaMemcpyDeviceToHost,
                          stream));
    CHECK(cudaStreamSynchronize(stream));
    std::fwrite(items.data(), sizeof(T), items.size(), results);
  }
};

// `call` takes CUB's first two arguments. `save` may depend on what the last `call` did on the host.
template <class Fill, class Call, class Save> void run(Fill fill, Call call, Save save, bool is_captured = true) {
  size_t bytes = 0;
  CHECK(call(nullptr, bytes));
  Array<char> scratch(bytes);
  fill();
  CHECK(call(scratch.data, bytes));
  save();
  if (!is_captured)
    return;
  cudaGraph_t graph;
  cudaGraphExec_t replay;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CHECK(call(scratch.data, bytes));
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&replay, graph, nullptr, nullptr, 0));
  for (int turn = 0; turn < 2; turn++) {
    fill();
    CHECK(cudaGraphLaunch(replay, stream));
    save();
  }
  CHECK(cudaGraphExecDestroy(replay));
  CHECK(cudaGraphDestroy(graph));
}

template <class Key> void sort_keys(int len) {
  Array<Key> keys(len), sorted(len);
  auto fill = [&] { keys.fill(); };
  run(
      fill,
      [&](void *scratch, size_t &bytes) {
        return cub::DeviceRadixSort::SortKeys(scratch, bytes, keys.data, sorted.data, len, 0, 8 * sizeof(Key), stream);
      },
      [&] { sorted.save(); });

  // Where CUB puts a zero in a descending sort of some of a float's bits depends on the length.
  const int begin_bit = std::is_integral_v<Key> ? 3 : 0, end_bit = 8 * sizeof(Key) - begin_bit;
  cub::DoubleBuffer<Key> buffer;
  run(
      fill,
      [&](void *scratch, size_t &bytes) {
        buffer = cub::DoubleBuffer<Key>(keys.data, sorted.data);
        return cub::DeviceRadixSort::SortKeysDescending(scratch, bytes, buffer, len, begin_bit, end_bit, stream);
      },
      [&] { sorted.save(buffer.Current()); });
}

template <class Key, class Value> void sort_pairs(int64_t len) {
  Array<Key> keys(len), sorted_keys(len);
  Array<Value> values(len), sorted_values(len);
  auto fill = [&] { keys.fill(), values.fill(); };
  auto save = [&] { sorted_keys.save(), sorted_values.save(); };
  // As renderers do, it sizes its scratch before it has arrays, for more items and more bits than it then sorts.
  for (const int end_bit : {5, 14, int(8 * sizeof(Key)) - 3})
    run(
        fill,
        [&](void *scratch, size_t &bytes) {
          Key *no_keys = nullptr;
          Value *no_values = nullptr;
          if (scratch == nullptr)
            return cub::DeviceRadixSort::SortPairs(scratch, bytes, no_keys, no_keys, no_values, no_values,
                                                   len + len / 3);
          return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys.data, sorted_keys.data, values.data,
                                                 sorted_values.data, len, 0, end_bit, stream);
        },
        save);

  cub::DoubleBuffer<Key> key_buffer;
  cub::DoubleBuffer<Value> value_buffer;
  run(
      fill,
      [&](void *scratch, size_t &bytes) {
        key_buffer = {keys.data, sorted_keys.data}, value_buffer = {values.data, sorted_values.data};
        return cub::DeviceRadixSort::SortPairsDescending(scratch, bytes, key_buffer, value_buffer, len, 0,
                                                         8 * sizeof(Key), stream);
      },
      [&] { keys.save(key_buffer.Current()), values.save(value_buffer.Current()); });
}

void sort_segments(int len, int count) {
  Array<float> keys(len), sorted_keys(len);
  Array<int> values(len), sorted_values(len);
  auto fill = [&] { keys.fill(), values.fill(); };
  auto save = [&] { sorted_keys.save(), sorted_values.save(); };
  std::vector<int> cuts(count + 1);
  std::generate(cuts.begin(), cuts.end(), [&] { return draw() % (len + 1) >> draw() % 8; });
  std::sort(cuts.begin(), cuts.end());
  const Array<int> offsets(cuts);
  // With more segments CUB waits for the device, which no graph can.
  const bool is_captured = count < 300;
  run(
      fill,
      [&](void *scratch, size_t &bytes) {
        return cub::DeviceSegmentedSort::StableSortPairs(scratch, bytes, keys.data, sorted_keys.data, values.data,
                                                         sorted_values.data, len, count, offsets.data, offsets.data + 1,
                                                         stream);
      },
      save, is_captured);

  // These segments leave gaps, come in any order, and some end before they begin.
  std::vector<size_t> begins(cuts.begin(), cuts.end() - 1), ends;
  begins.erase(std::unique(begins.begin(), begins.end()), begins.end());
  std::shuffle(begins.begin(), begins.end(), draw);
  for (const size_t begin : begins) {
    const size_t next = *std::upper_bound(cuts.begin(), cuts.end() - 1, int(begin));
    ends.push_back(draw() % 9 == 0 ? begin / 2 : next - (next - begin) / 4);
  }
  const Array<size_t> begin_offsets(begins), end_offsets(ends);
  run(
      fill,
      [&](void *scratch, size_t &bytes) {
        return cub::DeviceSegmentedRadixSort::SortPairsDescending(scratch, bytes, keys.data, sorted_keys.data,
                                                                  values.data, sorted_values.data, len, begins.size(),
                                                                  begin_offsets.data, end_offsets.data, 4, 32, stream);
      },
      save);
}

template <int LEN> struct Vector {
  float x[LEN];

  Vector() = default;
  Vector(float first) {
    for (int at = 0; at < LEN; at++)
      x[at] = first + at;
  }
  __host__ __device__ operator float() const { return x[LEN - 1]; }
};

struct Below {
  float bound;
  template <class T> __device__ bool operator()(const T &item) const { return float(item) < bound; }
};

template <class T> void partition(int len) {
  Array<T> items(len), first(len), second(len), rest(len);
  Array<int> counts(2);
  Array<uint8_t> flags(len);
  auto fill = [&] { items.fill(), flags.fill(); };
  auto save = [&] { first.save(), second.save(), rest.save(), counts.save(); };
  run(
      fill,
      [&](void *scratch, size_t &bytes) {
        return cub::DevicePartition::If(scratch, bytes, items.data, first.data, second.data, rest.data, counts.data,
                                        len, Below{3}, Below{100}, stream);
      },
      save);
  run(
      fill,
      [&](void *scratch, size_t &bytes) {
        return cub::DevicePartition::If(scratch, bytes, items.data, first.data, counts.data, len, Below{3}, stream);
      },
      save);
  run(
      fill,
      [&](void *scratch, size_t &bytes) {
        return cub::DevicePartition::Flagged(scratch, bytes, items.data, flags.data, first.data, counts.data, len,
                                             stream);
      },
      save);
}

int main(int count, char **arguments) {
  need_gpu();
  if (count != 2 || (results = std::fopen(arguments[1], "wb")) == nullptr)
    return std::fprintf(stderr, "usage: %s FILE\n", arguments[0]), 2;
  CHECK(cudaStreamCreate(&stream));
  for (const int len : {0, 1, 777, 20011, 130001, 1100021}) {
    sort_keys<int32_t>(len), sort_keys<__nv_bfloat16>(len);
    sort_pairs<uint64_t, uint32_t>(len), sort_pairs<float, __half>(len);
    sort_segments(len, 0), sort_segments(len, 7), sort_segments(len, 250), sort_segments(len, 5000);
    partition<uint8_t>(len), partition<int32_t>(len), partition<Vector<3>>(len / 3), partition<Vector<10>>(len / 10);
  }
  return std::fclose(results);
}
