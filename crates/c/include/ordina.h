/* Ordina for C: stable sorts, selections, unique and permutations, with the same result on the CPU and on CUDA.
 *
 * Arrays are DLTensors on one device, and stay the caller's. An output is described by the caller and filled by the
 * call. `options` and `execution` may be NULL. In every struct `size` is its sizeof, and zero is the default of every
 * other field. The manual's page "C and C++" has the full rules. */
#ifndef ORDINA_H
#define ORDINA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if !defined(DLPACK_DLPACK_H_) && defined(__has_include)
#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#endif
#endif
#ifndef DLPACK_DLPACK_H_
#include "ordina/dlpack.h"
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* One of the values below. Later releases may add more. */
typedef int32_t ordina_status;
enum {
  ORDINA_OK = 0,
  ORDINA_INVALID_ARGUMENT = 1, /* A pointer, a value, a shape, a device, an overlap, or scratch that is too short. */
  ORDINA_INVALID_TYPE = 2,
  ORDINA_UNSUPPORTED = 3,
  ORDINA_OUT_OF_MEMORY = 4,
  ORDINA_INPUT_CHANGED = 5, /* Another thread wrote an input during the call. */
  ORDINA_CAPTURING = 6,     /* The call would wait for a stream that is being captured. */
  ORDINA_NO_DEVICE = 7,     /* The GPU or its driver is missing or too old. */
  ORDINA_NO_KERNEL = 8,     /* A kernel is not in the cache, and cannot be compiled. */
  ORDINA_CUDA_ERROR = 9,
  ORDINA_INTERNAL_ERROR = 10
};

/* Such as "0.1.0". */
const char *ordina_version(void);

/* Why this thread's last failed call failed, or "". It is valid until another call fails on this thread. */
const char *ordina_last_error(void);

/* The threads that a large call uses on the CPU. The default is one for each core. */
ordina_status ordina_set_num_threads(size_t count);
size_t ordina_get_num_threads(void);

/* Where a call on a GPU runs. A call on the CPU uses no stream and no scratch. */
typedef struct {
  size_t size;
  void *stream;  /* A cudaStream_t or CUstream. NULL is the legacy default stream. */
  void *scratch; /* Device memory at any alignment. With NULL, the call takes its own from a stream-ordered pool. */
  size_t scratch_bytes;
  /* Unless this is NULL, the call only checks its arguments and writes here how much scratch it needs. The tensors'
   * `data` is then ignored. */
  size_t *scratch_query;
} ordina_execution;

/* As an `axis`, it takes the whole array in row-major order. */
#define ORDINA_FLATTEN INT32_MIN

/* Sorts. An output may be exactly its own input. `sorted_keys` or `indices` may be NULL. */

typedef struct {
  size_t size;
  bool descending;
  bool unchecked; /* A GPU does not wait to check the offsets of segments. */
  bool has_bits;  /* Only the bits from `begin_bit` up to `end_bit` are compared. */
  uint32_t begin_bit, end_bit;
} ordina_sort_options;

ordina_status ordina_sort(const DLTensor *keys, int32_t axis, const DLTensor *sorted_keys, const DLTensor *indices,
                          const ordina_sort_options *options, const ordina_execution *execution);

/* The values are items of any type with 1, 2, 4, 8 or 16 bytes. */
ordina_status ordina_sort_pairs(const DLTensor *keys, const DLTensor *values, int32_t axis, const DLTensor *sorted_keys,
                                const DLTensor *sorted_values, const ordina_sort_options *options,
                                const ordina_execution *execution);

/* S segments have S + 1 offsets. */
ordina_status ordina_segmented_sort(const DLTensor *keys, const DLTensor *offsets, const DLTensor *sorted_keys,
                                    const DLTensor *indices, const ordina_sort_options *options,
                                    const ordina_execution *execution);

ordina_status ordina_segmented_sort_pairs(const DLTensor *keys, const DLTensor *values, const DLTensor *offsets,
                                          const DLTensor *sorted_keys, const DLTensor *sorted_values,
                                          const ordina_sort_options *options, const ordina_execution *execution);

/* The last of the `count` keys is the primary one. `descending` has a flag for each, or is NULL. */
ordina_status ordina_lexsort(const DLTensor *keys, const bool *descending, size_t count, const DLTensor *indices,
                             const ordina_execution *execution);

/* Selections. */

typedef struct {
  size_t size;
  bool smallest;
  bool unsorted;           /* The results stay in input order. */
  bool unchecked;          /* A GPU does not wait to check the offsets of segments. */
  const DLTensor *lengths; /* How many of each row's first items take part. */
  const void *fill_value;  /* One key in host memory, to pad short rows and segments with. */
} ordina_topk_options;

ordina_status ordina_topk(const DLTensor *keys, size_t k, int32_t axis, const DLTensor *values, const DLTensor *indices,
                          const ordina_topk_options *options, const ordina_execution *execution);

/* The outputs have a row of k items for each segment. */
ordina_status ordina_segmented_topk(const DLTensor *keys, const DLTensor *offsets, size_t k, const DLTensor *values,
                                    const DLTensor *indices, const ordina_topk_options *options,
                                    const ordina_execution *execution);

typedef struct {
  size_t size;
  size_t k;                 /* Only the k largest weights take part, unless it is 0. */
  const DLTensor *p_tensor; /* In place of p, one for each row. */
  const DLTensor *k_tensor; /* In place of k, one for each row. */
} ordina_top_p_options;

/* Along the last axis. `mask` has a bool for each weight. */
ordina_status ordina_top_p(const DLTensor *weights, double p, const DLTensor *mask, const ordina_top_p_options *options,
                           const ordina_execution *execution);

typedef struct {
  size_t size;
  bool descending;
  const DLTensor *k_tensor; /* In place of k and count. */
} ordina_kth_options;

/* The outputs have every row's result for the first of the `count` positions in k, then for the next. */
ordina_status ordina_kth(const DLTensor *keys, const size_t *k, size_t count, int32_t axis, const DLTensor *values,
                         const DLTensor *indices, const ordina_kth_options *options, const ordina_execution *execution);

enum { ORDINA_LINEAR = 0, ORDINA_LOWER = 1, ORDINA_HIGHER = 2, ORDINA_NEAREST = 3, ORDINA_MIDPOINT = 4 };

typedef struct {
  size_t size;
  int32_t method;
  bool ignore_nan;
  const int32_t *axes; /* NULL means all of them. */
  size_t axis_count;
  const DLTensor *q_tensor; /* In place of q and count. */
} ordina_quantile_options;

/* `values` is ordered as in ordina_kth. It is float64, or has the keys' type if that is a float or is only picked. */
ordina_status ordina_quantile(const DLTensor *keys, const double *q, size_t count, const DLTensor *values,
                              const ordina_quantile_options *options, const ordina_execution *execution);

/* Its options have no `method` and no `q_tensor`. */
ordina_status ordina_median(const DLTensor *keys, const DLTensor *values, const ordina_quantile_options *options,
                            const ordina_execution *execution);

typedef struct {
  size_t size;
  bool right;
  bool descending;
} ordina_searchsorted_options;

ordina_status ordina_searchsorted(const DLTensor *sorted_keys, const DLTensor *values, const DLTensor *indices,
                                  const ordina_searchsorted_options *options, const ordina_execution *execution);

/* Partition. */

enum {
  ORDINA_MASK = 0,
  ORDINA_LESS = 1,
  ORDINA_LESS_OR_EQUAL = 2,
  ORDINA_GREATER = 3,
  ORDINA_GREATER_OR_EQUAL = 4,
  ORDINA_EQUAL = 5,
  ORDINA_NOT_EQUAL = 6
};

typedef struct {
  size_t size;
  int32_t test;
  const void *bound;      /* One item in host memory, to compare with. */
  const DLTensor *tensor; /* The mask, or in place of `bound` one item on the device. */
} ordina_predicate;

/* `values` gets the items that pass `first`, then those that pass only `second`, then the rest. `counts` gets the three
 * lengths. `indices` may be NULL. With masks, the items may have any type. */
ordina_status ordina_partition3(const DLTensor *items, const ordina_predicate *first, const ordina_predicate *second,
                                const DLTensor *values, const DLTensor *counts, const DLTensor *indices,
                                const ordina_execution *execution);

/* Unique. The results are cut or padded to the size of `values`, and `length` gets their true number. */

typedef struct {
  size_t size;
  bool has_axis; /* Whole slices along `axis` are compared. */
  int32_t axis;
  bool distinct_nans;
  bool unsorted;                            /* The results are in order of first appearance. */
  const void *fill_value;                   /* One item in host memory, to pad `values` with. */
  const DLTensor *index, *inverse, *counts; /* Further outputs, of the type of `length`. */
} ordina_unique_options;

ordina_status ordina_unique(const DLTensor *items, const DLTensor *values, const DLTensor *length,
                            const ordina_unique_options *options, const ordina_execution *execution);

ordina_status ordina_unique_consecutive(const DLTensor *items, const DLTensor *values, const DLTensor *length,
                                        const ordina_unique_options *options, const ordina_execution *execution);

/* Permutations. */

typedef struct {
  size_t size;
  const DLTensor *seed_tensor; /* In place of the seed, one 64-bit integer on the device. */
} ordina_random_options;

/* Fills each row of `output`, which has one axis or two. */
ordina_status ordina_randperm(uint64_t seed, const DLTensor *output, const ordina_random_options *options,
                              const ordina_execution *execution);

/* Fills `output` with a pseudo-random permutation of n numbers, from position `start` on. */
ordina_status ordina_lazy_randperm(uint64_t n, uint64_t start, uint64_t seed, const DLTensor *output,
                                   const ordina_random_options *options, const ordina_execution *execution);

/* Along the first axis. The others must have no gaps. `shuffled` may be exactly `items`. */
ordina_status ordina_shuffle(const DLTensor *items, uint64_t seed, const DLTensor *shuffled,
                             const ordina_random_options *options, const ordina_execution *execution);

#ifdef __cplusplus
}
#endif

#endif
