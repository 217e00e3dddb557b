// Calls that ordina.hpp must refuse to compile, each with a message that says why. CASE chooses one.
#include <ordina.hpp>

#include <iterator>

struct Point {
  float x, y, z;
};

struct Decomposer {};

[[maybe_unused]] static cudaError_t call(size_t bytes, int *ints, Point *points) {
  [[maybe_unused]] const std::reverse_iterator<int *> iterator(ints);
#if CASE == 0
  return ordina::DeviceRadixSort::SortKeys(nullptr, bytes, points, points, 1);
#elif CASE == 1
  return ordina::DeviceRadixSort::SortPairs(nullptr, bytes, ints, ints, points, points, 1);
#elif CASE == 2
  return ordina::DeviceRadixSort::SortKeys(nullptr, bytes, points, points, 1, Decomposer{});
#elif CASE == 3
  return ordina::DeviceSegmentedSort::SortKeys(nullptr, bytes, ints, ints, 1, 1, iterator, iterator + 1);
#elif CASE == 4
  return ordina::DevicePartition::Flagged(nullptr, bytes, points, ints, iterator, ints, 1);
#endif
}
