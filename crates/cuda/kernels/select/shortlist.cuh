// Rows that are too long for one team are first cut down to shortlists by the whole device. `bracket.cu` takes a large
// sample of each, and `filter.cu` copies out the items in its bracket. There is one for each row and target.
#pragma once
#include "look_back.cuh"
#include "select/selection.cuh"

// The filter gives a block to each strip of a row.
struct Strips {
  LookBack<1> look_back; // It has a chain for each row.
  u64 per_row, packs;

  INLINE LookBack<1> chain(u64 number) const { return {nullptr, look_back.statuses + number * per_row}; }
};

struct Shortlists {
  Bracket *brackets;
  Tally *tallies;
  Key *keys;
  Position *origins;
  Strips strips;
  u64 room;

  // Whether a shortlist has those positions of its sorted row. If its bracket has missed, the whole row is read again.
  INLINE bool has(u64 number, Neighbours wanted) const {
    const Tally tally = tallies[number];
    return tally.inside <= room && wanted.lower >= tally.below && wanted.upper - tally.below < tally.inside;
  }

  INLINE Row row(u64 number) const {
    return {reinterpret_cast<const u8 *>(keys + number * room),
            tallies[number].inside,
            {KEY_BYTES},
            0,
            origins + number * room};
  }
};
