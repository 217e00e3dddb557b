// What the shaders of a radix pass share.
//
// The array is cut into tiles, and a line that meets several needs the counts of digits in all of them. Two tables say how
// many items with each digit are counted before a tile: `coarse` for each chunk of tiles, and `fine`, in half words,
// within that chunk. If the chunks are few, `coarse` is left with their own counts.
//
// A row starts a new tile. A segment does not, so there a tile counts only the segment that leaves it, and with that its
// rest if that ends in the next tile.

// The most values that a digit can have. The tables have `COLUMNS` columns, which is fewer for a narrow digit.
const DIGITS = 256u;

fn digit_of(key: vec4<u32>) -> u32 {
    let image = plain_image_of(key);
    let bits = select(image.x >> params.shift, bits_from(image, params.shift), KEY_WORDS == 2u);
    return (bits ^ params.flip) & params.digit_mask & (DIGITS - 1u);
}

// The positions of a tile. In a prefix, only those before its end hold items.
fn tile_numbered(number: u32) -> Line {
    let row_start = min(number / params.row_tiles * params.row_len, params.len);
    let start = row_start + number % params.row_tiles * TILE;
    return Line(start, min(min(start + TILE, row_start + params.row_len), params.len));
}

// The tiles of a row, or those of a prefix that hold items.
fn row_tiles() -> u32 {
    return select(params.row_tiles, (offset(0u) + TILE - 1u) / TILE, LINES == PREFIX);
}

fn is_long(line: Line) -> bool {
    return line.end > line.start + params.longest;
}
