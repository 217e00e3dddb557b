// Runs one group of the checks of ordina.h.
#include "arena.hpp"

#include <map>

#ifdef WITH_CUDA
#include "gpu.hpp"
#endif

int main(int count, char **arguments) {
  const std::map<std::string, void (*)()> groups = {
      {"operations", check_operations}, {"refusals", check_refusals}, {"threads", check_threads}, {"fuzz", check_fuzz}};
  CHECK(count == 2 && groups.count(arguments[1]) == 1);
#ifdef WITH_CUDA
  need_gpu();
#endif
  groups.at(arguments[1])();
}
