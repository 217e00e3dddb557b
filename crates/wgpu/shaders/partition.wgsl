// For a compaction: the three-way partition. Without `seconds` and `rest`, all three parts go to `firsts`.

// A comparison takes the images from `least` to `greatest`. With a bound on the device, those are all that are not NaN,
// and the flags say which sides of the bound it takes.
const INVERTS = 1u;
const TAKES_BELOW = 2u;
const TAKES_EQUAL = 4u;
const TAKES_ABOVE = 8u;
const NOTHING = vec4(1u, 0u, 0u, 0u);

fn is_within(image: vec2<u32>, interval: vec4<u32>) -> bool {
    let ends = interval & select(vec4(~0u, 0u, ~0u, 0u), vec4(~0u), KEY_WORDS == 2u);
    return !is_less(image, ends.xy) & !is_less(ends.zw, image);
}

// The part of `numbers` that is on the flags' sides of a bound.
fn narrowed(numbers: vec4<u32>, bound_key: vec4<u32>, flags: u32) -> vec4<u32> {
    let bound = image_of(bound_key);
    let skip = u32((flags & TAKES_EQUAL) == 0u);
    let least = select(bound + vec2(skip, skip * u32(bound.x == ~0u)), numbers.xy, (flags & TAKES_BELOW) != 0u);
    let greatest = select(bound - vec2(skip, skip * u32(bound.x == 0u)), numbers.zw, (flags & TAKES_ABOVE) != 0u);
    let is_empty = (skip == 1u) & is_equal(bound, select(numbers.zw, numbers.xy, (flags & TAKES_BELOW) != 0u));
    return select(vec4(least, greatest), NOTHING, is_empty | !is_within(bound, numbers));
}

// `operand` is the mask's entry, or the bound if there is one.
fn passes(item: vec4<u32>, is_mask: u32, has_operand: bool, operand: vec4<u32>, interval: vec4<u32>, flags: u32) -> bool {
    let taken = select(interval, narrowed(interval, operand, flags), has_operand);
    return select(is_within(image_of(item), taken) != ((flags & INVERTS) != 0u), operand.x != 0u, is_mask == 1u);
}

fn fetch(row: u32, column: u32) -> vec4<u32> {
    return items_get(column * PIECES);
}

fn classify(row: u32, column: u32, item: vec4<u32>) -> u32 {
    let first = vec4(params.first_least_low, params.first_least_high, params.first_greatest_low, params.first_greatest_high);
    let second =
        vec4(params.second_least_low, params.second_least_high, params.second_greatest_low, params.second_greatest_high);
    let is_first = passes(item, FIRST_IS_MASK, HAS_FIRST, first_get(column * FIRST_IS_MASK), first, params.first_flags);
    let is_second = passes(item, SECOND_IS_MASK, HAS_SECOND, second_get(column * SECOND_IS_MASK), second, params.second_flags);
    return select(select(2u, 1u, is_second), 0u, is_first);
}

fn emit(row: u32, column: u32, first_piece: vec4<u32>, part: u32, before: vec2<u32>, totals: vec2<u32>) {
    let starts = vec3(0u, totals.x, totals.x + totals.y) * u32(!HAS_REST);
    let places = starts + vec3(before, column - before.x - before.y);
    let at = select(select(places.z, places.y, part == 1u), places.x, part == 0u);
    indices_set(at, word(column));
    for (var piece = 0u; piece < PIECES; piece++) {
        let item = select(items_get(column * PIECES + piece), first_piece, PIECES == 1u);
        if !HAS_REST || part == 0u {
            firsts_set(at * PIECES + piece, item);
        } else if part == 1u {
            seconds_set(at * PIECES + piece, item);
        } else {
            rest_set(at * PIECES + piece, item);
        }
    }
}

fn end_row(row: u32, totals: vec2<u32>) {
    counts_set(0u, word(totals.x));
    counts_set(1u, word(totals.y));
    counts_set(2u, word(params.len - totals.x - totals.y));
}
