// CUB's device-wide partitions. They call the program's own functors, so their kernel is compiled with the program.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#ifdef __CUDACC__

// The library's own kernel is made of the same files. Their macros stay within this one.
#pragma push_macro("INLINE")
#pragma push_macro("PRAGMA")
#pragma push_macro("UNROLL")
#pragma push_macro("UNROLL_BY")
#pragma push_macro("NO_UNROLL")
#pragma push_macro("THREADS")
#undef INLINE
#undef PRAGMA
#undef UNROLL
#undef UNROLL_BY
#undef NO_UNROLL
#undef THREADS

namespace ordina::detail {

constexpr int THREADS = 512;
#ifdef __CUDA_ARCH__
constexpr int FEATURE_LEVEL = __CUDA_ARCH__ / 10;
#else
constexpr int FEATURE_LEVEL = 0;
#endif

#include "kernels/tile.cuh"

// The longest runs that leave room in shared memory for four blocks on an H100.
constexpr int run_len(std::size_t item_bytes) {
  return item_bytes <= 2    ? 27
         : item_bytes <= 4  ? 17
         : item_bytes <= 8  ? 11
         : item_bytes <= 16 ? 5
                            : int(80 / item_bytes) | 1;
}

template <class T> struct TileOf {
  static constexpr int PIECE = alignof(T) < 16 ? alignof(T) : 16;
  using Type = PartitionTile<run_len(sizeof(T)), Unsigned<PIECE>, sizeof(T) / PIECE>;

  struct Shared {
    typename Type::StagedItems items;
    typename Type::Places places;
  };
};

// A test is given an item and its position.
template <class Functor> struct Passes {
  Functor functor;
  template <class T> INLINE bool operator()(T item, u64) { return static_cast<bool>(functor(item)); }
};

template <class Flag> struct IsFlagged {
  const Flag *flags;
  template <class T> INLINE bool operator()(const T &, u64 position) { return static_cast<bool>(flags[position]); }
};

// As the second test, it asks for two parts in one array, with the second reversed.
struct NoSecondPart {
  template <class T> INLINE bool operator()(const T &, u64) { return false; }
};

template <class T, class Count> struct Partition {
  const T *items;
  T *parts[3];
  Count *counts;
  u64 len;
  LookBack<2> chain;
};

template <class T, class Count, class First, class Second>
__global__ void __launch_bounds__(THREADS, 2)
    partition_scatter(const Partition<T, Count> partition, First first, Second second) {
  constexpr bool HAS_TWO_PARTS = std::is_same_v<Second, NoSecondPart>;
  extern __shared__ __align__(16) u8 partition_shared[];
  auto &shared = *reinterpret_cast<typename TileOf<T>::Shared *>(partition_shared);
  const u8 *all = reinterpret_cast<const u8 *>(partition.items);

  typename TileOf<T>::Type tile(gridDim.x == 1 ? 0 : partition.chain.claim_tile(), all, partition.len);
  tile.stage(shared.items);
  tile.prefetch_later(all);
  await_stages();

  u32 members[2];
  auto at = [&](auto &test, u32 place) {
    return test(reinterpret_cast<const T *>(tile.items)[place], tile.first + place);
  };
  if (tile.count == tile.LEN)
    tile.test(members, [&](u32 place) { return at(first, place); }, [&](u32 place) { return at(second, place); });
  else
    tile.test(
        members, [&](u32 place) { return place < tile.count && at(first, place); },
        [&](u32 place) { return place < tile.count && at(second, place); });

  Share shares[3];
  tile.find_shares(shares, members, shared.places, partition.chain, [&](u64 firsts, u64 seconds) {
    partition.counts[0] = static_cast<Count>(firsts);
    if constexpr (!HAS_TWO_PARTS)
      partition.counts[1] = static_cast<Count>(seconds);
  });
  tile.write(partition.parts[0], shares[0]);
  if constexpr (!HAS_TWO_PARTS)
    tile.write(partition.parts[1], shares[1]);
  tile.template write<HAS_TWO_PARTS>(partition.parts[2], shares[2]);
}

template <class T, class Count, class First, class Second>
cudaError_t launch_partition(void *scratch, std::size_t &scratch_bytes, Partition<T, Count> partition, First first,
                             Second second, cudaStream_t stream) {
  using Status = LookBack<2>::Counts;
  constexpr u64 TILE_LEN = TileOf<T>::Type::LEN;
  const u64 tiles = partition.len == 0 ? 1 : (partition.len - 1) / TILE_LEN + 1;
  if (tiles > INT32_MAX)
    return cudaErrorInvalidValue;
  // The ticket counter comes before the tiles' statuses, and the scratch may have any alignment.
  const std::size_t chain_bytes = (1 + tiles) * sizeof(Status), needed = chain_bytes + sizeof(Status);
  if (scratch == nullptr) {
    scratch_bytes = needed;
    return cudaSuccess;
  }
  if (scratch_bytes < needed || partition.counts == nullptr || (partition.items == nullptr && partition.len > 0))
    return cudaErrorInvalidValue;
  u8 *chain = static_cast<u8 *>(scratch) + -reinterpret_cast<std::uintptr_t>(scratch) % sizeof(Status);
  partition.chain = {reinterpret_cast<u32 *>(chain), reinterpret_cast<Status *>(chain) + 1};

  const auto kernel = partition_scatter<T, Count, First, Second>;
  constexpr int SHARED = sizeof(typename TileOf<T>::Shared);
  cudaError_t error = cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, SHARED);
  if (error == cudaSuccess && tiles > 1)
    error = cudaMemsetAsync(chain, 0, chain_bytes, stream);
  void *arguments[] = {&partition, &first, &second};
  return error != cudaSuccess ? error
                              : cudaLaunchKernel(kernel, dim3(u32(tiles)), dim3(THREADS), arguments, SHARED, stream);
}

} // namespace ordina::detail

#undef INLINE
#undef PRAGMA
#undef UNROLL
#undef UNROLL_BY
#undef NO_UNROLL
#pragma pop_macro("INLINE")
#pragma pop_macro("PRAGMA")
#pragma pop_macro("UNROLL")
#pragma pop_macro("UNROLL_BY")
#pragma pop_macro("NO_UNROLL")
#pragma pop_macro("THREADS")

#endif

namespace ordina {

class DevicePartition {
public:
  // The items that pass the first functor, those that pass only the second, and the rest, each in input order.
  // `d_num_selected_out` gets the first two lengths.
  template <class In, class FirstOut, class SecondOut, class RestOut, class CountsOut, class First, class Second,
            class Count>
  static cudaError_t If(void *d_temp_storage, std::size_t &temp_storage_bytes, In d_in, FirstOut d_first_part_out,
                        SecondOut d_second_part_out, RestOut d_unselected_out, CountsOut d_num_selected_out,
                        Count num_items, First select_first_part_op, Second select_second_part_op,
                        cudaStream_t stream = nullptr) {
    return run<false>(d_temp_storage, temp_storage_bytes, d_in, d_first_part_out, d_second_part_out, d_unselected_out,
                      d_num_selected_out, num_items, select_first_part_op, select_second_part_op, stream);
  }

  // The items that pass, in input order, and then the rest in reverse order.
  template <class In, class Out, class CountOut, class Select, class Count>
  static cudaError_t If(void *d_temp_storage, std::size_t &temp_storage_bytes, In d_in, Out d_out,
                        CountOut d_num_selected_out, Count num_items, Select select_op, cudaStream_t stream = nullptr) {
    return run<false>(d_temp_storage, temp_storage_bytes, d_in, d_out, d_out, d_out, d_num_selected_out, num_items,
                      select_op, nullptr, stream);
  }

  // The same for the items whose flags are true.
  template <class In, class Flags, class Out, class CountOut, class Count>
  static cudaError_t Flagged(void *d_temp_storage, std::size_t &temp_storage_bytes, In d_in, Flags d_flags, Out d_out,
                             CountOut d_num_selected_out, Count num_items, cudaStream_t stream = nullptr) {
    return run<true>(d_temp_storage, temp_storage_bytes, d_in, d_out, d_out, d_out, d_num_selected_out, num_items,
                     d_flags, nullptr, stream);
  }

private:
  template <bool HAS_FLAGS, class In, class FirstOut, class SecondOut, class RestOut, class CountsOut, class First,
            class Second>
  static cudaError_t run(void *scratch, std::size_t &scratch_bytes, In in, FirstOut first_out, SecondOut second_out,
                         RestOut rest_out, CountsOut counts, std::uint64_t len, First first, Second second,
                         cudaStream_t stream) {
#ifdef __CUDACC__
    using T = std::remove_cv_t<std::remove_pointer_t<In>>;
    constexpr bool ARE_POINTERS = std::is_pointer_v<In> && std::is_same_v<FirstOut, T *> &&
                                  std::is_same_v<SecondOut, T *> && std::is_same_v<RestOut, T *> &&
                                  std::is_pointer_v<CountsOut> && (!HAS_FLAGS || std::is_pointer_v<First>);
    static_assert(ARE_POINTERS, "Ordina takes raw pointers, not iterators, and the outputs have the input's type");
    if constexpr (ARE_POINTERS) {
      const detail::Partition<T, std::remove_pointer_t<CountsOut>> partition = {
          in, {first_out, second_out, rest_out}, counts, len, {}};
      auto launch = [&](auto... tests) {
        return detail::launch_partition(scratch, scratch_bytes, partition, tests..., stream);
      };
      if constexpr (HAS_FLAGS)
        return launch(detail::IsFlagged<std::remove_pointer_t<First>>{first}, detail::NoSecondPart{});
      else if constexpr (std::is_null_pointer_v<Second>)
        return launch(detail::Passes<First>{first}, detail::NoSecondPart{});
      else
        return launch(detail::Passes<First>{first}, detail::Passes<Second>{second});
    } else {
      return cudaErrorNotSupported;
    }
#else
    static_assert(sizeof(In) == 0, "Ordina's DevicePartition needs nvcc; ordina_partition3 in ordina.h does not");
    return cudaErrorNotSupported;
#endif
  }
};

} // namespace ordina
