// Empties the slots.

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    for (var at = id.x; at < slot_count() * SLOT_WORDS; at += params.grid_width * THREADS) {
        slots_set(at, word(0u));
    }
}
