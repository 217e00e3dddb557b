// Draws the first word of each number's key, four at a time.

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let block = item_number(id);
    if block < params.len {
        words_set(block, draw(block, 0u));
    }
}
