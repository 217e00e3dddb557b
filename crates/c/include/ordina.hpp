// Ordina under CUB's names. Replace <cub/cub.cuh> with this file, write `namespace cub = ordina;`, and link libordina.
//
// It has DeviceRadixSort, DeviceSegmentedSort, DeviceSegmentedRadixSort and DevicePartition, for raw pointers. After a
// sort fails, ordina_last_error() says why. The manual's page "C and C++" lists what differs from CUB.
#pragma once

#if !__has_include(<cuda_runtime_api.h>)
#error "ordina.hpp needs the CUDA toolkit's headers. For the CPU, or without them, include ordina.h."
#endif

#include <cuda_runtime_api.h>

#include "ordina.h"
#include "ordina/partition.hpp"
#include "ordina/sort.hpp"
