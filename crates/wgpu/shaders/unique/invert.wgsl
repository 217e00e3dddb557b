// Gives each group its place among the results.

@compute @workgroup_size(THREADS)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    let result = item_number(id);
    if result < total_get(0u).x {
        results_set(groups_get(result).x, word(result));
    }
}
