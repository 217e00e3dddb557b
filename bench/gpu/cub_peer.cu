// CUB's sorts and three-way partition behind a C interface, for the scoreboard to time. The product never uses it.
//
// With WITH_ORDINA, the same calls go through ordina.hpp instead.
#ifdef WITH_ORDINA
#include <ordina.hpp>
namespace cub = ordina;
#else
#include <cub/device/device_partition.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_segmented_sort.cuh>
#endif

#include <cstdint>
#include <cuda_bf16.h>

struct NoValue {};

// Mirrors `Call` in src/peer.rs.
struct Call {
  void *scratch; // Null asks for `scratch_bytes`.
  size_t scratch_bytes;
  void *keys;
  void *sorted_keys;
  void *values;
  void *sorted_values;
  const int *offsets;
  cudaStream_t stream;
  int segments;
  int len;
  int begin_bit;
  int end_bit;
  int double_buffer; // CUB may overwrite the inputs, and leaves the result in either buffer.
  int result_in_input;
};

template <class Key, class Value> int sort(Call &call) {
  cub::DoubleBuffer<Key> keys(static_cast<Key *>(call.keys), static_cast<Key *>(call.sorted_keys));
  cub::DoubleBuffer<Value> values(static_cast<Value *>(call.values), static_cast<Value *>(call.sorted_values));
  auto run = [&](auto &&...arrays) {
    if constexpr (std::is_same_v<Value, NoValue>)
      return cub::DeviceRadixSort::SortKeys(call.scratch, call.scratch_bytes, arrays..., call.len, call.begin_bit,
                                            call.end_bit, call.stream);
    else
      return cub::DeviceRadixSort::SortPairs(call.scratch, call.scratch_bytes, arrays..., call.len, call.begin_bit,
                                             call.end_bit, call.stream);
  };
  cudaError_t status;
  if constexpr (std::is_same_v<Value, NoValue>)
    status = call.double_buffer ? run(keys) : run(keys.Current(), keys.Alternate());
  else
    status = call.double_buffer ? run(keys, values)
                                : run(keys.Current(), keys.Alternate(), values.Current(), values.Alternate());
  call.result_in_input = call.double_buffer && keys.selector == 0;
  return status;
}

template <class Key, class Value> int sort_segments(Call &call) {
  auto keys = static_cast<const Key *>(call.keys);
  auto sorted_keys = static_cast<Key *>(call.sorted_keys);
  if constexpr (std::is_same_v<Value, NoValue>)
    return cub::DeviceSegmentedSort::StableSortKeys(call.scratch, call.scratch_bytes, keys, sorted_keys, call.len,
                                                    call.segments, call.offsets, call.offsets + 1, call.stream);
  else
    return cub::DeviceSegmentedSort::StableSortPairs(
        call.scratch, call.scratch_bytes, keys, sorted_keys, static_cast<const Value *>(call.values),
        static_cast<Value *>(call.sorted_values), call.len, call.segments, call.offsets, call.offsets + 1, call.stream);
}

#define SEGMENTED_PEER(key, Key, value_bytes, Value)                                                                   \
  extern "C" int cub_segmented_##key##_##value_bytes(Call *call) { return sort_segments<Key, Value>(*call); }

SEGMENTED_PEER(u32, uint32_t, 4, uint32_t)
SEGMENTED_PEER(f32, float, 0, NoValue)
SEGMENTED_PEER(f32, float, 8, uint64_t)
SEGMENTED_PEER(bf16, __nv_bfloat16, 8, uint64_t)
SEGMENTED_PEER(i64, int64_t, 8, uint64_t)
SEGMENTED_PEER(f64, double, 8, uint64_t)

#define PEER(key, Key, value_bytes, Value)                                                                             \
  extern "C" int cub_sort_##key##_##value_bytes(Call *call) { return sort<Key, Value>(*call); }

PEER(u8, uint8_t, 0, NoValue)
PEER(u8, uint8_t, 4, uint32_t)
PEER(u8, uint8_t, 8, uint64_t)
PEER(u16, uint16_t, 0, NoValue)
PEER(u16, uint16_t, 4, uint32_t)
PEER(bf16, __nv_bfloat16, 0, NoValue)
PEER(bf16, __nv_bfloat16, 4, uint32_t)
PEER(bf16, __nv_bfloat16, 8, uint64_t)
PEER(u32, uint32_t, 0, NoValue)
PEER(u32, uint32_t, 1, uint8_t)
PEER(u32, uint32_t, 2, uint16_t)
PEER(u32, uint32_t, 4, uint32_t)
PEER(u32, uint32_t, 8, uint64_t)
PEER(u32, uint32_t, 16, uint4)
PEER(f32, float, 0, NoValue)
PEER(f32, float, 4, uint32_t)
PEER(u64, uint64_t, 0, NoValue)
PEER(u64, uint64_t, 4, uint32_t)
PEER(u64, uint64_t, 16, uint4)
PEER(i64, int64_t, 8, uint64_t)
PEER(f64, double, 0, NoValue)
PEER(f64, double, 4, uint32_t)

// Mirrors `PartitionCall` in src/peer.rs.
struct PartitionCall {
  void *scratch; // Null asks for `scratch_bytes`.
  size_t scratch_bytes;
  void *items, *parts[3];
  int *counts;
  uint64_t bounds[2];
  cudaStream_t stream;
  int len;
};

template <class Key> struct Below {
  Key bound;
  __device__ bool operator()(Key key) const { return key < bound; }
};

template <class Key> int partition(PartitionCall &call) {
  auto part = [&](int index) { return static_cast<Key *>(call.parts[index]); };
  return cub::DevicePartition::If(call.scratch, call.scratch_bytes, static_cast<Key *>(call.items), part(0), part(1),
                                  part(2), call.counts, call.len, Below<Key>{Key(call.bounds[0])},
                                  Below<Key>{Key(call.bounds[1])}, call.stream);
}

extern "C" int cub_partition_u8(PartitionCall *call) { return partition<uint8_t>(*call); }
extern "C" int cub_partition_u32(PartitionCall *call) { return partition<uint32_t>(*call); }
extern "C" int cub_partition_u64(PartitionCall *call) { return partition<uint64_t>(*call); }

__global__ void find_difference(const uint8_t *a, const uint8_t *b, size_t bytes, int *found) {
  for (size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x; i < bytes; i += size_t(gridDim.x) * blockDim.x)
    if (a[i] != b[i])
      *found = 1;
}

// Sets the device word `found` if the arrays differ.
extern "C" int mark_if_different(const uint8_t *a, const uint8_t *b, size_t bytes, int *found, cudaStream_t stream) {
  find_difference<<<4096, 256, 0, stream>>>(a, b, bytes, found);
  return cudaGetLastError();
}
