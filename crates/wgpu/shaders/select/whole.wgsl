// Takes every step of a radix select, and then the compaction, for a row that is one workgroup's.

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let row = group_number(id);
    if row >= params.rows {
        return;
    }
    own_state = vec4(0u, 0u, params.rank, 0u);
    for (var shift = KEY_BITS - 8u; shift < KEY_BITS; shift -= 8u) {
        let has_images = shift < KEY_BITS - 8u && params.len <= THREADS * ITEMS;
        let count = count_digits(row, 0u, params.len, own_state, shift, has_images, thread);
        own_state = pick_digit(own_state, count, shift, thread);
    }
    emit_all(row, 0u, params.len, vec2(0u), vec2(0u), thread);
}
