// What the kernels of a sort pass to each other.
//
// The first level's segments are the roots: the whole input, its rows, or ranges of it from a list. A level splits each
// of its segments into buckets, which are the next level's segments. It does not move a bucket
// into one place: each tile is grouped by bucket and written back whole, so a bucket is one short run in each tile of
// its segment. The next reader gathers those runs. That takes no count beforehand, and no block waits for another.
#pragma once
#include "sort/sample_sort/split.cuh"
#include "sort/sample_sort/width.cuh"

// A range of the output, and how its keys are split into buckets.
struct Segment {
  Position start, len;
  Ruler ruler;
  Key base;                     // Of keys that are not WHOLE.
  u32 first_tile, first_bucket; // In the level's tables.
  u32 first_child_tile;         // In the next level's.
  u16 buckets;
  Split split;
  u8 is_constant : 1; // All its keys tie.
  Width width : 7;    // In the tiles that this level writes.

  INLINE bool is_end(u32 bucket) const { return bucket == 0 || bucket + 1 == buckets; }
  INLINE Width width_of(u32 bucket) const { return width == Width::SPLIT && !is_end(bucket) ? Width::LOW : width; }
};
static_assert(sizeof(Segment) <= 64);

enum class Finish : u8 { SORT, COPY, COPY_FOR_OVERFLOW };

// A block's share of a pass: up to CAPACITY items, to be gathered from consecutive tiles of the level before.
struct alignas(16) Work {
  Position destination;
  Position source; // Where the first of those tiles starts.
  Position skip;   // Items in the runs that belong to earlier work.
  u32 first_tile, tiles;
  u32 segment; // For the finish, that of the last level.
  u16 first_bucket, end_bucket;
  u16 count;
  Finish finish;
  Width width; // Of the keys in the runs.
};
static_assert(sizeof(Work) == (sizeof(Position) == 4 ? 32 : 48));

// How much of a level's tables its segments have taken.
struct alignas(8) Claims {
  u32 tiles, buckets;
};

struct Level {
  Claims *claims;
  Segment *segments;
  u32 *owners; // For each bucket, its segment. The last level has none.
  Image *all_splitters;
  Work *work;
  u16 *all_starts;
  u64 share_len;       // The length to aim for, of `buckets_per_share` buckets together.
  u64 sample_stretch;  // One item in this many is sampled, if a block can hold them.
  u64 tile_reciprocal; // 2^64 / tile_len, rounded up.
  u32 buckets_per_share;
  u32 max_buckets;
  u32 tile_len;
  // `all_starts` is laid out for its reader: by bucket for the next level's plan, by tile for the last level's groups.
  u32 tile_stride, bucket_stride;

  INLINE bool is_last() const { return owners == nullptr; }
  INLINE Image *splitters(const Segment &segment) const { return all_splitters + segment.first_bucket; }
  // Where a bucket starts within a tile. The bucket after the last starts at the tile's end.
  INLINE u16 &start(u32 tile, u32 bucket) const {
    return all_starts[u64(tile) * tile_stride + u64(bucket) * bucket_stride];
  }
  INLINE u32 tiles(const Segment &segment) const { return divide_up(segment.len, Position(tile_len)); }

  // Whether all the keys of a bucket tie, whatever the sample missed.
  INLINE bool is_constant(const Segment &segment, u32 bucket, const Order &order) const {
    if (segment.split != Split::SPLITTERS || bucket == 0)
      return segment.is_constant;
    Image least = splitters(segment)[bucket - 1];
    return bucket + 1 < segment.buckets ? splitters(segment)[bucket] == least + 1 : least == Image(order.mask);
  }
};

// Either consecutive rows of one length, or a list that a kernel has made.
struct Roots {
  u64 row_len; // It is 0 with a list, whose indices point into the whole input.
  u32 tiles_per_row;
  const Range *list;
  const u64 *list_len;
};

constexpr int MAX_LEVELS = 30;

// The counters of a sort. Where the roots are listed they start as zeros, and otherwise the first plan sets them.
struct Tally {
  // The lists that the last level leaves: groups of buckets to finish, and buckets too long for one block.
  u32 groups, groups_taken, overflows;
  Claims claims[MAX_LEVELS];
};

// The one argument of every kernel of a sort.
struct Step {
  Order order;
  Columns from, to;
  Level parent; // The level that wrote `from`, unless that is the input.
  Level level;  // The level that this step prepares or runs.
  Tally *tally;
  Work *groups;
  Range *overflows;
  Roots roots;
  u64 seed;
  u32 group_len;       // Buckets are merged up to this length.
  u32 finish_capacity; // The most that one block can finish.
  u32 returns_keys;
  u32 dropped; // The last items of each row that is finished whole, which a top-k does not write.
  // If TRUNCATES, `to` is scratch, and only the first `kept_len` of each sorted row go to the result.
  Columns kept;
  u64 kept_len;

  // `first` is where one of the parent's tiles starts.
  INLINE Words words_from(Position first) const { return {from.keys, first, parent.tile_len, parent.tile_reciprocal}; }

  // The segment of the level before, of which this one is a bucket.
  INLINE const Segment &parent_of(u32 segment) const { return parent.segments[parent.owners[segment]]; }

  // Where the part of `range` that is kept goes. It lies within one row.
  INLINE Range kept_part(Range range) const {
    const Position row = range.start / Position(roots.row_len), column = range.start % Position(roots.row_len);
    return {Position(row * kept_len + column), column < kept_len ? min(range.len, Position(kept_len - column)) : 0};
  }
};
