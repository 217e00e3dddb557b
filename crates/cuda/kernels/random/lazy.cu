// Some positions of a lazy permutation: the Feistel network that `docs/random.md` defines.
#include "random/numbers.cuh"
#include "random/philox.cuh"

struct Lazy {
  Seed seed;
  Numbers output;
  u64 start, count;
  // A position is `high * 2^low_bits + low`, where `high` is below `highs`.
  u32 low_bits, highs;
};

constexpr int ROUNDS = 12;

// The finaliser of MurmurHash3.
INLINE u32 mix(u32 x) {
  x = (x ^ x >> 16) * 0x85EBCA6B;
  x = (x ^ x >> 13) * 0xC2B2AE35;
  return x ^ x >> 16;
}

INLINE u64 encipher(const Lazy &job, const u32 (&keys)[ROUNDS], u64 position) {
  const u32 shift = 32 - job.low_bits;
  // At the top of its word, the low part wraps round by itself.
  u32 high = position >> job.low_bits, low = u32(position) << shift;
  UNROLL
  for (int round = 0; round < ROUNDS; round += 2) {
    low += mix(high ^ keys[round]) & ~0u << shift;
    high += __umulhi(mix(low >> shift ^ keys[round + 1]), job.highs);
    high = min(high, high - job.highs);
  }
  return u64(high) << job.low_bits | low >> shift;
}

extern "C" __global__ __launch_bounds__(THREADS, BLOCKS) void random_lazy(const __grid_constant__ Lazy job) {
  await_previous_kernel();
  const Generator random(job.seed, Purpose::LAZY);
  u32 keys[ROUNDS];
  UNROLL
  for (int round = 0; round < ROUNDS; round++)
    keys[round] = random.word(round, 0);

  NO_UNROLL
  for (u64 at = u64(blockIdx.x) * THREADS + threadIdx.x; at < job.count; at += u64(gridDim.x) * THREADS) {
    u64 position = job.start + at;
    do
      position = encipher(job, keys, position);
    while (position >= job.seed.len);
    job.output.write(0, at, position);
  }
}
