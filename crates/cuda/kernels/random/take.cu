// Moves the items of a shuffle, in pieces of the widest size that their addresses allow.
#include "base.cuh"

using Position = Unsigned<POSITION_BYTES>;
using Piece = Unsigned<PIECE_BYTES>;

// Its strides are in pieces.
struct Take {
  const Piece *from;
  long long from_stride;
  Piece *to;
  long long to_stride;
  // Where each item is to be taken from. If this is null, they keep their order.
  const Position *order;
  u64 len, pieces_per_item;
};

extern "C" __global__ __launch_bounds__(THREADS, BLOCKS) void random_take(const __grid_constant__ Take job) {
  await_previous_kernel();
  const u64 pieces = IS_WHOLE ? 1 : job.pieces_per_item, first = u64(blockIdx.x) * CAPACITY + threadIdx.x;
  Piece held[ITEMS];
  UNROLL
  for (int row = 0; row < ITEMS; row++) {
    const u64 at = min(first + row * THREADS, job.len * pieces - 1), item = at / pieces;
    // An order has gaps if another stream wrote its seed meanwhile.
    const u64 source = job.order ? min(job.order[item], Position(job.len - 1)) : item;
    held[row] = job.from[(long long)source * job.from_stride + (long long)(at % pieces)];
  }
  UNROLL
  for (int row = 0; row < ITEMS; row++)
    if (const u64 at = first + row * THREADS; at < job.len * pieces)
      job.to[(long long)(at / pieces) * job.to_stride + (long long)(at % pieces)] = held[row];
}
