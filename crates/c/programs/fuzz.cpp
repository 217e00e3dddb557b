// Seeded calls of every function, in which each argument is now and then hostile. None may crash or panic. One that
// fails writes nothing, and one that succeeds writes only its outputs and its scratch.
#include "arena.hpp"

#include <algorithm>
#include <limits>
#include <memory>
#include <random>
#include <thread>

namespace {

// Each new type costs a GPU a compile.
constexpr int ROUNDS = Arena::DEVICE.device_type == kDLCPU ? 10000 : 400;
constexpr DLDataType F32 = dtype_of<float>(), I64 = dtype_of<int64_t>(), BOOL = dtype_of<Bool>();

class Fuzzer {
public:
  int64_t rows = 0, len = 0, k = 0;
  int successes = 0;
  std::vector<const DLTensor *> outputs;

  explicit Fuzzer(unsigned seed) : random(seed) {}

  void start() {
    arena.clear(), outputs.clear(), kept.clear();
    // As integers or as floats, these are small and often equal.
    for (size_t at = 0; at < arena.bytes.size(); at += 4)
      arena.bytes[at] = at % 8 == 0 ? random() % 4 : 0,
      arena.bytes[at + 1] = arena.bytes[at + 2] = arena.bytes[at + 3] = 0;
    arena.take(MARGIN);
    rows = random() % 4, len = random() % 40, k = random() % (len + 1);
  }

  bool flag() { return random() % 2; }

  template <class T> T number(T usual) {
    using Limits = std::numeric_limits<T>;
    return is_hostile()
               ? pick<T>({0, 1, T(-1), T(-2), 65, T(usual + 1), Limits::max(), Limits::lowest(), Limits::quiet_NaN()})
               : usual;
  }

  // It stays alive until the next round.
  template <class T> const T *pointer(T value) {
    kept.push_back(std::make_shared<T>(value));
    return is_hostile() ? nullptr : static_cast<const T *>(kept.back().get());
  }

  template <class T> const T *sized(T value) {
    value.size = number(sizeof value);
    return pointer(value);
  }

  const DLTensor *in(DLDataType dtype, const Shape &shape) { return spoiled(arena.tensor(dtype, shape)); }
  const DLTensor *out(DLDataType dtype, const Shape &shape) { return outputs.emplace_back(in(dtype, shape)); }
  const DLTensor *offsets() { return spoiled(arena.input(Shape{number<int64_t>(0), number(k), number(len)})); }

  const DLTensor *sometimes(const DLTensor *tensor) {
    if (flag())
      return tensor;
    outputs.erase(std::remove(outputs.begin(), outputs.end(), tensor), outputs.end());
    return nullptr;
  }

  template <class Function, class... Arguments> void call(Function function, Arguments... arguments) {
    size_t answer = 0;
    ordina_execution execution = arena.execution();
    execution.scratch_query = is_hostile() ? &answer : nullptr;
    execution.scratch = is_hostile() ? arena.base + random() % (2 * MARGIN) : nullptr;
    execution.scratch_bytes = (execution.scratch != nullptr) != is_hostile() ? random() % MARGIN : 0;
    Bytes expected = arena.bytes;
    const ordina_execution *given = sized(execution);
    // The arena's stream does not follow the default one.
    const ordina_status status =
        arena.call_with(given == nullptr && arena.stream != nullptr ? &execution : given, function, arguments...);
    CHECK(status >= ORDINA_OK && status <= ORDINA_NO_DEVICE && (status == ORDINA_OK || *ordina_last_error() != 0));
    auto allow = [&](Extent extent) {
      if (extent.start < extent.end)
        std::copy(&arena.bytes[extent.start], &arena.bytes[extent.end], &expected[extent.start]);
    };
    // A GPU that checks offsets does so in its scratch.
    if (const Wide start = static_cast<unsigned char *>(execution.scratch) - arena.base;
        execution.scratch != nullptr && arena.stream != nullptr)
      allow({start, start + Wide(execution.scratch_bytes), 0});
    if (status == ORDINA_OK && (given == nullptr || execution.scratch_query == nullptr)) {
      successes++;
      for (const DLTensor *output : outputs)
        allow(output == nullptr ? Extent{} : extent(*output));
    }
    CHECK(arena.bytes == expected);
  }

private:
  using Wide = __int128;
  static constexpr size_t MARGIN = 4096;

  // Within the arena.
  struct Extent {
    Wide start, end, items;
  };

  Arena arena{8 * MARGIN};
  std::mt19937_64 random;
  std::vector<std::shared_ptr<void>> kept;

  bool is_hostile() { return random() % 12 == 0; }
  template <class T> T pick(std::initializer_list<T> choices) { return choices.begin()[random() % choices.size()]; }

  // Its numbers saturate far beyond any address.
  Extent extent(const DLTensor &tensor) const {
    auto times = [](Wide a, Wide b) {
      constexpr long double FAR = 1e30L;
      return Wide(std::clamp(static_cast<long double>(a) * static_cast<long double>(b), -FAR, FAR));
    };
    const Wide item_bytes = tensor.dtype.bits * tensor.dtype.lanes / 8;
    const Wide first = static_cast<unsigned char *>(tensor.data) - arena.base + Wide(tensor.byte_offset);
    Extent extent = {first, first + item_bytes, 1};
    for (int axis = tensor.ndim - 1; axis >= 0; axis--) {
      const Wide reach = times(times(tensor.strides != nullptr ? tensor.strides[axis] : extent.items, item_bytes),
                               Wide(tensor.shape[axis]) - 1);
      (reach < 0 ? extent.start : extent.end) += reach;
      extent.items = times(extent.items, std::max<int64_t>(tensor.shape[axis], 0));
    }
    return extent.items == 0 ? Extent{} : extent;
  }

  // Whether it is within the arena, or cannot be memory at all. Nothing can refuse a tensor that is neither.
  bool is_honest(const DLTensor &tensor) const {
    if (tensor.data == nullptr || tensor.ndim < 0 || (tensor.shape == nullptr && tensor.ndim > 0))
      return true;
    const Extent at = extent(tensor);
    return at.end - at.start > INT64_MAX || (at.start >= 0 && at.end < Wide(arena.bytes.size()) && at.items < 100000);
  }

  const DLTensor *spoiled(DLTensor *tensor) {
    if (random() % 60 == 0)
      return nullptr;
    for (bool goes_on = is_hostile(); goes_on; goes_on = random() % 3 == 0) {
      const DLTensor before = *tensor;
      change(*tensor);
      *tensor = is_honest(*tensor) ? *tensor : before;
    }
    return tensor;
  }

  void change(DLTensor &tensor) {
    auto numbers = [&](int count, std::initializer_list<int64_t> choices) {
      Shape all(std::max(count, 0));
      std::generate(all.begin(), all.end(), [&] { return count > 9 ? 1 : pick(choices); });
      return arena.keep(all);
    };
    switch (random() % 12) {
    case 0:
      tensor.data = flag() ? nullptr : arena.base + MARGIN + random() % 64 * 8;
      break;
    case 1:
      tensor.byte_offset = random() % 64;
      break;
    case 2:
      tensor.dtype = {uint8_t(random() % 8), pick<uint8_t>({0, 1, 4, 8, 16, 32, 64, 128, 255}),
                      pick<uint16_t>({0, 1, 1, 1, 2, 65535})};
      break;
    case 3:
      tensor.device = {pick({kDLCUDA, DLDeviceType(0), DLDeviceType(7)}), pick({-1, 99})};
      break;
    case 4:
      tensor.shape = nullptr;
      break;
    case 5:
    case 6:
      tensor.ndim = pick({-1, 0, 1, 2, 3, 64, 65}), tensor.strides = nullptr;
      [[fallthrough]];
    case 7:
      tensor.shape =
          numbers(tensor.ndim, {0, 1, 2, rows, len, k, -1, INT64_MAX, INT64_MIN, int64_t(1) << 32, int64_t(1) << 62});
      break;
    default:
      tensor.strides =
          numbers(tensor.ndim, {0, 1, 1, 2, -1, -3, rows, len, -len, INT64_MAX, INT64_MIN, int64_t(1) << 62});
    }
  }
};

const ordina_sort_options *sort_options(Fuzzer &f) {
  const bool has_bits = f.flag();
  return f.sized(ordina_sort_options{0, f.flag(), f.flag(), has_bits, f.number(0u), f.number(has_bits ? 20u : 0u)});
}

const ordina_topk_options *topk_options(Fuzzer &f, const DLTensor *lengths) {
  return f.sized(ordina_topk_options{0, f.flag(), f.flag(), f.flag(), lengths, f.pointer(1.0)});
}

const ordina_quantile_options *quantile_options(Fuzzer &f, const DLTensor *q) {
  return f.sized(ordina_quantile_options{0, f.number(0), f.flag(), f.pointer(f.number(1)), 1, q});
}

const ordina_predicate *predicate(Fuzzer &f) {
  return f.sized(f.flag()   ? ordina_predicate{0, f.number(0), nullptr, f.in(BOOL, {f.len})}
                 : f.flag() ? ordina_predicate{0, f.number(1), f.pointer(0.0), nullptr}
                            : ordina_predicate{0, f.number(6), nullptr, f.in(F32, {})});
}

template <auto UNIQUE> void unique(Fuzzer &f) {
  const ordina_unique_options options = {0,
                                         true,
                                         f.number(1),
                                         f.flag(),
                                         f.flag(),
                                         f.pointer(1.0),
                                         f.sometimes(f.out(I64, {f.k})),
                                         f.sometimes(f.out(I64, {f.len})),
                                         f.sometimes(f.out(I64, {f.k}))};
  const ordina_unique_options *given = f.sized(options);
  if (given == nullptr)
    f.outputs.clear();
  f.call(UNIQUE, f.in(F32, {f.rows, f.len}), f.out(F32, {f.rows, f.k}), f.out(I64, {}), given);
}

const ordina_random_options *random_options(Fuzzer &f) {
  return f.sized(ordina_random_options{0, f.sometimes(f.in(I64, {}))});
}

void (*const CALLS[])(Fuzzer &) = {
    [](Fuzzer &f) {
      f.call(ordina_sort, f.in(F32, {f.rows, f.len}), f.number(-1), f.out(F32, {f.rows, f.len}),
             f.out(I64, {f.rows, f.len}), sort_options(f));
    },
    [](Fuzzer &f) {
      f.call(ordina_sort_pairs, f.in(F32, {f.len}), f.in(I64, {f.len}), f.number(0), f.out(F32, {f.len}),
             f.out(I64, {f.len}), sort_options(f));
    },
    [](Fuzzer &f) {
      f.call(ordina_segmented_sort, f.in(F32, {f.len}), f.offsets(), f.out(F32, {f.len}), f.out(I64, {f.len}),
             sort_options(f));
    },
    [](Fuzzer &f) {
      f.call(ordina_segmented_sort_pairs, f.in(F32, {f.len}), f.in(I64, {f.len}), f.offsets(), f.out(F32, {f.len}),
             f.out(I64, {f.len}), sort_options(f));
    },
    [](Fuzzer &f) {
      const DLTensor *first = f.in(F32, {f.len}), *second = f.in(I64, {f.len});
      const DLTensor keys[] = {first != nullptr ? *first : DLTensor{}, second != nullptr ? *second : DLTensor{}};
      const bool descending[] = {f.flag(), f.flag()};
      f.call(ordina_lexsort, keys, f.flag() ? descending : nullptr, std::min(f.number<size_t>(2), size_t(2)),
             f.out(I64, {f.len}));
    },
    [](Fuzzer &f) {
      f.call(ordina_topk, f.in(F32, {f.rows, f.len}), f.number<size_t>(f.k), f.number(1), f.out(F32, {f.rows, f.k}),
             f.out(I64, {f.rows, f.k}), topk_options(f, f.sometimes(f.in(I64, {f.rows}))));
    },
    [](Fuzzer &f) {
      f.call(ordina_segmented_topk, f.in(F32, {f.len}), f.offsets(), f.number<size_t>(f.k), f.out(F32, {2, f.k}),
             f.out(I64, {2, f.k}), topk_options(f, nullptr));
    },
    [](Fuzzer &f) {
      const ordina_top_p_options options = {0, f.number<size_t>(f.k), f.sometimes(f.in(F32, {f.rows})),
                                            f.sometimes(f.in(I64, {f.rows}))};
      f.call(ordina_top_p, f.in(F32, {f.rows, f.len}), f.number(0.5), f.out(BOOL, {f.rows, f.len}), f.sized(options));
    },
    [](Fuzzer &f) {
      f.call(ordina_kth, f.in(F32, {f.rows, f.len}), f.pointer(f.number<size_t>(f.k)), 1, f.number(1),
             f.out(F32, {f.rows}), f.out(I64, {f.rows}),
             f.sized(ordina_kth_options{0, f.flag(), f.sometimes(f.in(I64, {1}))}));
    },
    [](Fuzzer &f) {
      f.call(ordina_quantile, f.in(F32, {f.rows, f.len}), f.pointer(f.number(0.3)), 1, f.out(F32, {f.rows}),
             quantile_options(f, f.sometimes(f.in(F32, {1}))));
    },
    [](Fuzzer &f) {
      f.call(ordina_median, f.in(F32, {f.rows, f.len}), f.out(F32, {f.rows}), quantile_options(f, nullptr));
    },
    [](Fuzzer &f) {
      f.call(ordina_searchsorted, f.in(F32, {f.rows, f.len}), f.in(F32, {f.rows, f.k}), f.out(I64, {f.rows, f.k}),
             f.sized(ordina_searchsorted_options{0, f.flag(), f.flag()}));
    },
    [](Fuzzer &f) {
      f.call(ordina_partition3, f.in(F32, {f.len}), predicate(f), predicate(f), f.out(F32, {f.len}), f.out(I64, {3}),
             f.out(I64, {f.len}));
    },
    unique<ordina_unique>,
    unique<ordina_unique_consecutive>,
    [](Fuzzer &f) { f.call(ordina_randperm, f.number<uint64_t>(7), f.out(I64, {f.rows, f.len}), random_options(f)); },
    [](Fuzzer &f) {
      f.call(ordina_lazy_randperm, f.number<uint64_t>(99), f.number<uint64_t>(f.k), 7, f.out(I64, {f.len}),
             random_options(f));
    },
    [](Fuzzer &f) {
      f.call(ordina_shuffle, f.in(F32, {f.len, f.rows}), 7, f.out(F32, {f.len, f.rows}), random_options(f));
    },
};

} // namespace

void check_fuzz() {
  const char *chosen = std::getenv("ORDINA_SEED");
  const unsigned seed = chosen != nullptr ? std::strtoul(chosen, nullptr, 10) : 0;
  std::vector<std::thread> threads;
  for (unsigned number = 0; number < std::size(CALLS); number++)
    threads.emplace_back([=] {
      Fuzzer fuzzer(100 * seed + number);
      for (int round = 0; round < ROUNDS; round++)
        fuzzer.start(), CALLS[number](fuzzer);
      std::printf("call %u: %d of %d succeeded\n", number, fuzzer.successes, ROUNDS);
      CHECK(fuzzer.successes > ROUNDS / 10 && fuzzer.successes < ROUNDS * 9 / 10);
    });
  for (std::thread &thread : threads)
    thread.join();
}
