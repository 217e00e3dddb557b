// For a compaction: lists where each group starts, and numbers each slice's group.

// The first items of a slice and of the one before it.
fn fetch(row: u32, place: u32) -> vec4<u32> {
    return vec4(slice_item(place, 0u).xy, slice_item(max(place, 1u) - 1u, 0u).xy);
}

fn classify(row: u32, place: u32, first_items: vec4<u32>) -> u32 {
    var is_head = (place == 0u) | differ(vec4(first_items.xy, 0u, 0u), vec4(first_items.zw, 0u, 0u));
    if HAS_CHANGES {
        is_head |= changes_get(place).x == 1u;
    } else if IS_REORDERED == 0u && params.width > 1u && !is_head {
        is_head = first_difference(position_of(place), position_of(place - 1u), 1u, 0u) < params.width;
    }
    return select(2u, 0u, is_head);
}

fn emit(row: u32, place: u32, first_items: vec4<u32>, own_class: u32, before: vec2<u32>, totals: vec2<u32>) {
    let is_head = own_class == 0u;
    if is_head {
        starts_set(before.x, word(place));
        firsts_set(before.x, word(position_of(place)));
    }
    inverse_set(position_of(place), word(before.x - u32(!is_head)));
}

fn end_row(row: u32, totals: vec2<u32>) {
    total_set(0u, word(totals.x));
}
