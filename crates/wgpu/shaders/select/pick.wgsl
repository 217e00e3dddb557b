// Adds up the counts of a row's chunks, and updates its state.

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) digit: u32) {
    let row = group_number(id);
    let before = select(states_get(row), vec4(0u, 0u, params.rank, 0u), params.is_first == 1u);
    var count = 0u;
    for (var chunk = 0u; chunk < params.chunks_per_row; chunk++) {
        count += table_get((row * params.chunks_per_row + chunk) * 256u + digit).x;
    }
    let state = pick_digit(before, count, params.shift, digit);
    storageBarrier();
    if digit == 0u {
        states_set(row, state);
    }
}
