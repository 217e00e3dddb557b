// For a compaction: writes the key that a radix select has found, and with TAKES_EARLIER all that sort before it, in input
// order. Of its ties, it is the one with the state's rank.

var<private> own_state: vec4<u32>;

fn state_of(row: u32) -> vec4<u32> {
    return select(own_state, states_get(row), HAS_STATES);
}

fn fetch(row: u32, column: u32) -> vec4<u32> {
    return vec4(image_in(row, column), 0u, 0u);
}

fn classify(row: u32, column: u32, fetched_image: vec4<u32>) -> u32 {
    let image = fetched_image.xy;
    let found = state_of(row).xy;
    return select(select(2u, 1u, is_equal(image, found)), 0u, is_less(image, found));
}

fn emit(row: u32, column: u32, image: vec4<u32>, own_class: u32, before: vec2<u32>, totals: vec2<u32>) {
    if own_class == 2u {
        return;
    }
    let rank = state_of(row).z;
    var at = row;
    var is_taken = own_class == 1u && before.y == rank;
    if TAKES_EARLIER == 1u {
        at = row * params.kept + before.x + min(before.y, rank + 1u);
        is_taken = own_class == 0u || before.y <= rank;
    }
    if is_taken {
        let index = whole_column(row, column);
        values_set(at, keys_get(row * params.row_len + index));
        indices_set(at, word(index));
    }
}

fn end_row(row: u32, totals: vec2<u32>) {}
