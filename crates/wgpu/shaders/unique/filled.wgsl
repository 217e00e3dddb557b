// For a compaction: writes the lists' entry of each slot that has keys, and replaces its count by the entry's number.

fn fetch(row: u32, slot: u32) -> vec4<u32> {
    return slots_get(slot * SLOT_WORDS);
}

fn classify(row: u32, slot: u32, count: vec4<u32>) -> u32 {
    return select(2u, 0u, count.x > 0u);
}

fn emit(row: u32, slot: u32, count: vec4<u32>, own_class: u32, before: vec2<u32>, totals: vec2<u32>) {
    if own_class != 0u {
        return;
    }
    if before.x < params.size {
        let least = choice_get(0u).zw;
        // An integer's image is its own inverse.
        values_set(before.x, vec4(image_of(vec4(least.x + slot, least.y + u32(least.x + slot < slot), 0u, 0u)), 0u, 0u));
        index_set(before.x, ~slots_get(slot * SLOT_WORDS + HAS_FIRSTS) & word(~0u));
        counts_set(before.x, count);
    }
    slots_set(slot * SLOT_WORDS, word(before.x));
}

fn end_row(row: u32, totals: vec2<u32>) {
    total_set(0u, word(totals.x));
}
