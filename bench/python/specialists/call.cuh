// The C interface that each specialist is put behind, for the scoreboard to time. The product never uses it.
#pragma once

#include <cstdint>
#include <cuda_bf16.h>
#include <cuda_runtime.h>
#include <exception>
#include <string>

// Mirrors `_Call` in peers.py.
struct Call {
  void *scratch; // Null asks for `scratch_bytes`. It is zeroed once, and then kept from call to call.
  size_t scratch_bytes;
  void *input;
  void *values;
  int *indices;
  const int *lengths; // `length` for each row.
  cudaStream_t stream;
  int rows;
  int length;
  int k;
  int output_stride; // More than `k` only for a peer that asks for padding.
  int is_bf16;
  float p;
};

// Calls `launch` with a value of the input's type.
template <class Launch> cudaError_t with_type(const Call &call, Launch launch) {
  return call.is_bf16 ? launch(__nv_bfloat16()) : launch(float());
}

// Answers a call that only asks for the size of its scratch, and says whether this was one.
inline bool answer_query(Call &call, size_t scratch_bytes = 0) {
  if (!call.scratch)
    call.scratch_bytes = scratch_bytes;
  return !call.scratch;
}

inline int device_attribute(cudaDeviceAttr attribute) {
  int value = 0;
  cudaDeviceGetAttribute(&value, attribute, 0);
  return value;
}

// Null, or what went wrong.
template <class Launch> const char *failure_of(Launch launch) {
  static std::string message;
  try {
    cudaError_t status = launch(), last = cudaGetLastError();
    status = status ? status : last;
    return status ? cudaGetErrorString(status) : nullptr;
  } catch (const std::exception &error) {
    message = error.what();
    return message.c_str();
  }
}

#define EXPORT(name, launch)                                                                                           \
  extern "C" __attribute__((visibility("default"))) const char *name(Call &call) {                                     \
    return failure_of([&] { return launch(call); });                                                                   \
  }
