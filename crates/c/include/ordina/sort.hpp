// CUB's device-wide sorts. Each of them is stable.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

struct __half;
struct __nv_bfloat16;

namespace ordina {

// Two arrays, of which a sort reads the current one. Afterwards the current one has the result.
template <class T> struct DoubleBuffer {
  T *d_buffers[2] = {};
  int selector = 0;

  DoubleBuffer() = default;
  __host__ __device__ DoubleBuffer(T *d_current, T *d_alternate) : d_buffers{d_current, d_alternate} {}

  __host__ __device__ T *Current() const { return d_buffers[selector]; }
  __host__ __device__ T *Alternate() const { return d_buffers[selector ^ 1]; }
};

namespace detail {

// These two structs and the function are the ABI between this header and the library's `cub.rs`.
struct Pair {
  const void *first, *second;
  std::int64_t count;
  std::uint8_t code, bits;
};

struct Sort {
  std::size_t size;
  Pair keys, values, segments;
  cudaStream_t stream;
  void *scratch;
  std::size_t *scratch_bytes;
  std::int32_t device, begin_bit, end_bit;
  bool descending;
};

extern "C" int ordina_cub_sort(const Sort *sort);

template <class...> constexpr bool never = false;

// An iterator, or a decomposer: any class but a double buffer and one that converts to a number or a stream.
template <class T>
constexpr bool is_decomposer =
    std::is_class_v<T> && !std::is_convertible_v<T, int> && !std::is_convertible_v<T, cudaStream_t>;
template <class T> inline constexpr bool is_decomposer<DoubleBuffer<T>> = false;

template <class Key> constexpr std::uint8_t key_code() {
  if constexpr (std::is_same_v<Key, bool>)
    return kDLBool;
  else if constexpr (std::is_integral_v<Key> && sizeof(Key) <= 8)
    return std::is_signed_v<Key> ? kDLInt : kDLUInt;
  else if constexpr (std::is_same_v<Key, float> || std::is_same_v<Key, double> || std::is_same_v<Key, __half>)
    return kDLFloat;
  else
    static_assert(std::is_same_v<Key, __nv_bfloat16>,
                  "Ordina's keys are bools, integers of up to 64 bits, __half, __nv_bfloat16, float and double");
  return kDLBfloat;
}

template <class Key, class Count> Pair keys(const Key *in, Key *out, Count count) {
  static_assert(std::is_integral_v<Count>, "the number of items must be an integer");
  return {in, out, static_cast<std::int64_t>(count), key_code<Key>(), 8 * sizeof(Key)};
}

template <class Value> Pair values(const Value *in, Value *out) {
  static_assert(sizeof(Value) <= 16 && (sizeof(Value) & (sizeof(Value) - 1)) == 0,
                "Ordina moves values of 1, 2, 4, 8 or 16 bytes; sort indices instead, and gather by them");
  return {in, out, 0, kDLOpaqueHandle, std::uint8_t(8 * sizeof(Value))};
}

template <class Begin, class End> Pair segments(Begin begin, End end, std::int64_t count) {
  if constexpr (std::is_pointer_v<Begin> && std::is_pointer_v<End>) {
    using Offset = std::remove_cv_t<std::remove_pointer_t<Begin>>;
    static_assert(std::is_same_v<Offset, std::remove_cv_t<std::remove_pointer_t<End>>> && std::is_integral_v<Offset> &&
                      (sizeof(Offset) == 4 || sizeof(Offset) == 8),
                  "Ordina's begin and end offsets are integers of one type, with 32 or 64 bits");
    return {begin, end, count, std::is_signed_v<Offset> || sizeof(Offset) == 8 ? kDLInt : kDLUInt, 8 * sizeof(Offset)};
  } else {
    static_assert(never<Begin>, "Ordina takes raw pointers, not iterators; write the offsets to an array first");
    return {};
  }
}

// What a sort has besides its arrays.
struct Call {
  void *scratch;
  std::size_t &scratch_bytes;
  bool descending;
  int begin_bit, end_bit;
  cudaStream_t stream;
  Pair segments = {};

  cudaError_t sort(Pair keys, Pair values = {}) const {
    values.count = keys.count;
    Sort sort = {sizeof(Sort),   keys, values,    segments, stream,    scratch,
                 &scratch_bytes, 0,    begin_bit, end_bit,  descending};
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    sort.stream = stream == nullptr ? cudaStreamPerThread : stream;
#endif
    const cudaError_t error = cudaGetDevice(&sort.device);
    return error != cudaSuccess ? error : static_cast<cudaError_t>(ordina_cub_sort(&sort));
  }

  template <class Count, class Key, class... Value>
  cudaError_t sort(Count count, DoubleBuffer<Key> &key_buffer, DoubleBuffer<Value> &...value_buffer) const {
    const cudaError_t error = sort(keys(key_buffer.Current(), key_buffer.Alternate(), count),
                                   values(value_buffer.Current(), value_buffer.Alternate())...);
    if (error == cudaSuccess && scratch != nullptr)
      key_buffer.selector ^= 1, ((value_buffer.selector ^= 1), ...);
    return error;
  }
};

} // namespace detail

// Defines the sorts of keys and of pairs, on pointers and on double buffers. TYPES and REST are the further template
// parameters and the parameters after the arrays, of which CALL makes all of a `detail::Call` after its direction.
#define ORDINA_LIST(...) __VA_ARGS__
#define ORDINA_SORTS(KEYS, PAIRS, DESCENDING, TYPES, REST, CALL)                                                       \
  template <class Key, ORDINA_LIST TYPES>                                                                              \
  static cudaError_t KEYS(void *d_temp_storage, std::size_t &temp_storage_bytes, const Key *d_keys_in,                 \
                          Key *d_keys_out, ORDINA_LIST REST) {                                                         \
    return detail::Call{d_temp_storage, temp_storage_bytes, DESCENDING, ORDINA_LIST CALL}.sort(                        \
        detail::keys(d_keys_in, d_keys_out, num_items));                                                               \
  }                                                                                                                    \
  template <class Key, ORDINA_LIST TYPES>                                                                              \
  static cudaError_t KEYS(void *d_temp_storage, std::size_t &temp_storage_bytes, DoubleBuffer<Key> &d_keys,            \
                          ORDINA_LIST REST) {                                                                          \
    return detail::Call{d_temp_storage, temp_storage_bytes, DESCENDING, ORDINA_LIST CALL}.sort(num_items, d_keys);     \
  }                                                                                                                    \
  template <class Key, class Value, ORDINA_LIST TYPES>                                                                 \
  static cudaError_t PAIRS(void *d_temp_storage, std::size_t &temp_storage_bytes, const Key *d_keys_in,                \
                           Key *d_keys_out, const Value *d_values_in, Value *d_values_out, ORDINA_LIST REST) {         \
    return detail::Call{d_temp_storage, temp_storage_bytes, DESCENDING, ORDINA_LIST CALL}.sort(                        \
        detail::keys(d_keys_in, d_keys_out, num_items), detail::values(d_values_in, d_values_out));                    \
  }                                                                                                                    \
  template <class Key, class Value, ORDINA_LIST TYPES>                                                                 \
  static cudaError_t PAIRS(void *d_temp_storage, std::size_t &temp_storage_bytes, DoubleBuffer<Key> &d_keys,           \
                           DoubleBuffer<Value> &d_values, ORDINA_LIST REST) {                                          \
    return detail::Call{d_temp_storage, temp_storage_bytes, DESCENDING, ORDINA_LIST CALL}.sort(num_items, d_keys,      \
                                                                                               d_values);              \
  }

#define ORDINA_BOTH_DIRECTIONS(NAME, ...)                                                                              \
  ORDINA_SORTS(NAME##Keys, NAME##Pairs, false, __VA_ARGS__)                                                            \
  ORDINA_SORTS(NAME##KeysDescending, NAME##PairsDescending, true, __VA_ARGS__)

#define ORDINA_BITS int begin_bit = 0, int end_bit = 8 * sizeof(Key)
#define ORDINA_SEGMENTS std::int64_t num_items, std::int64_t num_segments, Begin d_begin_offsets, End d_end_offsets
#define ORDINA_OFFSETS detail::segments(d_begin_offsets, d_end_offsets, num_segments)

struct DeviceRadixSort {
  ORDINA_BOTH_DIRECTIONS(Sort, (class Count), (Count num_items, ORDINA_BITS, cudaStream_t stream = nullptr),
                         (begin_bit, end_bit, stream))

  // CUB's forms for keys that are structs have a decomposer after the number of items.
#define ORDINA_NO_DECOMPOSER(NAME)                                                                                     \
  template <class... Rest, std::enable_if_t<(detail::is_decomposer<Rest> || ...), int> = 0>                            \
  static cudaError_t NAME(void *, std::size_t &, Rest...) {                                                            \
    static_assert(detail::never<Rest...>,                                                                              \
                  "Ordina takes raw pointers, not iterators or decomposers; pack each key into an integer");           \
    return cudaErrorNotSupported;                                                                                      \
  }
  ORDINA_NO_DECOMPOSER(SortKeys)
  ORDINA_NO_DECOMPOSER(SortKeysDescending)
  ORDINA_NO_DECOMPOSER(SortPairs)
  ORDINA_NO_DECOMPOSER(SortPairsDescending)
};

struct DeviceSegmentedRadixSort {
  ORDINA_BOTH_DIRECTIONS(Sort, (class Begin, class End), (ORDINA_SEGMENTS, ORDINA_BITS, cudaStream_t stream = nullptr),
                         (begin_bit, end_bit, stream, ORDINA_OFFSETS))
};

struct DeviceSegmentedSort {
  ORDINA_BOTH_DIRECTIONS(Sort, (class Begin, class End), (ORDINA_SEGMENTS, cudaStream_t stream = nullptr),
                         (0, 8 * sizeof(Key), stream, ORDINA_OFFSETS))
  ORDINA_BOTH_DIRECTIONS(StableSort, (class Begin, class End), (ORDINA_SEGMENTS, cudaStream_t stream = nullptr),
                         (0, 8 * sizeof(Key), stream, ORDINA_OFFSETS))
};

#undef ORDINA_LIST
#undef ORDINA_SORTS
#undef ORDINA_BOTH_DIRECTIONS
#undef ORDINA_BITS
#undef ORDINA_SEGMENTS
#undef ORDINA_OFFSETS
#undef ORDINA_NO_DECOMPOSER

} // namespace ordina
