// Replaces each column of a table by its exclusive prefix sums. It has `len` rows of numbers, and one for the totals.

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let column = group_number(id);
    var so_far = 0u;
    for (var start = 0u; start <= params.len; start += THREADS * ITEMS) {
        let first = start + thread * ITEMS;
        var before: array<u32, ITEMS>;
        var sum = 0u;
        for (var i = 0u; i < ITEMS; i++) {
            before[i] = sum;
            if first + i < params.len {
                sum += table_get((first + i) * params.width + column).x;
            }
        }
        set_summand(thread, sum);
        scan_sums(thread);
        sum = so_far + sum_before(thread);
        so_far += sum_before(THREADS);
        for (var i = 0u; i < ITEMS; i++) {
            if first + i <= params.len {
                table_set((first + i) * params.width + column, word(sum + before[i]));
            }
        }
        workgroupBarrier();
    }
}
