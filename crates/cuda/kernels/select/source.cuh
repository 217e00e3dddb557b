// The rows that a selection reads, and the numbers that steer it.
#pragma once
#include "lines.cuh"
#include "packs.cuh"

// Numbers of any type in device memory, or else a few that the host knew.
struct Parameter {
  enum Kind : u32 { UNSIGNED, SIGNED, FLOAT, BFLOAT };

  const u8 *first;
  long long stride; // In bytes, or in entries of `known`.
  double known[4];
  Kind kind;
  u32 bytes;

  template <class T> INLINE T as(u64 index) const {
    return *reinterpret_cast<const T *>(first + (long long)index * stride);
  }

  // A NaN becomes `least`.
  INLINE double clamped(u64 index, double least, double greatest) const {
    return fmin(fmax(first == nullptr ? known[index * stride] : load(index), least), greatest);
  }

  INLINE double load(u64 index) const {
    const u64 bits = bytes == 4   ? as<u32>(index)
                     : bytes == 8 ? as<u64>(index)
                     : bytes == 2 ? as<u16>(index)
                                  : as<u8>(index);
    const u32 spare = 64 - 8 * bytes;
    if (kind == UNSIGNED || kind == SIGNED)
      return kind == SIGNED ? double((long long)(bits << spare) >> spare) : double(bits);
    if (bytes == 8)
      return __longlong_as_double(bits);
    return bytes == 4 ? __uint_as_float(bits) : kind == BFLOAT ? __uint_as_float(bits << 16) : half_to_float(bits);
  }
};

// An index that stands for no item.
constexpr u64 NO_INDEX = ~0ull;

// Top-p counts negative and NaN weights as zero.
INLINE Key as_selected(Key key) { return IS_WEIGHED && key > KEY_INFINITY ? 0 : key; }

// A weight is never negative, so its descending image is quicker to find.
INLINE Image image_of(const Order &order, Key key) { return IS_WEIGHED ? SIGN_BIT - 1 - key : order.image(key); }

// From item to item of a row, in bytes. If `line_len` is not 0, the row is made of lines of that many items.
struct Steps {
  long long item, line;
  u64 line_len;
};

struct Row {
  const u8 *first;
  Position len;
  Steps steps;
  u64 origin;              // The index of the first item.
  const Position *origins; // Or that of each, if the row is a list of another's candidates.

  INLINE const Key *keys() const { return reinterpret_cast<const Key *>(first); }

  INLINE Key operator[](Position place) const {
    if constexpr (!IS_STRIDED)
      return as_selected(keys()[place]);
    if (steps.line_len == 0)
      return as_selected(*reinterpret_cast<const Key *>(first + (long long)place * steps.item));
    const Position line = place / Position(steps.line_len), column = place % Position(steps.line_len);
    return as_selected(
        *reinterpret_cast<const Key *>(first + (long long)line * steps.line + (long long)column * steps.item));
  }

  // If another stream writes the keys, a selection may find no item, so these take any place.
  INLINE u64 index(Position place) const {
    return HAS_SHORTLISTS && origins != nullptr ? origins[min(place, len - 1)] : origin + place;
  }

  INLINE Key key_at(Position place) const { return len == 0 ? 0 : (*this)[min(place, len - 1)]; }

  // By the end of a selection the key itself has mostly left the cache, so it is rebuilt where that is possible.
  INLINE Key key(const Order &order, Image image, Position place) const {
    return !KEY_IS_BOOL && order.is_invertible(image, image) ? order.key(image) : key_at(place);
  }
};

struct Source {
  const u8 *first;
  long long row_stride, slab_stride;
  u64 slab_rows; // If HAS_SLABS, the rows come in slabs of this many.
  Steps steps;
  u64 len;
  Parameter lengths; // If HAS_LENGTHS.
  Lines segments;    // If HAS_SEGMENTS, each row is a segment of the first.

  INLINE Row row(u64 number) const {
    if constexpr (HAS_SEGMENTS) {
      const u64 end = min(segments.offset(number + 1), len), start = min(segments.offset(number), end);
      return {first + (long long)start * steps.item, Position(end - start), steps, start};
    }
    const u64 slab = HAS_SLABS ? number / slab_rows : 0;
    return {first + (long long)slab * slab_stride + (long long)(number - slab * slab_rows) * row_stride,
            HAS_LENGTHS ? Position(lengths.clamped(number, 0, len)) : Position(len), steps};
  }
};

// A stretch of a row's packs.
struct Span {
  Position start, end;
};

// A row as aligned packs, of which the first and the last may reach beyond it.
struct Packs {
  static constexpr u32 ALL = (1u << PACK_LEN) - 1;

  const Row &row;
  u32 skew; // The slots before the row's first item.

  INLINE explicit Packs(const Row &row) : row(row), skew(IS_STRIDED ? 0 : u64(row.first) % sizeof(Pack) / KEY_BYTES) {}

  INLINE Position count() const { return row.len == 0 ? 0 : (row.len + skew + PACK_LEN - 1) / PACK_LEN; }
  INLINE Position place(Position pack) const { return pack * PACK_LEN - skew; }

  // Number `part` of stretches that have `len` packs each.
  INLINE Span span(Position part, Position len) const {
    return {min(part * len, count()), min((part + 1) * len, count())};
  }

  // The packs of `span` that lie wholly within the row. If there are none, it may end before it starts.
  INLINE Span whole(Span span) const {
    return {max(span.start, Position(skew > 0)), min(span.end, (row.len + skew) / PACK_LEN)};
  }

  // One of those.
  INLINE Pack load(Position pack) const {
    if constexpr (IS_STRIDED)
      return gather([&](int i) { return row[place(pack) + i]; });
    const Pack *address = aligned() + pack;
    __builtin_assume(__isGlobal(address));
    return *address;
  }

  // The same for a pack that will not be read again soon. Keeping it out of L1 gains 2% to 5% of the bandwidth.
  INLINE Pack stream(Position pack) const {
    if constexpr (IS_STRIDED)
      return load(pack);
    uint4 words;
    asm volatile("ld.global.nc.L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                 : "l"(aligned() + pack));
    Pack loaded;
    memcpy(&loaded, &words, sizeof(Pack));
    return loaded;
  }

  // Calls `use(place)` in one thread for each item that is in no such pack.
  template <class Use> INLINE void for_each_loose(Use use) const {
    const Position head = min(Position(-skew % PACK_LEN), row.len), tail = row.len - (row.len - head) % PACK_LEN;
    if (const Position place = threadIdx.x < head ? threadIdx.x : tail + threadIdx.x - head; place < row.len)
      use(place);
  }

  // Calls `use(pack, number, valid)` in one thread for each, where `valid` has a bit for each key that is in the row.
  // To keep the loop free of branches, it also makes calls past the span's end, in which `valid` is 0.
  template <int BATCH, bool STREAMS, class Use> INLINE void for_each(Span span, Use use) const {
    const Position start = whole(span).start, end = whole(span).end;
    NO_UNROLL
    for (Position first = start + threadIdx.x; first < end; first += BATCH * THREADS) {
      Pack loaded[BATCH];
      UNROLL
      for (int i = 0; i < BATCH; i++) {
        const Position number = min(first + i * THREADS, end - 1);
        loaded[i] = STREAMS ? stream(number) : load(number);
      }
      UNROLL
      for (int i = 0; i < BATCH; i++)
        use(as_weights(loaded[i]), first + i * THREADS, first + i * THREADS < end ? ALL : 0);
    }
    const Position edge = threadIdx.x == 0 ? span.start : max(start, end);
    if (threadIdx.x < 2 && edge < (threadIdx.x == 0 ? min(start, span.end) : span.end)) {
      Key keys[PACK_LEN] = {};
      u32 valid = 0;
      UNROLL
      for (int i = 0; i < PACK_LEN; i++)
        if (place(edge) + i < row.len)
          keys[i] = row[place(edge) + i], valid |= 1 << i;
      use(Pack::of(keys), edge, valid);
    }
  }

  // Calls `use(image, place)` in one thread for each item.
  template <class Use> INLINE void for_each_item(Span span, const Order &order, Use use) const {
    for_each<IS_STRIDED ? 1 : 4, false>(span, [&](const Pack &pack, Position number, u32 valid) {
      UNROLL
      for (int i = 0; i < PACK_LEN; i++)
        if (valid >> i & 1)
          use(image_of(order, pack[i]), place(number) + i);
    });
  }

  // Asks L2 for up to `bytes` from the start of `span`.
  INLINE void prefetch(Span span, u32 bytes) const {
    if constexpr (!IS_STRIDED)
      ::prefetch(aligned() + span.start, min(span.end - span.start, Position(bytes / sizeof(Pack))));
  }

private:
  INLINE const Pack *aligned() const { return reinterpret_cast<const Pack *>(row.keys() - skew); }

  template <class KeyAt> static INLINE Pack gather(KeyAt key_at) {
    Key keys[PACK_LEN];
    UNROLL
    for (int i = 0; i < PACK_LEN; i++)
      keys[i] = key_at(i);
    return Pack::of(keys);
  }

  static INLINE Pack as_weights(const Pack &pack) {
    return IS_WEIGHED ? gather([&](int i) { return as_selected(pack[i]); }) : pack;
  }
};
