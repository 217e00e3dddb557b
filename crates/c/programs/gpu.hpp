// What a test does where there is no GPU.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cuda_runtime_api.h>

// Ends the program as skipped, or as failed if ORDINA_REQUIRE_GPU is set.
inline void need_gpu() {
  int count = 0;
  if (const cudaError_t error = cudaGetDeviceCount(&count); error != cudaSuccess || count == 0) {
    std::printf("no GPU: %s\n", cudaGetErrorString(error));
    std::exit(std::getenv("ORDINA_REQUIRE_GPU") != nullptr ? 1 : 77);
  }
}
