// The random bits behind the permutations, as `docs/random.md` defines them.
#pragma once
#include "base.cuh"

constexpr int PHILOX_ROUNDS = 10;

struct Seed {
  // With SEED_IN_ARRAY, the seed is here.
  const u64 *address;
  // The length of a permutation.
  u64 len;
  // Otherwise the host has derived these. As arguments they cost no registers and no instructions.
  uint2 round_keys[PHILOX_ROUNDS];
};

// Left to itself, the compiler spends an addition on taking the halves apart.
INLINE void multiply(u32 x, u32 factor, u32 &low, u32 &high) {
  asm("{ .reg .b64 p; mul.wide.u32 p, %2, %3; mov.b64 {%0, %1}, p; }" : "=r"(low), "=r"(high) : "r"(x), "r"(factor));
}

// Philox4x32-10, of Salmon, Moraes, Dror and Shaw.
template <class RoundKey> INLINE uint4 philox(uint4 x, RoundKey round_key) {
  UNROLL
  for (int round = 0; round < PHILOX_ROUNDS; round++) {
    uint2 first, second, key = round_key(round);
    multiply(x.x, 0xD2511F53, first.x, first.y);
    multiply(x.z, 0xCD9E8D57, second.x, second.y);
    x = {second.y ^ x.y ^ key.x, second.x, first.y ^ x.w ^ key.y, first.x};
  }
  return x;
}

INLINE uint2 round_key(uint2 key, u32 round) { return {key.x + round * 0x9E3779B9, key.y + round * 0xBB67AE85}; }

INLINE u32 pick(uint4 words, u32 which) {
  return which & 2 ? which & 1 ? words.w : words.z : which & 1 ? words.y : words.x;
}

enum class Purpose : u32 { EXACT = 1, LAZY = 2 };

// Gives each item an endless key of 32-bit words. Four neighbouring items, a quad, draw theirs together.
struct Generator {
  const Seed &seed;
  uint2 key = {};

  INLINE Generator(const Seed &seed, Purpose purpose) : seed(seed) {
    if constexpr (SEED_IN_ARRAY) {
      const uint2 value = *reinterpret_cast<const uint2 *>(seed.address);
      const uint4 counter = {u32(seed.len), u32(seed.len >> 32), 0, u32(purpose)};
      const uint4 words = philox(counter, [&](int round) { return round_key(value, round); });
      key = {words.x, words.y};
    }
  }

  // WORD_MASK has every bit, except in tests that force ties.
  INLINE uint4 words(u64 quad, u32 depth) const {
    const uint4 x = philox({u32(quad), u32(quad >> 32), depth, 0},
                           [&](int round) { return SEED_IN_ARRAY ? round_key(key, round) : seed.round_keys[round]; });
    return {x.x & u32(WORD_MASK), x.y & u32(WORD_MASK), x.z & u32(WORD_MASK), x.w & u32(WORD_MASK)};
  }

  INLINE u32 word(u64 item, u32 depth) const { return pick(words(item / 4, depth), item % 4); }

  // Whether the key of `item` is less than that of `other`, a different item, given their first words.
  template <class Item> INLINE bool goes_before(Item item, u32 first, Item other, u32 other_first) const {
    NO_UNROLL
    for (u32 depth = 1; first == other_first; depth++) {
      first = word(item, depth);
      other_first = word(other, depth);
    }
    return first < other_first;
  }
};
