// The lines of an array that are sorted each on its own: rows, segments, or a prefix whose length is in an array.

const ROWS = 0u;
const SEGMENTS = 1u;
const PREFIX = 2u;

struct Line {
    start: u32,
    end: u32,
}

// A negative offset becomes a huge one.
fn offset(index: u32) -> u32 {
    let number = offsets_get(index);
    return select(min(number.x, params.len), params.len, number.y != 0u);
}

// Only the runs that are sorted for a merge end with a shorter row.
fn row_around(position: u32) -> Line {
    let start = position - position % params.row_len;
    return Line(start, min(start + params.row_len, params.len));
}

// An item outside all lines is one alone. Even with bad offsets, the result holds the position and is within the array.
fn line_around(position: u32) -> Line {
    if LINES == ROWS {
        return row_around(position);
    }
    var line = Line(select(0u, offset(0u), LINES == SEGMENTS), offset(params.segments));
    if position < line.start || position >= line.end {
        return Line(position, position + 1u);
    }
    var low = 0u;
    var high = params.segments;
    while high - low > 1u {
        let middle = low + (high - low) / 2u;
        let found = offset(middle);
        if found <= position {
            low = middle;
            line.start = found;
        } else {
            high = middle;
            line.end = found;
        }
    }
    return line;
}

// What travels with a key: its value, or else its index.
fn payload_of(position: u32, line_start: u32) -> vec4<u32> {
    return select(word(position - select(0u, line_start, LINES == ROWS)), values_get(position), HAS_VALUES);
}
