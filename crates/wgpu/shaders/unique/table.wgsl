// The direct table, which has a slot for each key from the least on. A slot has a count, and with HAS_FIRSTS the
// complement of its key's first position. So a slot of zeros is empty.
//
// `choice` has the number of keys to sort, the number of slots, and the least image. One of those numbers is 0.

const SLOT_WORDS = 1u + HAS_FIRSTS;

fn slot_count() -> u32 {
    return choice_get(0u).y;
}

fn slot_of(position: u32) -> u32 {
    return image_of(keys_get(position)).x - choice_get(0u).z;
}

// The workgroup's share of so many items.
fn share_of(len: u32, id: vec3<u32>) -> vec2<u32> {
    let start = group_number(id) * params.share;
    return vec2(start, select(min(start + params.share, len), 0u, slot_count() == 0u));
}
