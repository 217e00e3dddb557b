// For a compaction: lists where each group starts, and numbers each slice's group.

// The first items of a slice and of the one before it.
fn fetch(row: u32, place: u32) -> vec4<u32> {
    return vec4(slice_item(place, 0u).xy, slice_item(max(place, 1u) - 1u, 0u).xy);
}

fn differ(keys: vec4<u32>) -> bool {
    let key = vec4(keys.xy, 0u, 0u);
    return !is_equal(image_of(key), image_of(vec4(keys.zw, 0u, 0u))) | ((params.equal_nan == 0u) & is_nan(key));
}

fn classify(row: u32, place: u32, first_items: vec4<u32>) -> u32 {
    var is_head = (place == 0u) | differ(first_items);
    for (var column = 1u; IS_REORDERED == 0u && column < params.width && !is_head; column++) {
        is_head = differ(vec4(slice_item(place, column).xy, slice_item(place - 1u, column).xy));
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
    starts_set(totals.x, word(params.len));
}
