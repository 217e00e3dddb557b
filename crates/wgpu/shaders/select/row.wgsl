// The row that a selection looks at: all of it, or with `groups` only the groups of neighbours that are listed there.

// The column of the whole row. The last group may run past its end.
fn whole_column(row: u32, column: u32) -> u32 {
    if !HAS_GROUPS {
        return column;
    }
    let group = groups_get(row * (params.len >> params.group_bits) + (column >> params.group_bits)).x;
    return insertBits(column, group, params.group_bits, 32u - params.group_bits);
}

// Padding sorts last, and ties go to the earlier column, so it is never selected.
fn image_in(row: u32, column: u32) -> vec2<u32> {
    let at = whole_column(row, column);
    let image = image_of(keys_get(row * params.row_len + min(at, params.row_len - 1u)));
    return select(image, vec2(params.mask_low, params.mask_high), HAS_GROUPS & (at >= params.row_len));
}
