// Writes the inverse, once each slot has the number of its entry.

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let share = share_of(params.len, id);
    for (var first = share.x + thread; first < share.y; first += THREADS * ITEMS) {
        var entries: array<vec4<u32>, ITEMS>;
        for (var i = 0u; i < ITEMS; i++) {
            entries[i] = slots_get(slot_of(min(first + i * THREADS, share.y - 1u)) * SLOT_WORDS);
        }
        for (var i = 0u; i < ITEMS; i++) {
            if first + i * THREADS < share.y {
                inverse_set(first + i * THREADS, entries[i]);
            }
        }
    }
}
