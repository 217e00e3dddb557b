// Counts the next digit in one chunk of a row.

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let chunk = group_number(id);
    let row = chunk / params.chunks_per_row;
    let start = chunk % params.chunks_per_row * params.chunk_len;
    let state = select(states_get(row), vec4(0u), params.is_first == 1u);
    let count = count_digits(row, start, min(start + params.chunk_len, params.len), state, params.shift, false, thread);
    table_set(chunk * 256u + thread, word(count));
}
